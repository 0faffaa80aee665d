"""Finding a rubric line's check in phrasebook.toml. The top of that file gives the rules."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import regex

from harness.binding.arguments import LineMatch, Unclear, fill
from harness.binding.card_context import CardContext
from harness.binding.tiers import Checks, checks_by_tier
from harness.records.cards.placeholders import PLACEHOLDER, filled
from harness.records.cards.rubric import Line, Tier
from harness.text.phrases import PhraseFile, whole_words

Span = tuple[int, int]

_LONGEST_LINE = 400  # A longer one is an essay, and slow to match.
_CASES_TRIED = 20
_AS_TYPED = str.maketrans("’‘“”", "''\"\"", "*")
# What a line says again in other words: all from a bracket, a dash or a second sentence on.
_REMARK = re.compile(r"(?: \(| [—–-] |: |\. ).*")
# A word, or a sign that carries meaning. Other punctuation does not.
_WORD = re.compile(r"\w+(?:['.-]\w+)*|[~≈<>≤≥=±+/&%]")


@dataclass(frozen=True)
class Kind:
    """One kind of line. The top of phrasebook.toml explains each field."""

    check: str
    allows: str
    needs: Sequence[str] = ()
    only: Sequence[str] = ()
    topic: int = 0
    explained: bool = False
    names_tool: bool = False
    fault: bool = False
    every_turn: bool = False
    negated: str = ""


_BOOK = PhraseFile(Path(__file__).with_suffix(".toml"))
_KINDS = [Kind(**entry) for entry in _BOOK.tables["kind"]]


def checks_from_phrasebook(line: Line, context: CardContext) -> Checks:
    """A check for each tier of a line, down to the first that the phrasebook does not know."""
    if line.is_range:  # A check says yes or no, and a range asks how much.
        return ()
    if context.card.table and "{{" in line.text:
        return _checks_for_cases(line, context)
    return checks_by_tier(line, lambda tier: _check_for(tier, line, context))


def _checks_for_cases(line: Line, context: CardContext) -> Checks:
    """The checks of a line that takes a value, if they differ between cases only by that value."""
    found = set()
    for card in islice(context.card.each_case(), _CASES_TRIED):
        checks = checks_from_phrasebook(line.for_case(card.case), replace(context, card=card))
        for placeholder in PLACEHOLDER.finditer(line.text):
            name, value = placeholder[0], filled(placeholder[0], card.case or {})
            argument = re.compile(rf'(?<=\()("?){re.escape(value)}\1(?=[,)])')
            checks = tuple(c and argument.sub(rf"\1{name}\1", c) for c in checks)
        found.add(checks)
    # With one case, a check that ignores the value would look right for all.
    takes_value = all("{{" in str(checks) for checks in found)
    return found.pop() if len(found) == 1 and takes_value else ()


def words_of(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _check_for(tier: Tier, line: Line, context: CardContext) -> str | None:
    text = " ".join(tier.text.translate(_AS_TYPED).split()).strip(" .:—–")
    if len(text) > _LONGEST_LINE:
        return None
    is_reward = line.kind == "points"
    conditions = {
        "reward": is_reward,
        "penalty": not is_reward,
        "date card": context.asks_for_today,
        "tool card": context.needs_a_tool,
    }
    below = line.tiers[line.tiers.index(tier) + 1 :]
    failure_below = any(_pattern("@failed").search(lower.text) for lower in below)
    remark = _REMARK.search(text)
    for kind in _KINDS:
        if not all(conditions[name] for name in kind.only):
            continue
        if len(context.card.prompts) > 1 and not kind.every_turn:  # A line may mean any answer.
            continue
        wordings = [text]
        if kind.explained and remark and not _pattern("@condition").search(remark[0]):
            wordings.append(text[: remark.start()])
        for wording in wordings:
            with suppress(Unclear):
                return _check_of_kind(kind, wording, context, is_reward, failure_below)
    return None


def _check_of_kind(
    kind: Kind, text: str, context: CardContext, is_reward: bool, failure_below: bool
) -> str:
    """The check for a line of this kind. Raises Unclear if it is not one."""
    denial = kind.fault and _pattern("@denial").match(text)
    # Only "no such fault" is rewarded, and only the fault itself is punished.
    if kind.fault and bool(denial) != is_reward:
        raise Unclear
    if denial:
        text = text[denial.end() :].strip()

    tools, covered = _named_tool(text, context) if kind.names_tool else ((), [])
    groups = {}
    for source in kind.needs:
        found = _first_outside(source, text, covered)
        covered.append(found.span())
        groups.update({name: part for name, part in found.groupdict().items() if part})
    covered += _spans(kind.allows, text) + _spans("@filler", text)
    negations = [span for span in _spans("@not", text) if not _is_within(span, covered)]
    covered += negations
    others = [word[0] for word in _WORD.finditer(text) if not _is_within(word.span(), covered)]

    template = kind.negated if denial or negations else kind.check
    most_negations = 0 if kind.fault else 1
    if not template or len(negations) > most_negations or not _are_topic(others, kind, context):
        raise Unclear
    return fill(template, LineMatch(context, groups, tools, is_reward, failure_below))


def _named_tool(text: str, context: CardContext) -> tuple[tuple[str, ...], list[Span]]:
    """The tools that a line may mean by the one that it names, and where it names it."""
    mentions: dict[Span, tuple[str, ...]] = {
        found.span(): (tool,)
        for tool in context.tools
        for found in re.finditer(rf"(?<![\w.]){re.escape(tool)}(?!\w)", text)
    }
    for said, in_name in _BOOK.tables["tools"].items():
        # The tools that the card expects shut out the others.
        meant = _having(in_name, context.expected_tools) or _having(in_name, context.tools)
        for span in _spans(said, text) if meant else ():
            mentions.setdefault(span, meant)
    if len(set(mentions.values())) != 1:
        raise Unclear
    return next(iter(mentions.values())), list(mentions)


def _having(pattern: str, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in names if re.search(pattern, name, re.I))


def _are_topic(words: Sequence[str], kind: Kind, context: CardContext) -> bool:
    """Whether the words that a kind does not know are few, and only name the card's subject."""
    if len(words) > kind.topic or any(map(_pattern("@weighty").fullmatch, words)):
        return False
    tool_names = " ".join(context.tools).replace("_", " ")
    topic = words_of(f"{context.card.title} {context.asked} {context.known} {tool_names}")
    return set(map(_stem, words)) <= set(map(_stem, topic))


def _stem(word: str) -> str:
    """Enough of a word to take "moons" and "moon's" for "moon"."""
    return word.lower().removesuffix("'s").removesuffix("s")


def _first_outside(source: str, text: str, covered: list[Span]) -> regex.Match[str]:
    for found in _pattern(source).finditer(text):
        if all(found.end() <= start or end <= found.start() for start, end in covered):
            return found
    raise Unclear


def _spans(source: str, text: str) -> list[Span]:
    """The longest match at each place, so that the order of a list does not matter."""
    return [found.span() for found in _pattern(source, regex.POSIX).finditer(text, overlapped=True)]


def _is_within(span: Span, covered: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in covered)


@cache
def _pattern(source: str, flags: int = 0) -> regex.Pattern[str]:
    """An expression of the phrasebook, which neither starts nor ends inside a word."""
    return regex.compile(whole_words(_BOOK.expand(source.strip())), regex.I | flags)
