"""How often a machine's marks are the person's, and the figures that are kept for each judge."""

import json
import math
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

from harness.errors import InputError
from harness.grading.result import Result
from harness.records.files import read_text, update_text
from harness.records.number_format import percent
from harness.records.worksheets.grade import UNGRADED, Mark

FIGURES = Path("agreement", "judges.json")  # in the workspace
MACHINES = ("check", "judge")
Z_95 = 1.96  # the normal quantile for a 95% interval


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """A 95% interval for a share. Wilson's stays honest near 0% and 100%, and on few cases."""
    if not total:
        return 0, 1
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    spread = math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    margin = Z_95 * spread / (total + Z_95**2)
    return max(0, centre - margin), min(1, centre + margin)


@dataclass(frozen=True)
class Accuracy:
    """A machine's marks, compared with the person's.

    Attributes:
        agree: The marks on which both gave the same points.
        of: The marks that both gave.
        false_passes: Those on which the machine gave more.
        false_fails: Those on which it gave less.
        sure_agree: As `agree`, among the marks that the machine did not flag.
        sure_of: As `of`, among those.
        undecided: The person's marks on which the machine gave none. They are not in `of`.
    """

    agree: int = 0
    of: int = 0
    false_passes: int = 0
    false_fails: int = 0
    sure_agree: int = 0
    sure_of: int = 0
    undecided: int = 0

    @classmethod
    def count(cls, pairs: Iterable[tuple[Mark, Mark]], machines: Collection[str]) -> Self:
        """From pairs of a machine's mark and the person's. Only those of `machines` count."""
        marked = [
            (mark, yours.points)
            for mark, yours in pairs
            if mark.by in machines and yours.points is not None
        ]
        gaps = [(mark, mark.points - yours) for mark, yours in marked if mark.points is not None]
        return cls(
            agree=sum(gap == 0 for _, gap in gaps),
            of=len(gaps),
            false_passes=sum(gap > 0 for _, gap in gaps),
            false_fails=sum(gap < 0 for _, gap in gaps),
            sure_agree=sum(gap == 0 for mark, gap in gaps if not mark.unsure),
            sure_of=sum(not mark.unsure for mark, _ in gaps),
            undecided=len(marked) - len(gaps),
        )

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the share of marks that agree, from 0 to 1."""
        return wilson_interval(self.agree, self.of)

    @property
    def share(self) -> str:
        """Like `80% (58% to 92%)`, or nothing if no mark was compared."""
        if not self.of:
            return ""
        low, high = map(percent, self.interval)
        return f"{percent(self.agree / self.of)} ({low} to {high})"

    def to_json(self) -> dict[str, Any]:
        interval = [round(end, 4) for end in self.interval] if self.of else None
        return {**asdict(self), "interval": interval}


def agreement(results: Iterable[Result]) -> dict[str, tuple[int, int]]:
    """For "check" and "judge": on how many lines a person gave the same points, of how many."""
    pairs = [
        (grade.machine.get(line, UNGRADED), yours)
        for result in results
        for grade in result.grades
        for line, yours in grade.person.items()
    ]
    counts = {by: Accuracy.count(pairs, [by]) for by in MACHINES}
    return {by: (found.agree, found.of) for by, found in counts.items() if found.of}


@dataclass(frozen=True)
class JudgeFigure:
    """What is known of a judge in one mode. `accuracy` is None while it is unmeasured."""

    judge: str
    mode: str
    accuracy: Accuracy | None

    @property
    def summary(self) -> str:
        """The figure in a sentence, to stand beside the scores that this judge gave."""
        who = f"The judge {self.judge} ({self.mode})"
        if not self.accuracy:
            return f"{who} is unmeasured; mark some lines yourself and run `harness agreement`."
        counts = f"{self.accuracy.agree} of {self.accuracy.of}"
        return f"{who} agreed with you on {counts} marks: {self.accuracy.share}."


def judge_figures(root: Path, results: Iterable[Result]) -> list[JudgeFigure]:
    """The stored figure for each judge whose verdicts count in the results. No model is asked.

    Args:
        root: The workspace's folder.
        results: Those of a round, say. If no judge had a part in them, the list is empty.
    """
    modes: dict[str, str] = {}
    for result in results:
        for name, has_probability in result.judged:
            judge = name or "of unknown name"
            modes.setdefault(judge, "reasoned")
            if has_probability:  # A quick judge may reason on a few lines.
                modes[judge] = "quick"
    path = root / FIGURES
    stored = _parse(read_text(path), path) if modes and path.exists() else {}
    return [JudgeFigure(*key, stored.get(key)) for key in sorted(modes.items())]


def store_figure(root: Path, judge: str, mode: str, accuracy: Accuracy) -> None:
    """Keep a judge's figure for the reports, in place of its earlier one."""
    path = root / FIGURES

    def change(text: str) -> str:
        stored = _parse(text, path) | {(judge, mode): accuracy}
        rows = [{"judge": key[0], "mode": key[1], **asdict(stored[key])} for key in sorted(stored)]
        return json.dumps(rows, indent=1, ensure_ascii=False) + "\n"

    update_text(path, change)


def _parse(text: str, path: Path) -> dict[tuple[str, str], Accuracy]:
    names = [each.name for each in fields(Accuracy)]
    try:
        return {
            (str(row["judge"]), str(row["mode"])): Accuracy(*(int(row[name]) for name in names))
            for row in json.loads(text.strip() or "[]")
        }
    except (ValueError, TypeError, KeyError, RecursionError):
        problem = "this file is damaged; delete it, and run `harness agreement` again."
        raise InputError(problem, path) from None
