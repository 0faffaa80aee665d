"""Making reports/: which notebooks to run, with which parameters, and when there is no need."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from harness.analysis.comparison import previous_round
from harness.errors import InputError, ReportError
from harness.grading.gradebook import Gradebook
from harness.records.files import find_child, read_text
from harness.records.store import bundled
from harness.reporting.pages import record_of, write_index, write_report

_PACKAGE = Path(__file__).parents[1]
_CODE = ("records/*.py", "grading/*.py", "analysis/*.py", "reporting/*.py", "reporting/templates/*")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def render_reports(
    book: Gradebook,
    rounds: Sequence[str],
    *,
    private: bool = False,
    force: bool = False,
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> list[Path]:
    """Write the rounds' reports, the trends and the index. A failure keeps the last good file."""
    store, folder = book.store, book.store.root / "reports"
    store.existing_round(None)
    rounds = [store.existing_round(round) for round in rounds] or store.rounds()
    for round in rounds:
        book.score(round)
    jobs: dict[Path, tuple[Path, dict[str, object], str]] = {}
    paths = [folder / f"{name}.html" for name in (*rounds, "trends")]
    inputs = _Inputs(book)
    for path in paths:
        name = "trends.ipynb" if path.stem == "trends" else "score_round.ipynb"
        own = find_child(find_child(store.root, "notebooks"), name)
        source = own if own.exists() else bundled("notebooks") / name
        parameters: dict[str, object] = {}
        if path.stem != "trends":
            parameters = {"round": path.stem, **({"private": True} if private else {})}
        _refuse_unknown(source, parameters)
        fingerprint = inputs.fingerprint(source, parameters)
        if force or record_of(path).get("fingerprint") != fingerprint:
            jobs[path] = source, parameters, fingerprint
    failures = _make(book, jobs, progress) if jobs else []
    index = write_index(folder)
    if failures:
        raise ReportError("\n".join([*failures, "The last good reports are kept."]))
    others = [folder / f"{round}.html" for round in store.rounds() if private]
    if full := [p.name for p in others if p.exists() and not record_of(p).get("private")]:
        say(f"These reports still show thinking and system prompts: {', '.join(full)}.")
    return [*paths, index]


def _make(
    book: Gradebook,
    jobs: Mapping[Path, tuple[Path, dict[str, object], str]],
    progress: Callable[[int, int], None],
) -> list[str]:
    from harness.reporting.kernel import started

    failures: dict[str, list[str]] = {}
    progress(0, len(jobs))
    with started(book.store.root, _variables(book)) as kernel:
        for done, (path, (source, parameters, fingerprint)) in enumerate(jobs.items(), 1):
            try:
                executed = kernel.run(_notebook(source), source.name, parameters)
                write_report(
                    executed, source, path, fingerprint=fingerprint, private="private" in parameters
                )
            except ReportError as error:
                failures.setdefault(str(error), []).append(path.name)
                if not kernel.alive:
                    break
            progress(done, len(jobs))
    return [f"Did not write {', '.join(names)}: {why}" for why, names in failures.items()]


def render_notebook(
    book: Gradebook, notebook: Path, parameters: Mapping[str, str], *, say: Callable[[str], None]
) -> Path:
    """Run a user's notebook. Each parameter takes the type of its default."""
    from harness.reporting.kernel import started

    root, home = book.store.root, notebook.resolve().parent
    defaults = _refuse_unknown(notebook, parameters)
    values = {name: _typed(name, text, defaults[name]) for name, text in parameters.items()}
    taken = re.fullmatch(r"index|trends|v\d+", notebook.stem, re.I)
    path = root / "reports" / f"{notebook.stem}{'-notebook' if taken else ''}.html"
    say(f"Running {notebook.name}.")
    with started(home if home.is_relative_to(root) else root, _variables(book)) as kernel:
        executed = kernel.run(_notebook(notebook), notebook.name, values)
    write_report(executed, notebook, path, title=notebook.stem)
    write_index(path.parent)
    return path


def _variables(book: Gradebook) -> dict[str, str]:
    """A zone that came from a flag decides grades, so the kernel must know it too."""
    return {"HARNESS_TIMEZONE": book.settings.timezone} if book.settings.timezone else {}


