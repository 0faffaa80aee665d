"""Checks on a model's tool calls, and on whether its answer rests on their results."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from harness.checks.finding import Finding
from harness.checks.reading.matching import (
    HAN,
    Plain,
    Undecided,
    excerpt,
    flat,
    guarded_check,
    text_of,
    turns_of,
    within,
)
from harness.checks.style import succeeded
from harness.checks.text import contains, number
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

_MAX_COMPARED = 3_000_000  # characters of the answer, over all values
_URL = re.compile(
    r"(?:https?://|\bwww\.)(?:[^\s<>\"“”‘’`*|\\()\[\]，。、；）]|\([^\s()]{0,80}\))+", re.I
)
_QUOTATION = re.compile(
    r'"([^"\n]*)"|[“„]([^“„”\n]*)[”“]|«([^«»\n]*)»|「([^「」\n]*)」|^>+(.*)', re.M
)
_TOKEN = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_OMISSION = re.compile(r"\.\.\.|…|\[[^\[\]]*\]")


def _calls(sample: Sample, turn: int | None, tool: str | list[str] | None = None) -> list[ToolCall]:
    if not sample.shows_calls:
        raise Undecided("the file does not show tool calls")
    calls = (call for each in turns_of(sample, turn) for call in each.calls)
    return [call for call in calls if tool is None or call.name in flat(tool)]


def _evidence(calls: list[ToolCall]) -> tuple[str, ...]:
    quotes = (part[:160] for call in calls[:3] for part in (call.name, call.arguments))
    return tuple(dict.fromkeys(quote for quote in quotes if quote.strip("{} \n")))


def _agrees(given: Any, wanted: Any, exact: bool) -> bool:
    if isinstance(wanted, dict) and isinstance(given, dict):
        keys_fit = given.keys() == wanted.keys() if exact else given.keys() >= wanted.keys()
        return keys_fit and all(_agrees(given[key], wanted[key], exact) for key in wanted)
    if isinstance(wanted, list | tuple) and isinstance(given, list):
        pairs = zip(given, wanted, strict=False)
        return len(given) == len(wanted) and all(_agrees(a, b, exact) for a, b in pairs)
    if isinstance(given, str) and wanted != "" and not exact:
        if isinstance(wanted, str):
            return Plain(given).find(wanted) is not None
        return given.strip().lower() == json.dumps(wanted, default=str)
    return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)


@guarded_check
def called(
    sample: Sample,
    tool: str | list[str] | None = None,
    arguments: dict[str, Any] | None = None,
    exact: bool = False,
    min: int = 1,
    max: int | None = None,
    turn: int | None = None,
) -> Finding:
    """The model called `tool` (or any tool), with these `arguments`, from `min` to `max` times."""
    allowed = within(0 if max == 0 else min, max)
    calls = fitting = _calls(sample, turn, tool)
    name = " or ".join(flat(tool)) if tool else "a tool"
    if not calls:
        return Finding(0 in allowed, f"{name} was not called" if tool else "no tool was called")
    why = f"{name} was called {'once' if len(calls) == 1 else f'{len(calls)} times'}"
    if arguments is not None:
        fitting = [call for call in calls if _agrees(call.parsed_arguments, arguments, exact)]
        times = {0: "never", 1: "once"}.get(len(fitting), f"{len(fitting)} times")
        why += f", {times} with {arguments}"
    return Finding(len(fitting) in allowed, why, _evidence(fitting or calls))


@guarded_check
def called_in_order(sample: Sample, *tools: str | list[str], turn: int | None = None) -> Finding:
    """The model called these `tools` in this order; other calls may come between them."""
    if len(wanted := flat(tools)) < 2:
        raise InputError('name two tools or more, like called_in_order("search", "fetch").')
    made = [call.name for call in _calls(sample, turn)]
    why = f"the calls were {', '.join(made[:12])}" if made else "no tool was called"
    remaining = iter(made)
    evidence = tuple(dict.fromkeys(filter(None, made[:12])))
    return Finding(all(name in remaining for name in wanted), why, evidence)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path, value


def _values(result: str) -> list[tuple[str, Any]]:
    """What a result holds, each value under its dotted path. Plain text is one value."""
    try:
        return list(_leaves(json.loads(result, strict=False)))
    except ValueError:
        return [("", result)]


@guarded_check
def matches_result(
    sample: Sample,
    tool: str | list[str] | None = None,
    field: str | None = None,
    tolerance: float = 0,
    turn: int | None = None,
) -> Finding:
    """The answer gives a value that `tool` returned, under `field` if its result is JSON."""
    raw, name = text_of(sample, "answer", turn)
    values = {
        text: call.result or ""
        for call in filter(
            succeeded, _calls(replace(sample, turns=sample.turns[:turn]), None, tool)
        )
        for path, value in _values(call.result or "")
        if (not field or path.endswith(f".{field}")) and value is not None
        if (text := str(value).strip()[:200])
    }
    if len(values) * (len(raw) + 100) > _MAX_COMPARED:
        raise Undecided("the results hold too many values to compare; name a field")
    answer = Sample(sample.id, (Turn("", None, (Step(content=raw),)),))
    best = Finding(False, f"{name} gives no {field or 'value'} that a tool returned")
    for text, result in values.items():
        numeric = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e-\d+)?", text)
        found = number(answer, float(text), tolerance) if numeric else contains(answer, text)
        if found.holds or (found.unsure and not best.holds):
            at = max(0, result.find(text))
            why = f"{name} {'gives' if found.holds else 'may give'} {text}, which a tool returned"
            evidence = found.evidence + excerpt(result, at, at + len(text))
            best = replace(found, why=why, evidence=evidence)
        if best.holds and not best.unsure:
            break
    return best


def _returned(sample: Sample, turn: int | None) -> str:
    calls = _calls(replace(sample, turns=sample.turns[:turn]), None)
    results = (call.result or "" for call in calls if succeeded(call))
    return "\n".join(str(value) for result in results for _, value in _values(result))


def _traced(kind: str, name: str, cited: list[str], strays: list[str], least: int) -> Finding:
    evidence = tuple(text[:160] for text in (strays or cited)[:3])
    if strays:
        return Finding(False, f"{name} has a {kind} that no tool returned", evidence)
    count = f"{len(cited)} {kind}{'s' * (len(cited) != 1)}"
    why = f"{name} has {count}, found in tool results" if cited else f"{name} has no {kind}"
    return Finding(len(cited) >= least, why, evidence)


def _urls(text: str) -> dict[str, str]:
    """Addresses as written, by a form without scheme, www, fragment or final slash."""
    found = {}
    for url in (url.rstrip(".,;:!?'_~…—") for url in _URL.findall(text)):
        host, _, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?|#.*", "", url).partition("/")
        found[f"{host.lower()}/{unquote(path).rstrip('/')}"] = url
    return found


@guarded_check
def urls_in_results(sample: Sample, min: int = 0, turn: int | None = None) -> Finding:
    """Every URL in the answer stands in a tool's result, and there are at least `min`."""
    raw, name = text_of(sample, "answer", turn)
    cited = _urls(raw)
    known = _urls(_returned(sample, turn)) if cited else {}
    strays = {key: url for key, url in cited.items() if key not in known}
    finding = _traced("URL", name, list(cited.values()), list(strays.values()), min)
    # A site's front page, or a page that the model asked a tool for, may be honestly cited.
    fair = {key.partition("/")[0] + "/" for key in known}
    fair.update(key for call in sample.calls for key in _urls(call.arguments))
    return replace(finding, unsure=bool(strays) and strays.keys() <= fair)


def _bare(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text.casefold()))} "


@guarded_check
def quotes_in_results(sample: Sample, min: int = 0, turn: int | None = None) -> Finding:
    """Every quotation of three words or more stands in a tool's result, and there are `min`."""
    raw, name = text_of(sample, "answer", turn)
    quotations = ("".join(groups).strip() for groups in _QUOTATION.findall(raw))
    inner = ((re.findall(r'^["“]([^"”]+)["”]', text) or [text])[0] for text in quotations)
    cited = [text for text in dict.fromkeys(inner) if len(_TOKEN.findall(text)) >= 3]
    known = _bare(_returned(sample, turn)) if cited else ""
    strays = [
        text
        for text in cited
        if not all(_bare(part) in known for part in _OMISSION.split(text) if _TOKEN.search(part))
    ]
    finding = _traced("quotation", name, cited, strays, min)
    # Quotation marks also go around the user's words, or a search term.
    echoes = [each.user for each in sample.turns] + [call.arguments for call in sample.calls]
    echoed = _bare(" ".join(echoes))
    return replace(finding, unsure=bool(strays) and all(_bare(text) in echoed for text in strays))
