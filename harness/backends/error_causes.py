"""Why a server turned a request down, told from one table of the providers' own words.

A status alone misleads: an empty account is a 400 at Anthropic, a 402 at DeepSeek and a 429 at
OpenAI, and OpenRouter's 403 may be a flagged prompt. So the words decide, and then the status.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

from harness.errors import Cause, ServerError

# Ollama passes on these errors of Go's parsers, which any other program in Go may give too.
_ANY_PARSER = (
    r"XML syntax error|unexpected end of JSON input"
    r"|invalid character '[^<']+' (?:after|in|looking)"
)

# The first row whose pattern is found wins. Case is ignored.
PHRASES = (
    # These come first because they quote the model's output, which may hold any of the others.
    (Cause.MALFORMED_OUTPUT, r"model produced output that|parse input at pos"),  # llama.cpp
    (Cause.MALFORMED_OUTPUT, r"pars(?:e|ing) (?:\w+ )?tool.calls?|tool.call parsing"),  # and Ollama
    (Cause.MALFORMED_OUTPUT, _ANY_PARSER),
    (Cause.MALFORMED_OUTPUT, r"tool_use_failed|output_parse_failed|failed_generation"),  # Groq
    (Cause.MALFORMED_OUTPUT, r"failed to call a function|tool call validation failed"),  # Groq
    (Cause.MALFORMED_OUTPUT, r"malformed.(?:function|tool).call|unexpected_tool_call"),  # Gemini
    (Cause.MALFORMED_OUTPUT, r"model produced invalid"),  # OpenAI, Azure, Bedrock
    (Cause.MALFORMED_OUTPUT, r"failed to generate (?:a valid )?tool.call"),  # LM Studio, Cerebras
    (Cause.MALFORMED_OUTPUT, r"HarmonyError|tokens remaining in message header"),  # vLLM
    (Cause.MODERATION, r"requires moderation|(?:input|prompt|content) (?:was|has been) flagged"),
    (Cause.MODERATION, r"content.?(?:filter|policy|management policy)|ResponsibleAI"),  # Azure
    (Cause.MODERATION, r"violat\w+ (?:our |the )?usage (?:polic|guideline)"),  # OpenAI, xAI
    (Cause.MODERATION, r"content exists risk|data_?inspection_?failed"),  # DeepSeek, Qwen
    (Cause.MODERATION, r"prohibited_content|^safety$|blocked .{0,40}(?:safety|guardrail)"),
    (Cause.NO_CREDIT, r"insufficient.(?:quota|balance|credit|fund)"),  # OpenAI, DeepSeek
    (Cause.NO_CREDIT, r"credit balance is too low|specified \w* ?API usage limits"),  # Anthropic
    (Cause.NO_CREDIT, r"requires more credits|key limit exceeded"),  # OpenRouter
    (Cause.NO_CREDIT, r"budget (?:has been )?exceeded|budget_exceeded|exceeded.?budget"),  # LiteLLM
    (Cause.NO_CREDIT, r"credits are depleted|spend(?:ing)?.(?:limit|cap)"),  # Gemini, Groq, xAI
    (Cause.NO_CREDIT, r"billing.(?:hard.limit|not.active)|(?:have any|out of) credits|arrearage"),
    # One request that is over a whole minute's allowance can never pass, however long the wait.
    (Cause.OVERFLOW, r"request.too.large"),  # OpenAI, Groq, Anthropic
    (Cause.DAILY_LIMIT, r"requests?PerDay|tokens?PerDay|models-per-day"),  # Gemini, OpenRouter
    (Cause.WAIT, r"rate.?limit|too many requests|resource.exhausted"),
    (Cause.WAIT, r"overloaded|capacity.exceeded|over capacity"),  # Anthropic, Mistral, Groq
    # OpenAI's words for an empty account. Gemini uses them for a wait, and is caught above.
    (Cause.NO_CREDIT, r"exceeded your current quota"),
    (Cause.OVERFLOW, r"context.?(?:size|length|window|limit|overflow)"),  # most servers
    (Cause.OVERFLOW, r"(?:prompt|input) (?:is )?too long"),  # Anthropic, Bedrock
    (Cause.OVERFLOW, r"input token count .{0,40}exceeds"),  # Gemini
    (Cause.OVERFLOW, r"reduce the length of the messages|exceeded model token limit"),  # Groq, Kimi
    (Cause.OVERFLOW, r"maximum (?:model|prompt|allowed input) length"),  # vLLM, xAI
    (Cause.OVERFLOW, r"`inputs` tokens \+ `max_new_tokens`"),  # TGI, Together
    (Cause.KEY, r"(?:invalid|incorrect|missing) (?:x-)?api.key|valid API key"),
    (Cause.KEY, r"api.key (?:is )?(?:not valid|invalid|expired)"),  # Gemini
    # Before tools, since some servers refuse only the two together.
    (Cause.NO_STREAMING, r"verified to stream|tools with stream|in streaming mode"),
    (Cause.NO_STREAMING, r"\bstream(?:ing)?\W{1,3}(?:\w+ ){0,2}not (?:\w+ )?support"),
    (Cause.NO_STREAMING, r"(?:not support|unsupported \w+:)\W{1,3}stream(?:ing)?\b"),
    (Cause.NO_TOOLS, r"(?:not|that) support (?:tool|function.call)"),  # Ollama, OpenRouter
    (Cause.NO_TOOLS, r"tool choice requires|requires --jinja"),  # vLLM, llama.cpp
    (Cause.NO_TOOLS, r"(?:tools|(?:tool|function).(?:use|call\w*))\W{1,3}(?:is |are )?not "
                     r"(?:supported|enabled)"),  # Groq, Gemini, Mistral, OpenAI
    (Cause.NO_TOOLS, r"unrecognized request arguments? supplied: tools"),  # Azure
    (Cause.MODEL, r"\bmodels?\b.{0,200}(?:not found|not exist)|model.not.found"),
    (Cause.MODEL, r"(?:unknown|invalid|not a valid) model|is pinned to|no models loaded"),
    (Cause.MODEL, r"DeploymentNotFound|decommissioned|no endpoints found for"),  # Azure, Groq
    (Cause.MODEL, r"^model: \S+$"),  # all that Anthropic says, under a 404
)  # fmt: skip

BY_STATUS = {
    401: Cause.KEY,
    402: Cause.NO_CREDIT,
    403: Cause.KEY,
    404: Cause.ADDRESS,
    405: Cause.ADDRESS,
    413: Cause.OVERFLOW,
    429: Cause.WAIT,
}

# A gateway that is busy or starting up may say "model not found" and find it a moment later.
_NOT_BELIEVED_WHEN_BUSY = (Cause.KEY, Cause.MODEL, Cause.NO_TOOLS, Cause.NO_STREAMING)

# Where an error's message lies. OpenRouter keeps the provider's own under metadata.raw.
_MESSAGE_KEYS = ("error", "message", "detail", "content")
# Fields that name the kind of error. Others may echo the prompt, and are not read.
_TELLING_KEYS = (*_MESSAGE_KEYS, "msg", "raw", "code", "type", "status", "quotaId", "error_type")
_ECHO_KEYS = ("input", "flagged_input", "failed_generation")
_LONGEST_READ = 2000  # characters of one field

# "try again in 1m26.4s", "retry after 6 seconds", "retry in 250ms"
_WAIT_IN_WORDS = re.compile(
    r"(?:try again|retry) (?:in|after) (?P<span>(?:\d{1,9}(?:\.\d+)? ?[a-z]+ ?)+)", re.IGNORECASE
)
_AMOUNT = re.compile(r"(?P<number>\d{1,9}(?:\.\d+)?) ?(?P<unit>ms|milli|h|m|s)", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]+)?")


def cause_of(status: int | None, error: Any) -> Cause | None:
    """The cause of a failure, from its HTTP status if it had one, and the error's JSON or text."""
    texts = [text for key, text in _fields(error) if key in _TELLING_KEYS]
    busy = status is not None and (status == 429 or status > 500)
    for cause, phrase in _compiled_phrases():
        if busy and cause in _NOT_BELIEVED_WHEN_BUSY:
            continue
        if any(map(phrase.search, texts)):
            return cause
    return BY_STATUS.get(status) if status else None


