"""Asking the judge's model for a line's check. Its reply is only text until it has been parsed."""

import inspect
import json
import re
from collections.abc import Callable, Mapping

from harness.binding.card_context import CardContext
from harness.binding.tiers import Checks, checks_by_tier
from harness.checks.finding import Check
from harness.records.cards.rubric import Line, Tier
from harness.records.fences import FENCE

_REQUEST = """\
A rubric line is to be graded by a program. These are the checks that it has:

{checks}

Checks take literal arguments, and may be joined with and, or and not. An example:
contains("Canberra") and not sentences(min=3)

The model that is graded was asked:
{asked}

The ground truth:
{truth}

Its tools: {tools}

The rubric line ({role}):
{line}

Write one expression that holds exactly when this line applies, however an answer is worded.
Most lines need a reader's judgement, and a wrong check is worse than none: for those, write NONE.
Reply with the expression or with NONE, and nothing else."""

_LONGEST_TEXT = 2000  # characters of the prompt or the truth; a small model's context is short
_IN_CODE = re.compile(
    rf"{FENCE}(?:\w*\n)?(?P<fenced>.+?){FENCE}|(?<![\"'])`(?P<span>[^`\n]+)`", re.S
)
_CALL = re.compile(r"\w\(")
# These hold or stay pending whatever the sample, so they say nothing about a line.
_SAYS_NOTHING = ("otherwise", "pending")


def checks_from_judge(
    line: Line, context: CardContext, known: Mapping[str, Check], ask: Callable[[str], str]
) -> Checks:
    """A check for each tier of a line, down to the first for which the judge has none."""
    return checks_by_tier(line, lambda tier: _check_in(ask(_request(tier, line, context, known))))


def _request(tier: Tier, line: Line, context: CardContext, known: Mapping[str, Check]) -> str:
    role = "it earns points" if line.kind == "points" else "it is a fault, which costs points"
    if len(line.tiers) > 1:
        role = f"one tier of these, where the first that holds wins: {line.text}"
    offered = [_described(name, known[name]) for name in known if name not in _SAYS_NOTHING]
    return _REQUEST.format(
        checks="\n".join(offered),
        asked=context.asked[:_LONGEST_TEXT],
        truth=context.card.truth[:_LONGEST_TEXT] or "(not given)",
        tools=", ".join(context.tools) or "none",
        role=role,
        line=tier.text,
    )


def _described(name: str, check: Check) -> str:
    arguments = list(inspect.signature(check).parameters)[1:]
    summary = (inspect.getdoc(check) or "").partition("\n")[0]
    return f"{name}({', '.join(arguments)}): {summary}"


def _check_in(reply: str) -> str | None:
    """The expression in a reply, out of any code marks or JSON that a model put around it."""
    code = _IN_CODE.search(reply)
    text = (code["fenced"] or code["span"] if code else reply).strip()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    if isinstance(value, dict):
        value = value.get("check") or value.get("expression")
    if not isinstance(value, str) or not _CALL.search(value) or value.upper().startswith("NONE"):
        return None
    check = " ".join(row.strip() for row in value.splitlines())
    return None if any(f"{name}(" in check for name in _SAYS_NOTHING) else check
