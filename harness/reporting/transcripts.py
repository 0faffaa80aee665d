"""A sample as a reader sees it: its parts with the evidence marked, and its marks."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median_low

from harness.analysis.rubric_text import demand
from harness.grading.result import Result
from harness.records.cards.cases import label
from harness.records.cards.rubric import Line
from harness.records.transcripts.sample import Sample, Source
from harness.records.worksheets.grade import UNGRADED, Grade, Mark
from harness.reporting.previews import preview

# The parts in which a quote is looked for, likeliest first.
_LIKELIEST = ("answer", "said", "thinking", "call", "result", "source", "system", "user")
_NOT_RECORDED = "(Its content is not recorded.)"
_TONES = ("lost", "open", "kept")
_HEAD, _TAIL, _AROUND = 1500, 300, 150  # characters kept of a long part, and around a quote
_PAGE_ROOM = 2_000_000  # characters of transcripts that one page holds whole, so it can be mailed
_SHORT_PROMPT = 600  # characters
_LEADING_ANSWERS = 15  # distinct answers of a card that moved, before the other cards get any


@dataclass
class Part:
    kind: str
    label: str
    text: str
    spans: list[tuple[int, int, str, str]] = field(default_factory=list)  # start, end, tone, line
    whole: bool = True  # Whether its long stretches are folded, and not cut.
    title: str = ""  # A part that has one is folded under it.
    image: str = ""  # a data URL, for an attached image whose name is the `text`

    def runs(self) -> Iterator[tuple[str, str, str]]:
        """The text in runs, each with its tone and its lines.

        The middle of a long run has the tone `folded`, or is replaced by a remark of tone `cut`.
        """
        size = len(self.text)
        edges = sorted({0, size, *(edge for span in self.spans for edge in span[:2])})
        for start, end in pairwise(edges):
            over = [span for span in self.spans if span[0] <= start < span[1]]
            tone = min((span[2] for span in over), key=_TONES.index, default="")
            lines = ", ".join(dict.fromkeys(span[3] for span in over if span[2] == tone))
            head, tail = max(_HEAD - start, _AROUND), _TAIL if end == size else _AROUND
            if (cut := end - start - head - tail) > _AROUND:
                yield self.text[start : start + head], tone, lines
                if self.whole:
                    yield self.text[start + head : end - tail], "folded", ""
                else:
                    yield f"{cut:,} characters left out", "cut", ""
                start = end - tail
            yield self.text[start:end], tone, lines


@dataclass(frozen=True)
class Row:
    """A line's mark, and the machine's where a person overruled it."""

    line: Line
    mark: Mark
    overruled: Mark | None

    @property
    def text(self) -> str:
        """What the points are for: what the line asks, or what it deducts for."""
        return demand(self.line) if self.line.kind == "points" else self.line.text

    @property
    def is_listed(self) -> bool:
        """A deduction that plainly did not apply is not worth a row."""
        is_plain = self.tone == "kept" and not self.overruled and not self.mark.unsure
        return self.line.kind == "points" or not is_plain

    @property
    def tone(self) -> str:
        points = self.mark.points
        return "open" if points is None else "lost" if points < self.line.best else "kept"


@dataclass(frozen=True)
class Shown:
    """A grade, standing for `twins` more that have the same answers and the same marks.

    With `whole`, a reader can open all of its text. Without, long stretches are cut.
    """

    grade: Grade
    twins: Sequence[Grade] = ()
    whole: bool = True

    @property
    def size(self) -> int:
        """The characters in its transcript."""
        return sum(len(part.text) + len(part.image) for part in self._parts)

    @cached_property
    def _parts(self) -> list[Part]:
        return parts_of(self.grade.transcript)

    def parts(self, earned: bool = True) -> list[Part]:
        """The conversation, with the evidence marked.

        Args:
            earned: Mark what earned points too. In a report, that makes a wrong answer look right.
        """
        parts = [replace(p, spans=[], whole=self.whole) for p in self._parts]
        searched = [part for kind in _LIKELIEST for part in reversed(parts) if part.kind == kind]
        for row in (row for row in self.rows if earned or row.tone != "kept"):
            for quote in filter(None, map(str.strip, (row.overruled or row.mark).evidence[:20])):
                if part := next((part for part in searched if quote in part.text), None):
                    start = _start_of(quote, part.text)
                    part.spans.append((start, start + len(quote), row.tone, row.line.id))
        return parts

    @property
    def short_prompt(self) -> str:
        """The first thing that it was asked, or nothing if that is too long to stand as a line."""
        prompt = self.grade.transcript.turns[0].user
        return prompt if len(prompt) <= _SHORT_PROMPT else ""

    def parts_beside(self, other: "Shown") -> list[Part]:
        """The `parts` without the system prompt, and without the other's `short_prompt`."""
        parts = [part for part in self.parts(earned=not self.lost) if part.kind != "system"]
        repeats = parts and parts[0].kind == "user" and parts[0].text == other.short_prompt
        return parts[1:] if repeats else parts

    @cached_property
    def rows(self) -> list[Row]:
        rows = []
        for name, mark in self.grade.lines.items():
            machine = self.grade.machine.get(name, UNGRADED)
            overruled = machine if mark.by == "person" else None
            rows.append(
                Row(self.grade.rubric.by_id[name].for_case(self.grade.case), mark, overruled)
            )
        return rows

    @cached_property
    def lost(self) -> list[Row]:
        return [row for row in self.rows if row.tone == "lost"]

    @property
    def below_zero(self) -> float:
        """What the lines add up to, if the total was floored at 0. Otherwise 0."""
        if self.grade.total != 0:
            return 0
        return min(0, sum(row.mark.points or 0 for row in self.rows if row.line.kind != "fail"))

    @property
    def case(self) -> str:
        return label(self.grade.case or {})

    @property
    def error(self) -> str:
        return self.grade.transcript.error or ""


