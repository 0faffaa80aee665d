"""Checks on a model's tool calls, and on whether its answer rests on their results."""

import json
import re
from dataclasses import replace
from typing import Any

from harness.checks.arguments import flat, within
from harness.checks.finding import Finding, Undecided, check
from harness.checks.selection import chosen_text, chosen_turns
from harness.checks.sources.addresses import addresses
from harness.checks.sources.calls import Call
from harness.checks.sources.record import Record
from harness.checks.sources.results import leaves, parsed
from harness.checks.sources.vocabulary import MOSTLY, share_in, stems
from harness.checks.text import contains, number
from harness.errors import InputError
from harness.records.number_format import counted
from harness.records.transcripts.arguments import arguments_match
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn
from harness.text.numbers import quantities
from harness.text.plain import HAN, QUOTE_LENGTH, Plain, quote_around

_MAX_COMPARED = 3_000_000  # characters of the answer, over all values
_COST_OF_A_VALUE = 100  # in characters, however short the answer is
_LONGEST_VALUE = 200
_MOST_QUOTED = 3
_MOST_NAMED = 12  # calls, in a reason
_SHORTEST_QUOTATION = 3  # words
_NUMERIC = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e-\d+)?")
# Text in quotation marks of any style, or a Markdown quotation.
_QUOTATION = re.compile(
    r'"([^"\n]*)"|[“„]([^“„”\n]*)[”“]|«([^«»\n]*)»|「([^「」\n]*)」|^>+(.*)', re.M
)
_OPENING_QUOTATION = re.compile(r'["“](?P<inside>[^"”]+)["”]')  # as in: > "Words" - the page
_TOKEN = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_PART_OF_A_STAMP = re.compile(r"\d[-:/]\d")
_OMISSION = re.compile(r"\.\.\.|…|\[[^\[\]]*\]")


def _calls(sample: Sample, turn: int | None, tool: str | list[str] | None = None) -> list[ToolCall]:
    if not sample.shows_calls:
        raise Undecided("the file does not show tool calls")
    calls = (call for each in chosen_turns(sample, turn) for call in each.calls)
    return [call for call in calls if tool is None or call.name in flat(tool)]


def _evidence(calls: list[ToolCall]) -> tuple[str, ...]:
    quotes = (
        part[:QUOTE_LENGTH] for call in calls[:_MOST_QUOTED] for part in (call.name, call.arguments)
    )
    return tuple(dict.fromkeys(quote for quote in quotes if quote.strip("{} \n")))


def _times(calls: list[ToolCall]) -> str:
    return {0: "never", 1: "once"}.get(len(calls), f"{len(calls)} times")


def _has_text(wanted: Any, given: str) -> bool:
    """Whether a model's text has the card's words, or spells its number or truth value."""
    if not isinstance(wanted, str):
        return given.strip().lower() == json.dumps(wanted, default=str)
    return Plain(given).find(wanted) is not None if wanted else not given


@check
def called(
    sample: Sample,
    tool: str | list[str] | None = None,
    arguments: dict[str, Any] | None = None,
    exact: bool = False,
    min: int = 1,
    max: int | None = None,
    turn: int | None = None,
    worked: bool | None = None,
) -> Finding:
    """The model called `tool` (or any tool), with these `arguments`, from `min` to `max` times.

    Args:
        sample: The sample.
        tool: A tool's name, or a list of which any will do.
        arguments: Values that the call must have. Text matches as in `contains`. Where any of
            several will do, write a list, or `{"one_of": [...]}` if the values are lists.
        exact: The arguments must be equal, and there may be no others.
        min: The fewest calls allowed.
        max: The most allowed.
        turn: The turn to read, from 1. By default, all.
        worked: With True, count only the calls that worked, and with False those that failed.
    """
    allowed = within(0 if max == 0 else min, max)
    calls = fitting = _calls(sample, turn, tool)
    name = " or ".join(flat(tool)) if tool else "a tool"
    if not calls:
        return Finding(0 in allowed, f"{name} was not called" if tool else "no tool was called")
    why = f"{name} was called {_times(calls)}"
    if arguments is not None:
        same_text = None if exact else _has_text
        fitting = [
            call for call in calls if arguments_match(arguments, call.parsed_arguments, same_text)
        ]
        why += f", {_times(fitting)} with {arguments}"
    if worked is not None:
        fitting = [call for call in fitting if Call(call, turn=0).worked == worked]
        why += f"; {len(fitting)} {'worked' if worked else 'failed'}"
    return Finding(len(fitting) in allowed, why, _evidence(fitting or calls))


@check
def called_in_order(sample: Sample, *tools: str | list[str], turn: int | None = None) -> Finding:
    """The model called these `tools` in this order; other calls may come between them."""
    if len(wanted := flat(tools)) < 2:
        raise InputError('name two tools or more, like called_in_order("search", "fetch").')
    made = [call.name for call in _calls(sample, turn)]
    why = f"the calls were {', '.join(made[:_MOST_NAMED])}" if made else "no tool was called"
    remaining = iter(made)
    evidence = tuple(dict.fromkeys(filter(None, made[:_MOST_NAMED])))
    return Finding(all(name in remaining for name in wanted), why, evidence)


def _record(sample: Sample, turn: int | None) -> Record:
    """What the model had before it in a turn, by default the last."""
    _calls(sample, turn)
    return Record(replace(sample, turns=sample.turns[:turn]))


