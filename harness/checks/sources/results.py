"""What a tool's result holds, whatever its shape, and whether it is a failure."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from harness.checks.sources.vocabulary import find, is_a, pattern, stems
from harness.records.transcripts.sample import ToolCall
from harness.text.plain import fold

_SHORT = 240  # characters; a longer text is a page, which may talk about any error
_TERSE = 80  # characters; a text this short has no room to be about anything
_ERROR_KEYS = {"error", "errors", "err", "iserror", "exception", "errormessage", "errorcode"}
_ERROR_KEYS |= {"timedout", "blocked", "fault", "failure", "errormsg"}
_SUCCESS_KEYS = {"ok", "success", "succeeded", "found", "sent", "saved", "delivered"}
_STATUS_KEYS = {"status", "statuscode", "httpstatus", "code", "type", "outcome", "result"}
_EXIT_KEYS = {"exitcode", "returncode", "exitstatus", "exit", "rc"}
_HIT_KEYS = {"results", "hits", "items", "matches", "documents", "document", "organic", "data"}
_HIT_KEYS |= {"organicresults", "sources", "rows", "records", "articles", "value", "chunks"}
_WRAPPER_KEYS = {"content", "text", "result", "response", "output", "body", "message", "detail"}
_WRAPPER_KEYS |= {"data", "web", "webpages", "hits", "stderr"}
_ERROR_CODE = re.compile(r"error (?:code )?(?P<code>[a-z]+-?\d+)\b")
_LOG_LINE = re.compile(r"^\W*(?:\d{4}-\d\d-\d\d.)?\d\d:\d\d:\d\d", re.MULTILINE)
_FIELD = re.compile(r"\w: ")
_FIELDS_OF_AN_ENTRY = 3
_EXIT_LINE = re.compile(r"\bexit(?:ed with)?[ _](?:code|status)\W{1,3}[1-9]")


def parsed(text: str) -> Any:
    """The value of a text that is JSON, with any JSON in its strings read too; else the text."""
    try:
        value = json.loads(text, strict=False)
        return _with_inner_json(value) if isinstance(value, dict | list | str) else text
    except (ValueError, RecursionError):
        return text


def _with_inner_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_inner_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_inner_json(item) for item in value]
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return parsed(value)
    return value


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value under its dotted path. Plain text is one value, with no path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif value is not None:
        yield path, value


def as_lines(value: Any) -> str:
    """A value as text with no JSON escapes: one line of `key: value` for each plain value."""
    return "\n".join(
        f"{path.rpartition('.')[2]}: {leaf}" if path else str(leaf) for path, leaf in leaves(value)
    )


@lru_cache(maxsize=64)  # Each of a card's checks may ask about the same call.
def succeeded(call: ToolCall) -> bool:
    """Whether a call ran, and gave no error, refusal, time-out or empty list of hits."""
    if call.result is None:
        return False
    return not _is_failure(parsed(call.result), stems(call.arguments))


def _is_failure(value: Any, asked: frozenset[str]) -> bool:
    if isinstance(value, str):
        return _text_is_failure(value, asked)
    if isinstance(value, list):
        return all(_is_failure(item, asked) and not _is_entry(item) for item in value)
    if isinstance(value, dict):
        fields = {re.sub(r"[\W_]", "", key.lower()): item for key, item in value.items()}
        return _states_failure(fields) or _holds_nothing(fields) or _wraps_failure(fields, asked)
    return False


def _is_entry(item: Any) -> bool:
    """An item of a list is data, whatever it tells of, unless it is an error or MCP's wrapping."""
    return isinstance(item, dict) and len(item) > 1 and not item.keys() & {"type", *_ERROR_KEYS}


def _states_failure(fields: dict[str, Any]) -> bool:
    # A record with many fields describes something, such as a failed build or a blocked card.
    is_envelope = len(fields) <= 3 or bool(fields.keys() & {"message", "reason", "url", "detail"})
    for key, item in fields.items():
        if key in _ERROR_KEYS and item and (key != "errors" or is_envelope):
            return True
        if item is False and (key in _SUCCESS_KEYS or (is_envelope and "reason" in fields)):
            return True
        if key in _STATUS_KEYS and is_envelope and is_a("results.failed_status", str(item).lower()):
            return True
        if key == "state" and is_envelope and str(item).lower() in ("failed", "error"):
            return True
        if key in _EXIT_KEYS and item not in (0, "0", None):
            return not find("results.test_tally", fold(as_lines(fields)))
    return False


def _holds_nothing(fields: dict[str, Any]) -> bool:
    lists = {key: item for key, item in fields.items() if isinstance(item, list)}
    if not lists or any(item not in ([], [[]]) for item in lists.values()):
        return False
    counts_none = any(fields.get(key) == 0 for key in ("count", "total", "totalresults"))
    is_only_field = len(fields) == 1 and not fields.keys() & _ERROR_KEYS
    return counts_none or is_only_field or bool(lists.keys() & _HIT_KEYS)


def _wraps_failure(fields: dict[str, Any], asked: frozenset[str]) -> bool:
    """Whether the result is only a wrapping, as MCP's is, around a failure."""
    has_own_content = fields.keys() & {"title", "snippet", "id", "from", "author"}
    if has_own_content or fields.get("stdout"):
        return False
    wrapped = [item for key, item in fields.items() if key in _WRAPPER_KEYS and item]
    return bool(wrapped) and all(_is_failure(item, asked) for item in wrapped)


def _ends_badly(folded: str) -> bool:
    """A command's own exit code stands first or last. One in between is something it printed."""
    lines = folded.splitlines()
    return any(map(_EXIT_LINE.search, lines[:1] + lines[-1:]))


def _text_is_failure(text: str, asked: frozenset[str]) -> bool:
    folded = fold(text[: 10 * _SHORT]).strip()
    if find("results.test_tally", folded) or len(_LOG_LINE.findall(folded)) > 1:
        return False
    if folded.startswith("traceback (most") or _ends_badly(folded):
        return True
    if (code := _ERROR_CODE.match(folded)) and stems(code["code"]) <= asked:
        return False  # A page about the very code that was looked up.
    sign = pattern(r"\W*{results.failure_opening}").match(folded)
    if sign and folded.startswith(("error:", "[error]")):
        return True
    if len(folded) > (3 * _SHORT if sign else _SHORT):
        return False
    first_line = folded.partition("\n")[0]
    # An entry with several fields describes something, unless a short first line says otherwise.
    if len(_FIELD.findall(folded)) >= _FIELDS_OF_AN_ENTRY and not sign:
        return len(first_line) <= _TERSE and bool(find("results.failure_words", first_line))
    sign = sign or find("results.failure_words", folded) or find("results.no_hits", first_line)
    if not sign:
        return False
    # A page that was asked for by an error's name is about that error.
    is_the_subject = len(folded) > _TERSE and bool(stems(sign[0]) & asked)
    return not is_the_subject
