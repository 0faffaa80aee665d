"""The values that fill a phrasebook's check: limits, figures, names, dates and tools."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from harness.grading.binding.phrasebook import phrase, words_of
from harness.grading.binding.subject import Subject
from harness.records.cards.points import whole

_SLOT = re.compile(r"\{(?P<name>[a-z_]+)\}")
_COUNTS = {
    "single": 1, "once": 1, "twice": 2, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5,
    "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "twelve": 12, "twenty": 20, "fifty": 50,
}  # fmt: skip
_LENGTH_CHECKS = {"sentence": "sentences", "word": "words", "char": "characters"}
_SCALES = {"million": 10**6, "billion": 10**9}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LARGEST_COUNT = 20  # Up to here, "Gives 3 examples" is more likely than a figure to be stated.
_NOON = 12
_TITLE = re.compile(r"^(?:Mount|Mt|Lake|River|Dr|Sir|President|King|Queen)\.? ")


class Unfillable(Exception):
    """The clause and its card do not give a slot's value beyond doubt."""


@dataclass(frozen=True)
class Place:
    """Where a clause stands.

    Attributes:
        subject: Its card.
        conditions: Which of the phrasebook's conditions hold: reward or penalty, range, and
            those of `Subject.conditions`.
        tools_above: The tools that the tiers above it name.
        failure_below: Whether a lower tier is for a call that failed.
        right_answer: The check on the card's chief fact, if one is known.
    """

    subject: Subject
    conditions: frozenset[str]
    tools_above: tuple[str, ...] = ()
    failure_below: bool = False
    right_answer: str = ""


@dataclass(frozen=True)
class Said:
    """A clause that fits a kind: its named groups, and the tools that it names, in order."""

    place: Place
    groups: dict[str, str]
    tools: Sequence[tuple[str, ...]]


_SLOTS: dict[str, Callable[[Said], str]] = {}


def filled(template: str, said: Said) -> str:
    """A check with each {slot} filled in. Raises Unfillable."""
    return _SLOT.sub(lambda name: _SLOTS[name["name"]](said), template)


def slot(function: Callable[[Said], str]) -> Callable[[Said], str]:
    _SLOTS[function.__name__] = function
    return function


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _one_or_list(names: Sequence[str]) -> str:
    if not names:
        raise Unfillable
    return _literal(names[0] if len(names) == 1 else list(names))


# Counts


def _count(text: str) -> int:
    word = text.lower().removeprefix("a ").removesuffix(" times").replace(",", "")
    return _COUNTS[word] if word in _COUNTS else int(word)


def _limits(said: Said) -> tuple[int | None, int | None]:
    """The fewest and the most that a clause allows, both included."""
    counts = {
        name: _count(said.groups[name])
        for name in ("least", "most", "exactly", "over", "under")
        if name in said.groups
    }
    least = counts["over"] + 1 if "over" in counts else counts.get("least", counts.get("exactly"))
    most = counts["under"] - 1 if "under" in counts else counts.get("most", counts.get("exactly"))
    return least, most


def _as_arguments(least: int | None, most: int | None) -> str:
    limits = {"min": least, "max": most}
    return ", ".join(f"{name}={value}" for name, value in limits.items() if value is not None)


@slot
def length(said: Said) -> str:
    unit = said.groups["unit"].lower().removesuffix("acter")
    least, most = _limits(said)
    # An empty answer is not a brief one.
    check = f"{_LENGTH_CHECKS[unit]}({_as_arguments(least or 1, most)})"
    if {"date card", "reward"} <= said.place.conditions:
        return f"({check} and not leaks_markup())"  # as the starter card on the date has it
    return check


@slot
def times(said: Said) -> str:
    return _as_arguments(*_limits(said))


# JSON


@slot
def array_schema(said: Said) -> str:
    size, items = _count(said.groups["exactly"]), said.groups["items"].lower()
    schema: dict[str, object] = {"type": "array", "minItems": size, "maxItems": size}
    if items not in ("item", "element"):
        schema["items"] = {"type": items}
    return _literal(schema)