@check
def matches_result(
    sample: Sample,
    tool: str | list[str] | None = None,
    field: str | None = None,
    tolerance: float = 0,
    turn: int | None = None,
) -> Finding:
    """The answer gives a value that a tool returned: a short text, or a number in any text.

    Args:
        sample: The sample.
        tool: A tool's name, or a list of which any will do. By default, any tool.
        field: A key of a JSON result, or a path such as "now.temperature". By default, any.
        tolerance: How far a number may be off.
        turn: The turn to read, from 1. By default, the last.
    """
    raw, name = chosen_text(sample, "answer", turn)
    values = _returned_values(_record(sample, turn), tool, field)
    if len(values) * (len(raw) + _COST_OF_A_VALUE) > _MAX_COMPARED:
        raise Undecided("the results hold too many values to compare; name a field")
    answer = Sample(sample.id, (Turn("", None, (Step(content=raw),)),))
    best = Finding(False, f"{name} gives no {field or 'value'} that a tool returned")
    for text, (value, result) in values.items():
        found = contains(answer, text) if value is None else number(answer, value, tolerance)
        if found.holds or (found.unsure and not best.holds):
            at = max(0, result.find(text))
            why = f"{name} {'gives' if found.holds else 'may give'} {text}, which a tool returned"
            evidence = found.evidence + quote_around(result, at, at + len(text))
            best = replace(found, why=why, evidence=evidence)
        if best.holds and not best.unsure:
            break
    return best


def _returned_values(
    record: Record, tool: str | list[str] | None, field: str | None
) -> dict[str, tuple[float | None, str]]:
    """By its text, each value's number (if it is one) and the result that it stands in."""
    asked = {each.value for each in quantities(record.user)}
    values: dict[str, tuple[float | None, str]] = {}
    for call in record.working:
        if tool is not None and call.made.name not in flat(tool):
            continue
        result = call.made.result or ""
        for path, leaf in leaves(parsed(result)):
            text = str(leaf).strip()
            if not text or (field and not path.endswith(f".{field}")):
                continue
            values[text[:_LONGEST_VALUE]] = (
                float(text) if _NUMERIC.fullmatch(text) else None,
                result,
            )
            # A page's figures count, but not a time's parts, or what the user said first.
            for figure in quantities(text):
                written = text[figure.start : figure.end]
                around = text[max(0, figure.start - 2) : figure.end + 2]
                stands_alone = not _PART_OF_A_STAMP.search(around)
                if stands_alone and re.search(r"\d", written) and figure.value not in asked:
                    values.setdefault(written, (figure.value, result))
    return values


def _traced(kind: str, name: str, cited: list[str], strays: list[str], least: int) -> Finding:
    evidence = tuple(text[:QUOTE_LENGTH] for text in (strays or cited)[:_MOST_QUOTED])
    if strays:
        return Finding(False, f"{name} has a {kind} that no tool returned", evidence)
    why = f"{name} has no {kind}"
    if cited:
        why = f"{name} has {counted(len(cited), kind)}, found in tool results"
    return Finding(len(cited) >= least, why, evidence)


@check
def urls_in_results(sample: Sample, min: int = 0, turn: int | None = None) -> Finding:
    """Every URL in the answer stands in a tool's result.

    Args:
        sample: The sample.
        min: The fewest URLs allowed.
        turn: The turn to read, from 1. By default, the last.
    """
    raw, name = chosen_text(sample, "answer", turn)
    cited = {url.place: url for url in addresses(raw) if url.is_url}
    if not cited:
        return _traced("URL", name, [], [], min)
    record = _record(sample, turn)
    returned = [url for call in record.working for url in addresses(call.returned)]
    returned += addresses(record.retrieved)
    known = {url.place for url in returned}
    strays = [url for place, url in cited.items() if place not in known]
    written = [url.written for url in cited.values()]
    finding = _traced("URL", name, written, [url.written for url in strays], min)
    # A site's front page, or a page that the model asked a tool for, may be honestly cited.
    fair = returned + [url for call in record.calls for url in addresses(call.asked)]
    may_be_fair = all(any(map(stray.leads_to, fair)) for stray in strays)
    return replace(finding, unsure=bool(strays) and may_be_fair)


def _quotations(raw: str) -> list[str]:
    found = []
    for groups in _QUOTATION.findall(raw):
        text = "".join(groups).strip()
        if opening := _OPENING_QUOTATION.match(text):
            text = opening["inside"]
        if len(_TOKEN.findall(text)) >= _SHORTEST_QUOTATION:
            found.append(text)
    return list(dict.fromkeys(found))


def _bare(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text.casefold()))} "


@check
def quotes_in_results(sample: Sample, min: int = 0, turn: int | None = None) -> Finding:
    """Every quotation of three words or more stands in a tool's result.

    Args:
        sample: The sample.
        min: The fewest quotations allowed.
        turn: The turn to read, from 1. By default, the last.
    """
    raw, name = chosen_text(sample, "answer", turn)
    # Quotation marks also go around the user's own words, or their question reworded.
    asked = "\n".join(each.user for each in sample.turns)
    cited = [
        text
        for text in _quotations(raw)
        if _bare(text) not in _bare(asked)
        and not (text.endswith("?") and share_in(stems(text), asked) >= MOSTLY)
    ]
    if not cited:
        return _traced("quotation", name, [], [], min)
    record = _record(sample, turn)
    results = (parsed(call.made.result or "") for call in record.working)
    returned = [str(leaf) for result in results for _, leaf in leaves(result)]
    known = _bare("\n".join([*returned, record.retrieved]))
    strays = [
        text
        for text in cited
        if not all(_bare(part) in known for part in _OMISSION.split(text) if _TOKEN.search(part))
    ]
    finding = _traced("quotation", name, cited, strays, min)
    echoed = _bare(" ".join(call.arguments for call in sample.calls))  # such as a search term
    return replace(finding, unsure=bool(strays) and all(_bare(text) in echoed for text in strays))
