"""A workspace's grades as they may be shared. Private reports and JUnit XML read nothing else.

Grading always sees the whole transcript, so every score and verdict is that of the full report.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from harness.analysis.prompt_repeats import Echoes, squashed
from harness.errors import InputError
from harness.grading.gradebook import Drift, Gradebook
from harness.grading.result import Result
from harness.records.cards.card import Card
from harness.records.cards.placeholders import PLACEHOLDER, Case, column
from harness.records.cards.rubric import Line, Wording
from harness.records.json_text import as_text
from harness.records.number_format import counted
from harness.records.transcripts.markup import CALL_MARKUP
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup, Source, Step, ToolCall, Turn
from harness.records.variables import variables
from harness.records.worksheets.grade import Grade, Mark
from harness.records.worksheets.worksheet import Worksheet

_Record = TypeVar("_Record")

_BESIDE_TURNS = [each.name for each in fields(Sample) if each.name != "turns"]
_LEFT_OUT = "[left out]"
_NO_REASON = "the reason is left out of this copy"
_STATUS = re.compile(r"(?:^|answered |HTTP )([45]\d\d)\b")
_QUOTED = re.compile(r"""[“"`]([^”"`]+)|(?<!\w)'([^']+)""")


@dataclass(frozen=True, eq=False, kw_only=True)
class _PrivateResult(Result):
    """A result whose text is redacted. It has no files, and of its worksheet only the wording."""

    full: Result = field(repr=False)
    redacted_grades: tuple[Grade, ...] = field(repr=False)

    @cached_property
    def grades(self) -> tuple[Grade, ...]:
        return self.redacted_grades

    @property
    def own_total(self) -> float | None:
        return self.full.own_total

    @cached_property
    def judged(self) -> set[tuple[str | None, bool]]:
        return self.full.judged

    @property
    def rescores(self) -> int:
        return self.full.rescores

    def warnings(self) -> list[str]:
        """Only their number, since they quote worksheets and reasons."""
        count = len(self.full.warnings())
        return [f"{counted(count, 'warning')}; harness score gives the text."] if count else []


class _LateSample(Sample):
    """A redacted sample whose turns are worked out when they are first read."""

    _finish: Callable[[], Sample]

    @cached_property
    def turns(self) -> tuple[Turn, ...]:
        return self._finish().turns


class _LateGrade(Grade):
    """A redacted grade whose marks are worked out when they are first read."""

    _finish: Callable[[], Grade]

    @cached_property
    def machine(self) -> Mapping[str, Mark]:
        return self._finished.machine

    @cached_property
    def person(self) -> Mapping[str, Mark]:
        return self._finished.person

    @cached_property
    def _finished(self) -> Grade:
        return self._finish()


def _with_only(kind: type[_Record], known: dict[str, Any]) -> _Record:
    """A record that so far has only these attributes."""
    record = object.__new__(kind)
    vars(record).update(known)
    return record


def unredacted(result: Result) -> Result:
    """The result with all its text, for working something out and never for showing."""
    return result.full if isinstance(result, _PrivateResult) else result


class PrivateBook(Gradebook):
    """Reads `book`, and leaves out thinking, system prompts and whatever could repeat them.

    Args:
        book: The workspace's grades.
        keep_inputs: Keep tool arguments and results, sources and attached text.
    """

    def __init__(self, book: Gradebook, *, keep_inputs: bool = False) -> None:
        super().__init__(book.store, book.settings, book.say, book.given_zone)
        if isinstance(book, PrivateBook):
            book = book._book
        self._book: Gradebook = book
        self._keep_inputs = keep_inputs
        self._problems = book._problems
        self._echoes = _echoes_in(book)
        self._blank = cache(self._echoes.blanked)
        self._numbers: dict[str, dict[str, int]] = {}
        self._wordings: dict[str, Wording] = {}  # the full ones, by the redacted ones' hashes
        self._shown_line = cache(self._line)
        self._drift_of = cache(book.drift)  # A check of the user's own is run once for a page.
        self.redacted = cache(self._result)

    @property
    def problems(self) -> list[str]:
        found = self._book.problems
        if self._keep_inputs or not found:
            return list(map(self._blank, found))
        # A message about a damaged file may quote any of it.
        return [f"{counted(len(found), 'problem')} in the files; harness check gives the text."]

    def card(self, name: str) -> Card:
        return self._card(self.store.card(name))

    def result(self, card: str, round: str) -> Result:
        return self.redacted(self._book.result(card, round))

    def regraded(self, result: Result, wording: Wording | None = None) -> Result:
        full_wording = self._wordings[wording.hash] if wording else None
        try:
            return self._result(self._book.regraded(unredacted(result), full_wording))
        except InputError as error:  # Its message quotes the check.
            raise InputError(f"a check of {result.card.name} cannot run") from error

    def drift(self, result: Result) -> list[Drift]:
        found = self._drift_of(unredacted(result))
        return [replace(item, lines=tuple(map(self._blank, item.lines))) for item in found]

    def _result(self, full: Result) -> Result:
        wording = self._wording(full.wording)
        grades = tuple(self._late(grade, full.card, wording) for grade in full.grades)
        aside = [
            replace(item, line=self._id(item.line), text="", mark=Mark(item.mark.points))
            for item in full.aside
        ]
        return _PrivateResult(
            self._card(full.card),
            full.round,
            Transcript(tuple(grade.transcript for grade in grades), (self._setup(full.setup),)),
            Worksheet(full.card.name, full.round, wording, aside=aside),
            full=full,
            redacted_grades=grades,
        )

    def _numbered(self, kind: str, text: str) -> str:
        """A stand-in that still shows whether two texts differ."""
        numbers = self._numbers.setdefault(kind, {})
        return f"[{kind} {numbers.setdefault(text, len(numbers) + 1)}, left out]"

    def _system(self, prompt: str | None) -> str | None:
        return prompt and self._numbered("text", prompt)

    def _id(self, name: str) -> str:
        """A line that has no id of its own takes one from its text."""
        return name if self._blank(name) == name else self._numbered("id", name)

    # The card and the set-up

    def _card(self, card: Card) -> Card:
        return Card(
            name=card.name,
            title=self._blank(card.title),
            prompts=tuple(map(self._blank, card.prompts)),
            wordings=(),
            facts={name: self._blank(value) for name, value in card.facts.items()},
            system=self._system(card.system),
            tools=None if card.tools is None else (),
        )

    def _wording(self, full: Wording) -> Wording:
        wording = Wording(full.id, full.hash, tuple(map(self._shown_line, full.lines)))
        self._wordings[wording.hash] = full
        return wording

    def _line(self, line: Line) -> Line:
        tiers = tuple(
            replace(t, text=self._blank(t.text), check=t.check and self._numbered("check", t.check))
            for t in line.tiers
        )
        return replace(line, id=self._id(line.id), section=self._blank(line.section), tiers=tiers)

    def _setup(self, setup: Setup) -> Setup:
        return replace(
            setup,
            model=self._blank(setup.model),
            sampler={key: self._setting(value) for key, value in setup.sampler.items()},
            system=self._system(setup.system),
            note=self._blank(setup.note),
            varied=self._varied(setup.varied),
            variants={round: self._varied(varied) for round, varied in setup.variants.items()},
        )

    def _setting(self, value: object) -> object:
        text = json.dumps(value, ensure_ascii=False)
        is_safe = isinstance(value, int | float) or self._blank(text) == text
        return value if is_safe else self._numbered("text", text)

    def _varied(self, varied: Mapping[str, Any]) -> dict[str, Any]:
        return {k: self._system(value) if k == "system" else value for k, value in varied.items()}

    # The transcripts

    def _sample(self, sample: Sample, card: Card) -> Sample:
        turns = tuple(
            Turn(
                self._asked(turn.user, card.for_case(sample.case)),
                turn.asked_at,
                tuple(map(self._step, turn.steps)),
                tuple(map(self._source, turn.sources)),
            )
            for turn in sample.turns
        )
        return Sample(turns=turns, **self._beside_turns(sample, card))

    def _beside_turns(self, sample: Sample, card: Card) -> dict[str, Any]:
        """The sample's other fields."""
        return dict(
            {name: getattr(sample, name) for name in _BESIDE_TURNS},
            system=self._system(sample.system),
            model=sample.model and self._blank(sample.model),
            flags=tuple(map(self._blank, sample.flags)),
            attachments={},
            case=sample.case and self._case(sample.case, card),
            error=sample.error and _error(sample.error),
        )

    def _case(self, case: Case, card: Card) -> Case:
        """The columns that the card uses. A value that fills only what is left out goes too."""
        used = card.table.used if card.table else ()
        inputs = (
            (card.system,) if self._keep_inputs else (card.system, card.tools, card.attachments)
        )
        hidden = _columns_in(inputs) - _columns_in(card.prompts)
        kept = {}
        for name, value in ({n: v for n, v in case.items() if column(n) in used} or case).items():
            text = as_text(value)
            is_safe = column(name) in set(used) - hidden and self._blank(text) == text
            kept[name] = value if is_safe else self._numbered("value", text)
        return kept

    def _asked(self, message: str, card: Card) -> str:
        """Nothing marks attached text, so only what the card itself asks is kept."""
        letters = squashed(message)
        if self._keep_inputs or letters in map(squashed, card.prompts):
            return self._blank(message)
        prompt = max((p for p in card.prompts if squashed(p) in letters), key=len, default="")
        return f"{self._blank(prompt)}\n[text that is not on the card, left out]".lstrip()

    def _step(self, step: Step) -> Step:
        said = step.visible
        # A call that the server did not parse stands in the answer, with its arguments.
        if not self._keep_inputs and (call := CALL_MARKUP.search(said)):
            said = f"{said[: call.start()]}[a tool call written as text, left out]"
        return Step("", self._blank(said), tuple(map(self._call, step.tool_calls)))

    def _call(self, call: ToolCall) -> ToolCall:
        result = call.result and self._input(call.result)
        return ToolCall(self._blank(call.name), self._input(call.arguments), result)

    def _source(self, source: Source) -> Source:
        text = source.text and self._input(source.text)
        return Source(self._input(source.name), text, source.number)

    def _input(self, text: str) -> str:
        return self._blank(text) if self._keep_inputs else _LEFT_OUT

    # The marks

    def _late(self, full: Grade, card: Card, wording: Wording) -> Grade:
        """`_grade`, put off. Redacting text is slow, and of most grades only points are used."""
        sample = self._beside_turns(full.transcript, card)
        sample["_finish"] = partial(self._sample, full.transcript, card)
        known = {
            "card": full.card,
            "round": full.round,
            "transcript": _with_only(_LateSample, sample),
            "rubric": wording,
            "own_total": full.own_total,
            "range": full.range,
            "points": dict(zip(wording.by_id, full.points.values(), strict=False)),
            "_finish": partial(self._grade, full, card, wording),
        }
        return _with_only(_LateGrade, known if full.person else known | {"person": {}})

    def _grade(self, full: Grade, card: Card, wording: Wording) -> Grade:
        sample = self._sample(full.transcript, card)

        def redacted(marks: Mapping[str, Mark]) -> dict[str, Mark]:
            return {
                self._id(name): replace(
                    mark,
                    why=self._reason(mark, line, full, sample),
                    evidence=tuple(filter(sample.quotes, mark.evidence)),
                )
                for name, mark in marks.items()
                if (line := full.rubric.by_id.get(name))
            }

        marks = redacted(full.machine), redacted(full.person)
        return Grade(full.card, full.round, sample, wording, *marks, own_total=full.own_total)

    def _reason(self, mark: Mark, line: Line, full: Grade, shown: Sample) -> str:
        """A check's reason for a miss, if it gives the same one without seeing the hidden text.

        A judge or a person may put that text in other words, so their reasons never stay.
        """
        if mark.points == line.best:
            return ""
        if mark.by != "check":
            return _NO_REASON
        if shown == full.transcript:
            again = mark.why
        else:
            again = ""
            with suppress(InputError):
                again = self._book.scorer.mark(shown, line, full.rubric).why
        # A reason also quotes the check's arguments, which may name what to look for.
        quotes = [a or b for a, b in _QUOTED.findall(mark.why) if not shown.quotes(a or b)]
        tells = any(self._echoes.has(quote) or full.transcript.quotes(quote) for quote in quotes)
        return self._blank(mark.why) if again == mark.why and not tells else _NO_REASON


def _columns_in(parts: object) -> set[str]:
    """The names in double braces anywhere in some parts of a card."""
    return set(map(column, PLACEHOLDER.findall(repr(parts))))


def _error(error: str) -> str:
    """A server that refuses a request may quote any of it."""
    status = _STATUS.search(error)
    fault = f"the server answered {status[1]}" if status else "the server or the network failed"
    return f"{fault}; the message is left out of this copy"


def _echoes_in(book: Gradebook) -> Echoes:
    """Of every system prompt in the workspace, both as written and with its variables filled in."""
    store = book.store
    prompts: set[str | None] = set()
    clock: set[str] = (
        set()
    )  # The day and time of asking are no secret, and many cards ask for them.
    for name in store.card_names():
        with suppress(InputError):  # Whatever reads this card for a page reports the problem.
            prompts.add(store.card(name).system)
    for name, round in store.recorded():
        with suppress(InputError):
            transcript = book.transcript(name, round)
            prompts.update(sample.system for sample in (*transcript.samples, *transcript.retried))
            for setup in transcript.setups:
                prompts.add(setup.system)
                prompts.update(varied.get("system") for varied in setup.variants.values())
            for sample in transcript.samples:
                if sample.system and (moment := sample.turns[0].asked_at):
                    clock.update(variables(moment, sample.timezone or "UTC").values())
    return Echoes(filter(None, prompts), clock)
