"""Telling why a server refused, from each provider's own wording."""

import pytest

from harness.backends.error_causes import cause_of, message_of, wait_asked
from harness.errors import Cause

QUOTA = "You exceeded your current quota, please check your plan and billing details."
# The status, the error, and its cause. Text stands for an error with just that message.
CASES = [
    (429, {"message": QUOTA, "code": "insufficient_quota"}, Cause.NO_CREDIT),
    (429, QUOTA, Cause.NO_CREDIT),
    (429, {"message": QUOTA, "status": "RESOURCE_EXHAUSTED"}, Cause.WAIT),
    (400, "Your credit balance is too low to access the Anthropic API.", Cause.NO_CREDIT),
    (402, "Insufficient Balance", Cause.NO_CREDIT),
    (403, "Key limit exceeded (total limit).", Cause.NO_CREDIT),
    (422, "Budget has been exceeded! Current cost: 5.1", Cause.NO_CREDIT),
    (403, 'm requires moderation on Acme. Your input was flagged for "x".', Cause.MODERATION),
    (400, {"message": "The response was filtered.", "code": "content_filter"}, Cause.MODERATION),
    (400, "Content Exists Risk", Cause.MODERATION),
    (403, "Forbidden", Cause.KEY),
    (400, "API key not valid. Please pass a valid API key.", Cause.KEY),
    (400, "prompt is too long: 210000 tokens > 200000 maximum", Cause.OVERFLOW),
    (400, "The input token count (9) exceeds the maximum number of tokens allowed", Cause.OVERFLOW),
    (400, "Prompt contains 9 tokens, too large for model with 8 maximum context length",
     Cause.OVERFLOW),
    (413, {"message": "Request too large for model `m`", "code": "rate_limit_exceeded"},
     Cause.OVERFLOW),
    (529, "Overloaded", Cause.WAIT),
    (429, "Rate limit exceeded: free-models-per-day", Cause.DAILY_LIMIT),
    (404, "No endpoints found that support tool use.", Cause.NO_TOOLS),
    (400, "`tool calling` is not supported with this model", Cause.NO_TOOLS),
    (400, "Function calling is not enabled for models/gemma-3", Cause.NO_TOOLS),
    (400, "Your organization must be verified to stream this model.", Cause.NO_STREAMING),
    (500, "XML syntax error on line 4: element <function> closed", Cause.MALFORMED_OUTPUT),
    (500, "error parsing tool call: raw='rate limit'", Cause.MALFORMED_OUTPUT),
    (400, {"message": "Try again.", "code": "tool_use_failed"}, Cause.MALFORMED_OUTPUT),
    (404, "The model `m` does not exist.", Cause.MODEL),
    (503, "model not found", None),
    (404, "no such path", Cause.ADDRESS),
    (500, "context deadline exceeded", None),
    (400, {"message": "Bad field.", "input": "my context window, my rate limit"}, None),
]  # fmt: skip


@pytest.mark.parametrize(("status", "error", "cause"), CASES)
def test_the_words_decide_before_the_status(status, error, cause):
    error = {"message": error} if isinstance(error, str) else error
    assert cause_of(status, {"error": error}) is cause


def test_the_provider_behind_openrouter_is_heard():
    raw = '{"error": {"message": "prompt is too long"}}'
    metadata = {"raw": raw, "provider_name": "Acme"}
    error = {"error": {"message": "Provider returned error", "metadata": metadata}}
    assert cause_of(400, error) is Cause.OVERFLOW
    assert message_of(error) == "Provider returned error (Acme said: prompt is too long)"


@pytest.mark.parametrize(
    ("headers", "error", "seconds"),
    [
        ({"retry-after-ms": "250"}, "", 0.25),
        ({}, [{"error": {"details": [{"retryDelay": "16s"}]}}], 16),
        ({}, "Please try again in 1m26.5s.", 86.5),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, "Try again later.", None),
    ],
)
def test_a_wait_is_found_wherever_it_is_told(headers, error, seconds):
    assert wait_asked(headers, error) == seconds