def is_models_doing(error: ServerError, with_tools: bool) -> bool:
    """Whether a request failed on what the model wrote, which makes that its outcome.

    A parser's bare complaint counts only where there were tools to call, and no gateway failed.
    """
    if error.cause is not Cause.MALFORMED_OUTPUT:
        return False
    if with_tools and (error.status or 0) <= 500:
        return True
    others, bare = re.subn(_ANY_PARSER, "", error.said, flags=re.IGNORECASE)
    return not bare or cause_of(None, others) is Cause.MALFORMED_OUTPUT


def ended_at_a_call(text: str) -> bool:
    """Whether a stream that Ollama ended after `text`, with tools on offer, met a bad call.

    It hides the error, and holds back a call's tokens. A crash would break off inside a sentence.
    """
    return not text.rstrip(" ")[-1:].isalnum()


@cache
def _compiled_phrases() -> list[tuple[Cause, re.Pattern[str]]]:
    return [(cause, re.compile(pattern, re.IGNORECASE)) for cause, pattern in PHRASES]


def _fields(value: Any, key: str = "message") -> Iterator[tuple[str, str]]:
    """Each text in an error, at any depth, with the name of its field."""
    if isinstance(value, str):
        yield key, " ".join(value[:_LONGEST_READ].split())
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in _ECHO_KEYS:
                yield from _fields(item, name)


