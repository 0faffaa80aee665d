"""Making reports/: which notebooks to run, with which parameters, and when there is no need."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.analysis.baseline import baseline_of, ranked_with, trial_name
from harness.errors import ReportError
from harness.grading.accuracy import FIGURES
from harness.grading.gradebook import Gradebook
from harness.grading.summaries import score_new
from harness.records import fingerprints
from harness.records.baselines import FILE_NAME as BASELINE_FILE
from harness.records.notebooks import cells_of, is_bundled, upgrade_notebooks
from harness.records.store import bundled
from harness.reporting.outputs import drop_warnings
from harness.reporting.pages import record_of, write_index, write_report
from harness.reporting.parameters import refuse_unknown, typed

# With more samples than this, the trends take longer than all the rest of a short run.
_LONG_HISTORY = 5_000
_MISSING_METHOD = re.compile(r"'(?P<owner>\w+Report)' object has no attribute '(?P<method>\w+)'")


class _Page(NamedTuple):
    notebook: str
    parameters: dict[str, object]
    rounds: list[str]  # those that its verdict rests on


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
    quick: bool = False,
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> list[Path]:
    """Write the reports of the rounds and of their trials, the trends and the index.

    Any other page whose verdict is out of date is written too, so that no two pages disagree.
    Private ones go to a folder of their own. A failure keeps the last good file. With `quick`, the
    trends of a long history stay as they are.
    """
    store = book.store
    folder = store.root / ("reports/private" if private else "reports")
    store.existing_round(None)  # refuses a workspace with no rounds
    for round in rounds:
        score_new(book, round)
    prints, privacy = _Fingerprints(book), {"private": True} if private else {}
    wanted = _pages(book, rounds)
    shown = [round for round in store.rounds() if (folder / f"{round}.html").exists()]
    for stem, page in _pages(book, shown).items():
        record = record_of(folder / f"{stem}.html")
        if record and record.get("grades") != prints.of_grades(page.rounds):
            wanted[stem] = page
    if quick and record_of(folder / "trends.html").get("samples", 0) > _LONG_HISTORY:
        say("The history is long, so the trends wait for `harness report`.")
    else:
        wanted["trends"] = _Page("trends.ipynb", {}, store.rounds())
    upgrade_notebooks(store.root, say)
    names = dict.fromkeys(page.notebook for page in wanted.values())
    sources = {name: _source(store.root / "notebooks" / name, private, say) for name in names}
    paths, jobs = [], []
    for stem, page in wanted.items():
        source, parameters = sources[page.notebook], page.parameters | privacy
        given = _with_defaults(source, parameters)
        paths.append(path := folder / f"{stem}.html")
        record = {
            "fingerprint": prints.of_page(source, parameters, page.rounds),
            "grades": prints.of_grades(page.rounds),
        }
        if force or not record.items() <= record_of(path).items():
            jobs.append(_Job(source, given, path, record))
    failures = _make(book, jobs, progress) if jobs else []
    index = write_index(folder, store.rounds())
    if failures:
        raise ReportError("\n".join([*failures, "The last good reports are kept."]))
    return [*paths, index]


def _pages(book: Gradebook, rounds: Sequence[str]) -> dict[str, _Page]:
    """The pages of the rounds and then of their trials, by the names of their files."""
    pages, trials = {}, {}
    for round in rounds:
        ranked = ranked_with(book, round)
        read = [baseline_of(book, round) or round, round, *ranked]
        pages[round] = _Page("score_round.ipynb", {"round": round}, read)
        if ranked:
            page = _Page("compare.ipynb", {"rounds": ranked}, ranked)
            trials[f"compare-{trial_name(book, round)}"] = page
    return pages | trials


def _with_defaults(source: Path, parameters: dict[str, object]) -> dict[str, object]:
    """The others at their bundled defaults, so that a value left in a notebook has no effect."""
    declared = refuse_unknown(source, parameters)
    usual = refuse_unknown(bundled("notebooks") / source.name, ())
    return {name: value for name, value in usual.items() if name in declared} | parameters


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
    write_index(path.parent, book.store.rounds())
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


class _Fingerprints:
    """What a report rests on, by content, so that it is still current in a fresh clone."""

    def __init__(self, book: Gradebook) -> None:
        self._store = store = book.store
        files = [*(store.root / name for name in book.settings.plugins), store.root / FIGURES]
        self._rules = (
            fingerprints.of_package(),
            fingerprints.of_files(files),
            book.settings.timezone,
        )
        self._of_round = cache(self._read_round)

    def of_grades(self, rounds: Sequence[str]) -> str:
        """Of the rounds' samples, marks and baselines."""
        return fingerprints.of_value([(round, self._of_round(round)) for round in rounds])

    def of_page(self, source: Path, parameters: Mapping[str, object], rounds: list[str]) -> str:
        """Of the code, the notebook, and the cards and rounds that it reads."""
        store = self._store
        cards = [card for round in rounds for card in self._of_round(round)]
        # A bundled notebook reads the rounds that it is about. One that was changed may read any.
        # A private page blanks the system prompts of every round, and the trends list every card.
        if not parameters or "private" in parameters or not is_bundled(source):
            rounds, cards = store.rounds(), store.card_names()
        read = {card: store.fingerprint(store.folder / card) for card in set(cards)}
        cells = cells_of(source)
        return fingerprints.of_value([self._rules, cells, parameters, read, self.of_grades(rounds)])

    def _read_round(self, round: str) -> dict[str, list[str]]:
        store = self._store
        folders = {card: store.round_folder(card, round) for card in store.cards_in(round)}
        return {
            card: [store.fingerprint(folder), fingerprints.of_files([folder / BASELINE_FILE])]
            for card, folder in folders.items()
        }