def _notebook(path: Path) -> Any:
    # If it can, jsonschema builds a grammar of IRIs on import, which takes a second or more.
    # No notebook is checked against it.
    skipped = sys.modules.setdefault("rfc3987_syntax", None) is None  # type: ignore[arg-type]
    import nbformat

    if skipped:
        del sys.modules["rfc3987_syntax"]
    try:
        return nbformat.reads(read_text(path), as_version=4)  # type: ignore[no-untyped-call]
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"this notebook cannot be read ({error}).", path) from error


def _cells(path: Path) -> list[tuple[str, str, list[str]]]:
    """Each cell's kind, source and tags. Importing nbformat for these would cost a second."""
    try:
        return [
            (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
            for cell in json.loads(read_text(path))["cells"]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = "this is not a Jupyter notebook; open it in JupyterLab and save it again."
        raise InputError(problem, path, getattr(error, "lineno", None)) from error


def _refuse_unknown(path: Path, names: Iterable[str]) -> dict[str, object]:
    """Check names against the cell tagged `parameters`, and return the defaults that it sets."""
    source = next((source for _, source, tags in _cells(path) if "parameters" in tags), "")
    defaults: dict[str, object] = {}
    try:
        statements = ast.parse(re.sub(r"(?m)^[%!].*", "", source)).body
    except SyntaxError as error:
        raise InputError(f"the parameters cell is not Python ({error.msg}).", path) from error
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                defaults[ast.unparse(target)] = _literal(ast.unparse(node.value))
    for name in names:
        if name not in defaults:
            known = ", ".join(defaults) or "none; tag a cell `parameters` and set defaults in it"
            raise InputError(f"this notebook has no parameter {name!r}. It has {known}.", path)
    return defaults


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return None


def _typed(name: str, text: str, default: object) -> object:
    if default is None or isinstance(default, str) or not isinstance(text, str):
        return text
    value = _TRUTHS.get(text.lower()) if isinstance(default, bool) else _literal(text)
    value = list(value) if isinstance(value, tuple) else value  # papermill makes text of a tuple.
    kinds = {int: (int, float), float: (int, float), tuple: (list,)}
    if type(value) not in kinds.get(type(default), (type(default),)):
        raise InputError(f"the parameter {name} takes a value like {default!r}, not {text!r}.")
    return value


class _Inputs:
    """Fingerprints by content, so that a report is still current in a fresh clone."""

    def __init__(self, book: Gradebook) -> None:
        self._store = store = book.store
        self._of_round = cache(self._round)
        code = [path for pattern in _CODE for path in sorted(_PACKAGE.glob(pattern))]
        plugins = [store.root / name for name in book.settings.plugins]
        self._common = _digest([*code, _PACKAGE / "workspace.py", *plugins]), book.settings.timezone

    def fingerprint(self, source: Path, parameters: Mapping[str, object]) -> str:
        store, cells = self._store, _cells(source)
        # A notebook that has been changed may read any round.
        if "round" in parameters and cells == _cells(bundled("notebooks") / "score_round.ipynb"):
            round = str(parameters["round"])
            rounds, cards = [previous_round(store, round) or round, round], []
        else:
            rounds, cards = store.rounds(), store.card_names()
        read = [(round, self._of_round(round)) for round in rounds], self._cards(cards)
        told = json.dumps([self._common, cells, parameters, read])
        return hashlib.sha256(told.encode()).hexdigest()[:24]

    def _round(self, round: str) -> object:
        cards = self._store.cards_in(round)
        folders = [self._store.round_folder(card, round) for card in cards]
        names = ("result.txt", "grade.md", "grade.harness.md")
        return self._cards(cards), _digest(find_child(f, name) for f in folders for name in names)

    def _cards(self, names: list[str]) -> object:
        return names, _digest(find_child(self._store.folder / name, "card.md") for name in names)


def _digest(paths: Iterable[Path]) -> str:
    """Blind to the line ends that git may give a checkout."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n") + b"\0")
        except OSError:
            digest.update(b"\1")
    return digest.hexdigest()