def message_of(error: Any) -> str:
    """The message in any of the shapes that servers give an error, on one line."""
    if isinstance(error, list) and len(error) == 1:  # Gemini wraps its error in a list.
        return message_of(error[0])
    if isinstance(error, dict):
        for key in _MESSAGE_KEYS:
            if error.get(key):
                return message_of(error[key]) + _relayed(error.get("metadata"))
    text = error if isinstance(error, str) else json.dumps(error)
    return " ".join(text.split())


def _relayed(metadata: Any) -> str:
    """What the provider behind OpenRouter said, whose own message is always the same."""
    if not isinstance(metadata, dict) or not metadata.get("raw"):
        return ""
    raw = metadata["raw"]
    with suppress(TypeError, ValueError, RecursionError):
        raw = json.loads(raw)
    return f" ({metadata.get('provider_name') or 'the provider'} said: {message_of(raw)})"


def status_in(error: Any) -> int | None:
    """The HTTP status that an error inside a stream gives for itself, as a number or as text."""
    if isinstance(error, dict):
        for key in ("code", "status_code", "status"):
            if re.fullmatch(r"[45][0-9][0-9]", str(error.get(key))):
                return int(error[key])
    return None


def wait_asked(headers: Mapping[str, str], error: Any) -> float | None:
    """How many seconds the server wants before the next try, if it says so anywhere."""
    if _PLAIN_NUMBER.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if (seconds := retry_after(headers.get("retry-after", ""))) is not None:
        return seconds
    waits = []
    for key, text in _fields(error):
        if key == "retryDelay":  # Gemini's RetryInfo
            waits.append(_seconds(text))
        elif told := _WAIT_IN_WORDS.search(text):
            waits.append(_seconds(told["span"]))
    return max(waits, default=0) or None


def _seconds(span: str) -> float:
    amounts = _AMOUNT.finditer(span)
    return sum(float(amount["number"]) * _SECONDS_IN[amount["unit"].lower()] for amount in amounts)


def retry_after(header: str) -> float | None:
    """The header Retry-After, which is seconds or a date, in seconds."""
    if _PLAIN_NUMBER.fullmatch(header.strip()):
        return float(header)
    try:
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