def _start_of(quote: str, text: str) -> int:
    """Where a quote stands as whole words, so that `5` is not marked inside `2025`."""
    whole = len(quote) < 40 and re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text)
    return whole.start() if whole else text.index(quote)


def parts_of(sample: Sample) -> list[Part]:
    parts = [Part("system", "System", sample.system or "")]
    for turn in sample.turns:
        parts.append(Part("user", "User", turn.user))
        parts += map(_source_part, turn.sources)
        for step in turn.steps:
            last = step is turn.steps[-1]
            parts.append(Part("thinking", "Thinking", step.thinking))
            parts.append(Part(*(("answer", "Answer") if last else ("said", "Says")), step.visible))
            for call in step.tool_calls:
                verb = "Calls" if call.result is not None else "Calls, unanswered"
                parts.append(Part("call", verb, f"{call.name} {call.arguments}"))
                parts.append(Part("result", "Result", call.result or ""))
    return [part for part in parts if part.text or part.kind == "answer"]


def _source_part(source: Source) -> Part:
    if source.image and (image := preview(source.image)):
        return Part("source", "Image", source.name, image=image)
    title = source.marker + (source.name or "Passage")
    return Part("source", "Source", source.text or _NOT_RECORDED, title=title)


def usual_miss(result: Result, line: str) -> tuple[Grade, Row] | None:
    """A sample that lost points on the line for the commonest reason."""
    best, reasons = result.wording.by_id[line].best, dict[str, list[Grade]]()
    for grade in result.grades:
        if (mark := grade.lines.get(line)) and mark.points not in (None, best):
            reasons.setdefault(mark.why, []).append(grade)
    if not reasons:
        return None
    grade = max(reasons.values(), key=len)[0]
    return grade, next(row for row in Shown(grade).rows if row.line.id == line)


def distinct(grades: Iterable[Grade]) -> list[Shown]:
    """One card's distinct answers, worst first."""
    groups: dict[object, list[Grade]] = {}
    for grade in grades:
        groups.setdefault(_likeness(grade), []).append(grade)
    return [Shown(first, rest) for first, *rest in sorted(groups.values(), key=_badness)]


def typical_first(grades: Sequence[Grade]) -> list[Shown]:
    """One card's distinct answers: the commonest first, then those nearest the median score."""
    middle = median_low([_share(grade) for grade in grades if grade.range] or [0])

    def oddness(shown: Shown) -> tuple[bool, int, float]:
        return shown.grade.status == "error", -len(shown.twins), abs(_share(shown.grade) - middle)

    return sorted(distinct(grades), key=oddness)


def within_room(answers: Iterable[Shown]) -> Iterator[Shown]:
    """The answers, of which those that no longer fit on a page are cut short."""
    room = _PAGE_ROOM
    for shown in answers:
        if shown.size <= room:
            room -= shown.size
            yield shown
        else:
            yield replace(shown, whole=False)


def by_card(
    results: Sequence[Result], limit: int, leading: Collection[str] = ()
) -> tuple[dict[str, list[Shown]], int]:
    """Up to `limit` distinct answers, by card, and how many samples that leaves out.

    Cards take turns, so that one bad card does not crowd out the rest. Each has its worst answer
    taken first, and then the `leading` cards have several.
    """
    queues = {result.card.name: distinct(result.grades) for result in results}
    turns = []
    for name, queue in queues.items():
        for place, shown in enumerate(queue):
            is_early = name in leading and place < _LEADING_ANSWERS
            turns.append(((place > 0, not is_early, place), shown))
    in_turn = [shown for _, shown in sorted(turns, key=lambda turn: turn[0])]
    taken: dict[str, list[Shown]] = {name: [] for name in queues}
    for shown in within_room(in_turn[:limit]):
        taken[shown.grade.card].append(shown)
    beyond = sum(1 + len(shown.twins) for shown in in_turn[limit:])
    return {name: answers for name, answers in taken.items() if answers}, beyond


def _likeness(grade: Grade) -> object:
    sample = grade.transcript
    said = tuple(turn.answer for turn in sample.turns), tuple(call.name for call in sample.calls)
    marks = tuple((mark.points, mark.by, mark.unsure) for mark in grade.lines.values())
    remarks = tuple(grade.person.items()), grade.notes, sample.flags, sample.error
    return label(grade.case or {}), said, marks, remarks


def _badness(group: list[Grade]) -> tuple[float, int]:
    """Low scores first, and among equals the commoner answer."""
    return _share(group[0]), -len(group)


def _share(grade: Grade) -> float:
    """A pending grade stands mid-range. An error says nothing of the model, so it sorts last."""
    return fmean(grade.range) / grade.out_of if grade.range else math.inf