@slot
def object_schema(said: Said) -> str:
    if re.search(r"\b(?:array|list) of\b", said.place.subject.asked, re.I):
        raise Unfillable  # The keys may be those of each item.
    keys = [key[1:-1] for key in phrase("@quoted").findall(said.groups["keys"])]
    schema: dict[str, object] = {"type": "object", "required": keys}
    if "closed" in said.groups:
        schema["maxProperties"] = len(keys)
    return _literal(schema)


# Sources


@slot
def stray_citation(said: Said) -> str:
    cited = said.groups["cited"]
    names_source = re.search("source|reference|citation", cited, re.I)
    faults = []
    if names_source or phrase("@link|@marker").search(cited):
        faults.append("not citations_resolve()")
    if phrase("@quotation").search(cited):
        faults.append("not quotes_in_results()")
    if re.search("source|reference", cited, re.I):
        faults.append("false_source()")
    # With no tool to hold it against, an address or a quotation from memory may well be real.
    if "tool card" not in said.place.conditions:
        return f"({' or '.join(faults)}) and pending()"
    return " or ".join(faults)


@slot
def tool_was_used(said: Said) -> str:
    """Memory is a true source too, but not the one that such a line asks for."""
    return "called() and " if "tool card" in said.place.conditions else ""


# Tools


@slot
def all_tools(said: Said) -> str:
    return _one_or_list([name for names in said.tools for name in names])


@slot
def each_tool(said: Said) -> str:
    if said.place.failure_below or any(len(names) > 1 for names in said.tools):
        raise Unfillable
    return ", ".join(map(_one_or_list, said.tools))


@slot
def both_called(said: Said) -> str:
    worked = if_it_worked(said)
    return " and ".join(f"called({_one_or_list(names)}{worked})" for names in said.tools)


@slot
def first_but_not_second(said: Said) -> str:
    first, second = map(_one_or_list, said.tools)
    return f"called({first}) and not called({second})"


@slot
def tools_above(said: Said) -> str:
    return _one_or_list(said.place.tools_above)


@slot
def expected_tools(said: Said) -> str:
    return _one_or_list(said.place.subject.expected_tools)


@slot
def any_call(said: Said) -> str:
    return "called(worked=True)" if said.place.failure_below else "called()"


@slot
def if_it_worked(said: Said) -> str:
    """The first tier that holds wins, so it must leave a failed call to the tier for that."""
    return ", worked=True" if said.place.failure_below else ""


@slot
def arguments(said: Said) -> str:
    """The argument in "for Boston", under the one name that the card or its samples show for it."""
    if "argument" not in said.groups:
        return ""
    value = said.groups["argument"].strip('"`')
    subject, (tools,) = said.place.subject, said.tools
    calls = [call for sample in subject.samples for call in sample.calls if call.name in tools]
    keys = {
        key
        for call in calls
        for key, given in (call.parsed_arguments or {}).items()
        if value.lower() in str(given).lower()
    }
    if not keys:
        own = [tool for tool in subject.card.tools or () if tool.name in tools]
        keys = {key for tool in own for key in tool.parameters.get("required", ())}
    if len(keys) != 1:
        raise Unfillable
    return f", {_literal({keys.pop(): value})}"


# Facts


def _has(text: str, wanted: str) -> bool:
    return bool(re.search(rf"(?<![\w.,]){re.escape(wanted)}(?![.,]?\w)", text, re.I))


