"""Making reports/: which notebooks to run, with which parameters, and when there is no need."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from harness.analysis.baseline import baseline_of
from harness.errors import ReportError
from harness.grading.accuracy import FIGURES
from harness.grading.gradebook import Gradebook
from harness.records import fingerprints
from harness.records.notebooks import cells_of, is_bundled, upgrade_notebooks
from harness.records.store import bundled
from harness.reporting.default_rounds import trials_in
from harness.reporting.outputs import drop_warnings
from harness.reporting.pages import record_of, write_index, write_report
from harness.reporting.parameters import refuse_unknown, typed

_MISSING_METHOD = re.compile(r"'(?P<owner>\w+Report)' object has no attribute '(?P<method>\w+)'")


class _Job(NamedTuple):
    source: Path
    parameters: Mapping[str, object]
    path: Path
    record: Mapping[str, object]


def render_reports(
    book: Gradebook,
    rounds: Sequence[str],
    *,
    private: bool = False,
    force: bool = False,
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> list[Path]:
    """Write the reports of the rounds and of their trials, the trends and the index.

    Private ones go to a folder of their own. A failure keeps the last good file.
    """
    store = book.store
    folder = store.root / ("reports/private" if private else "reports")
    store.existing_round(None)  # refuses a workspace with no rounds
    rounds = [store.existing_round(round) for round in rounds] or store.rounds()
    for round in rounds:
        book.score(round)
    fingerprint, privacy = _fingerprints(book), {"private": True} if private else {}
    wanted: dict[str, tuple[str, dict[str, object]]] = {
        round: ("score_round.ipynb", {"round": round, **privacy}) for round in rounds
    }
    for trial, variants in trials_in(book, rounds).items():
        wanted[f"compare-{trial}"] = "compare.ipynb", {"rounds": variants, **privacy}
    wanted["trends"] = "trends.ipynb", {**privacy}
    upgrade_notebooks(store.root, say)
    names = dict.fromkeys(name for name, _ in wanted.values())
    sources = {name: _source(store.root / "notebooks" / name, private, say) for name in names}
    paths, jobs = [], []
    for stem, (name, parameters) in wanted.items():
        source = sources[name]
        refuse_unknown(source, parameters)
        paths.append(path := folder / f"{stem}.html")
        record = {"fingerprint": fingerprint(source, parameters)}
        if force or record_of(path).get("fingerprint") != record["fingerprint"]:
            jobs.append(_Job(source, parameters, path, record))
    failures = _make(book, jobs, progress) if jobs else []
    index = write_index(folder)
    if failures:
        raise ReportError("\n".join([*failures, "The last good reports are kept."]))
    return [*paths, index]


def _source(own: Path, private: bool, say: Callable[[str], None]) -> Path:
    """The workspace's notebook, or the bundled one. Only that is known to keep a page private."""
    if own.exists() and not private:
        return own
    if own.exists() and not is_bundled(own):
        say(f"Private reports use the bundled {own.name}, since your copy could show anything.")
    return bundled("notebooks") / own.name


def render_notebook(
    book: Gradebook, notebook: Path, parameters: Mapping[str, str], *, say: Callable[[str], None]
) -> Path:
    """Run a user's notebook in the workspace's folder."""
    upgrade_notebooks(book.store.root, say)
    taken = re.fullmatch(r"index|trends|(compare-)?v\d+", notebook.stem, re.I)
    values = typed(notebook, parameters)
    name = f"{notebook.stem}-notebook" if taken else notebook.stem
    if values.get("private"):  # A later run without that parameter must not write over this page.
        name += "-private"
    path = book.store.root / "reports" / f"{name}.html"
    job = _Job(notebook, values, path, {"title": notebook.stem})
    say(f"Running {notebook.name}.")
    if failures := _make(book, [job], lambda done, total: None):
        raise ReportError(failures[0])
    write_index(path.parent)
    return path


def _make(book: Gradebook, jobs: list[_Job], progress: Callable[[int, int], None]) -> list[str]:
    """Do the jobs in one kernel, and say which failed and why."""
    from harness.reporting.kernel import started

    failures: dict[str, list[str]] = {}
    progress(0, len(jobs))
    with started(book.store.root, book.settings.timezone) as kernel:
        for done, job in enumerate(jobs, 1):
            try:
                notebook = kernel.run(job.source, job.parameters)
                if is_bundled(job.source):
                    drop_warnings(notebook)
                if unshown := write_report(notebook, job.source, job.path, job.record):
                    book.say(f"{job.path.name} cannot show: {'; '.join(unshown)}.")
            except ReportError as error:
                failures.setdefault(_with_fix(str(error)), []).append(job.path.name)
            progress(done, len(jobs))
    return [f"Did not write {', '.join(names)}: {why}" for why, names in failures.items()]


def _with_fix(failure: str) -> str:
    """An edited copy of an earlier release's notebook may call a method that is gone."""
    if not (missing := _MISSING_METHOD.search(failure)):
        return failure
    return (
        f"{failure}\nThis version of Roundbook has no `{missing['owner']}.{missing['method']}`. "
        "Remove that call, or rename your notebook, run `harness init .` to get today's, and "
        "copy your edits into it."
    )


def _fingerprints(book: Gradebook) -> Callable[[Path, Mapping[str, object]], str]:
    """What a report rests on, by content, so that it is still current in a fresh clone."""
    store = book.store
    plugins = [store.root / name for name in book.settings.plugins]
    common = [fingerprints.of_package(), fingerprints.of_files([*plugins, store.root / FIGURES])]
    of_folder = cache(fingerprints.of_folder)

    def fingerprint(source: Path, parameters: Mapping[str, object]) -> str:
        rounds, cards, cells = store.rounds(), store.card_names(), cells_of(source)
        # A bundled notebook reads the rounds that it is about. One that was changed may read any.
        # A private page blanks the system prompts of every round.
        reads_all = "private" in parameters or not is_bundled(source)
        if not reads_all and (named := _rounds_read(book, parameters)):
            rounds = named
            cards = [card for round in rounds for card in store.cards_in(round)]
        folders = [store.folder / card for card in cards]
        folders += (store.round_folder(card, round) for card in cards for round in rounds)
        read = [cards, rounds, *map(of_folder, folders)]
        return fingerprints.of_value([common, book.settings.timezone, cells, parameters, read])

    return fingerprint


def _rounds_read(book: Gradebook, parameters: Mapping[str, Any]) -> list[str]:
    """The rounds that a bundled notebook reads, or none if it reads them all."""
    if round := parameters.get("round"):
        return [baseline_of(book, round) or round, round]
    return list(parameters.get("rounds", ()))