@slot
def figure(said: Said) -> str:
    written, subject = said.groups["figure"], said.place.subject
    value = float(written.replace(",", "").replace("−", "-"))
    value *= _SCALES.get(said.groups.get("scale", "").lower(), 1)
    may_be_count = value.is_integer() and 0 <= value <= _LARGEST_COUNT
    # An answer that only repeats the question would have a figure that stands in it.
    if _has(subject.asked, written) or (may_be_count and not _has(subject.known, written)):
        raise Unfillable
    tolerance = said.groups.get("tolerance")
    if tolerance and "scale" in said.groups:
        raise Unfillable
    return f"{whole(value)}, tolerance={tolerance}" if tolerance else str(whole(value))


@slot
def second_figure(said: Said) -> str:
    return figure(replace(said, groups={"figure": said.groups["second"]}))


@slot
def joint(said: Said) -> str:
    return said.groups["joint"].lower()


@slot
def middle(said: Said) -> str:
    """A range, as its middle and a tolerance."""
    low, high = Decimal(said.groups["low"]), Decimal(said.groups["high"])
    if low >= high:
        raise Unfillable
    return f"{(low + high) / 2}, tolerance={(high - low) / 2}"


@slot
def time_of_day(said: Said) -> str:
    """The time, on a clock of 24 hours or of 12."""
    hour, minute = int(said.groups["hour"]), said.groups["minute"]
    if f"{hour}:{minute}" in said.place.subject.asked:
        raise Unfillable
    past = f"([:.]{minute})?" if minute == "00" else f"[:.]{minute}"
    half = "p" if hour >= _NOON else "a"
    return rf'matches(r"\b(0?{hour}[:.]{minute}|{hour % _NOON or _NOON}{past} ?{half}\.?m)\b")'


@slot
def date(said: Said) -> str:
    """The date, with its day before or after the month, or in ISO form."""
    year, day, written = said.groups["year"], int(said.groups["day"]), said.groups["month"]
    month = int(written) if written.isdigit() else _MONTHS.index(written[:3].lower()) + 1
    if not 1 <= month <= len(_MONTHS):
        raise Unfillable
    name, nth = rf"{_MONTHS[month - 1].title()}\w*\.?", rf"0?{day}(st|nd|rd|th)?"
    in_words = rf"({nth} (of )?{name}|{name} {nth}),? {year}"
    return rf'matches(r"\b{in_words}|{year}-{month:02}-{day:02}")'


@slot
def names(said: Said) -> str:
    listed, subject = said.groups["names"], said.place.subject
    found = phrase("@literal").findall(listed)
    texts = [_TITLE.sub("", name).strip('"`') for name in found] or [_term(listed, subject)]
    between = words_of(phrase("@literal").sub("", listed))
    # Such a name would be found in an answer that rejects it, or that repeats the question.
    if any(_has(subject.asked, text) or text in subject.tools for text in texts):
        raise Unfillable
    # "Yes" and "JSON" say what sort of answer is wanted, not which word.
    if any(phrase("yes|no|json|urls?|utc|markdown|I .*").fullmatch(text) for text in texts):
        raise Unfillable
    if "or" in between and "and" in between:
        raise Unfillable
    if "or" in between:
        return f"contains({', '.join(map(_literal, texts))})"
    return " and ".join(_names_one(text, is_person=text in found) for text in texts)


def _names_one(text: str, is_person: bool) -> str:
    """A surname alone may or may not be what the line means by a full name."""
    first, _, last = text.rpartition(" ")
    if is_person and first:
        return f"(contains({_literal(text)}) or (contains({_literal(last)}) and pending()))"
    return f"contains({_literal(text)})"


def _term(words: str, subject: Subject) -> str:
    """Small letters are a term if the ground truth has them and they describe nothing."""
    describes = phrase("@things|@source|@weighty|@filler|@lookup|@not|risks?|units?|reasons?")
    if " " not in words or describes.search(words) or not _has(subject.card.truth, words):
        raise Unfillable
    return words


@slot
def quoted_text(said: Said) -> str:
    return f"contains({_literal(said.groups['names'][1:-1])})"


@slot
def right_answer(said: Said) -> str:
    if not said.place.right_answer:
        raise Unfillable
    return said.place.right_answer
