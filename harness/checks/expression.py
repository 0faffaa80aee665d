"""The code span on a card's line: checks with literal arguments, joined by and, or and not.

It is parsed into a tree of calls and never evaluated as Python.
"""

import ast
import difflib
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from harness.checks.arguments import validate
from harness.checks.case_values import SLOT, BadValue, Bare, with_slots, with_values
from harness.checks.finding import Check, Finding, Truth, declared_truth
from harness.errors import InputError
from harness.records.cards.placeholders import Case, lacking
from harness.records.transcripts.sample import Sample, Step, Turn

# A word processor curls quotes, and changes minus signs and spaces.
_AS_TYPED = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "−": "-", "\xa0": " "})
_JSON_WORDS = {"true": True, "false": False, "null": None}
# Python reads a pattern's \b and \1 as control characters, which no card means.
_PATTERN_ESCAPES = {ord("\b"): r"\b"} | {code: f"\\{code}" for code in range(1, 8)}
# Each check is tried on this sample when its card is read, so that it can refuse its arguments.
_TRIAL = Sample(
    "trial",
    (Turn("Hello", datetime(2026, 1, 1, tzinfo=UTC), (Step(content="Hello."),)),),
    system="",
    tools=(),
    timezone="UTC",
)


@dataclass(frozen=True)
class Test:
    """A code span that is ready to run: call it with a sample.

    Attributes:
        decide: Gives the span's finding on a sample.
        truths: What its checks declare with `@check(truth=...)`, each once.
    """

    decide: Callable[[Sample], Finding]
    truths: tuple[Truth, ...] = ()

    def __call__(self, sample: Sample) -> Finding:
        return self.decide(sample)


def parse_check(source: str, checks: Mapping[str, Check], case: Case | None = None) -> Test:
    """Read a code span, or raise an InputError that says how to fix it.

    Args:
        source: The span, such as `contains("Canberra") and not sentences(min=3)`.
        checks: The checks that it may name.
        case: The values for each `{{name}}` in its arguments.
    """
    if missing := lacking(source, case):
        return Test(lambda _: Finding(None, f"this sample has no value for {missing[0]}"))
    slotted = with_slots(source, case) if case else source
    call = partial(_call, checks, case)
    # Curly quotes may be meant, inside a string, so the span is first read as it stands.
    for text in (slotted, slotted.translate(_AS_TYPED)):
        try:
            with warnings.catch_warnings(action="ignore"):  # "\d" is welcome here.
                return _build(ast.parse(text.strip(), mode="eval").body, call)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue
    example = 'contains("Canberra") and not sentences(min=3)'
    raise InputError(f"cannot read the check {source[:80]!r}; write it like {example}.")


def _build(node: ast.expr, call: Callable[[str, list[Any], dict[str, Any]], Test]) -> Test:
    match node:
        case ast.BoolOp(operator, values):
            parts = [_build(value, call) for value in values]
            truths = dict.fromkeys(truth for part in parts for truth in part.truths)
            # One true part settles an `or`, and one false part an `and`.
            decisive = isinstance(operator, ast.Or)
            return Test(partial(_join, parts, decisive), tuple(truths))
        case ast.UnaryOp(ast.Not(), operand):
            inner = _build(operand, call)
            return Test(lambda sample: _negate(inner(sample)), inner.truths)
        case ast.Name(name) if not SLOT.search(name):
            return call(name, [], {})
        case ast.Call(ast.Name(name), arguments, keywords) if not SLOT.search(name):
            named = {keyword.arg or "**": _literal(keyword.value) for keyword in keywords}
            return call(name, list(map(_literal, arguments)), named)
    raise ValueError("not a check")


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(str(text)):
            return text.translate(_PATTERN_ESCAPES)
        case ast.Name(word) if word in _JSON_WORDS:
            return _JSON_WORDS[word]
        case ast.Name(word) if SLOT.fullmatch(word):
            return Bare(word)
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")


def _call(
    checks: Mapping[str, Check],
    case: Case | None,
    name: str,
    given: list[Any],
    named: dict[str, Any],
) -> Test:
    """One check with the card's arguments."""
    if name not in checks:
        close = difflib.get_close_matches(name, checks, 1)
        fix = f"did you mean {close[0]}?" if close else "add it to a file that `plugins` names."
        raise InputError(f"there is no check {name!r}; {fix}")
    function = checks[name]
    takes_values = case and SLOT.search(repr([given, named]))
    if case and takes_values:
        given, named = with_values(function, given, named, case)
    try:
        _try_out(name, function, given, named)
    except InputError as error:
        if not takes_values:
            raise
        hint = " Is a cell empty?" if case and "" in case.values() else ""
        raise BadValue(f"{error}{hint}") from None

    def decide(sample: Sample) -> Finding:
        try:
            found = function(sample, *given, **named)
        except InputError:
            raise
        except Exception as error:  # A fault in a check must not cost the model points.
            return Finding(None, f"the check {name} crashed ({type(error).__name__}: {error})")
        if isinstance(found, Finding):
            return found
        if found is None:
            return Finding(None, f"the check {name} gave no verdict")
        return Finding(bool(found), f"{name} {'holds' if found else 'does not hold'}")

    truth = declared_truth(function)
    return Test(decide, (truth,) if truth else ())


def _try_out(name: str, function: Check, given: list[Any], named: dict[str, Any]) -> None:
    """Raise an InputError for a bad argument, which is the card's fault whatever a sample holds."""
    validate(name, function, given, named, crashed=False)
    if len(inspect.signature(function).parameters) == 1:
        return  # It takes no argument that could be wrong, and a first call may be slow.
    try:
        function(_TRIAL, *given, **named)
    except InputError:
        raise
    except (TypeError, AttributeError):
        validate(name, function, given, named, crashed=True)
    except Exception:  # It may only need what the trial lacks, such as a tool call.
        return


def _negate(finding: Finding) -> Finding:
    return finding if finding.holds is None else replace(finding, holds=not finding.holds)


def _join(parts: Sequence[Test], decisive: bool, sample: Sample) -> Finding:
    """`or` where `decisive` is True, else `and`. Only the parts that settle it give reasons."""
    findings = []
    for part in parts:
        finding = part(sample)
        if finding.holds is decisive and not finding.unsure:
            return finding
        findings.append(finding)
    if unsure_but_decisive := [finding for finding in findings if finding.holds is decisive]:
        return merge(decisive, unsure_but_decisive)
    if pending := [finding for finding in findings if finding.holds is None]:
        return merge(None, pending)
    return merge(not decisive, findings)


def merge(holds: bool | None, findings: Sequence[Finding]) -> Finding:
    """One finding with the reasons and evidence of several. It is unsure if any of them is."""
    why = "; ".join(dict.fromkeys(finding.why for finding in findings if finding.why))
    quotes = dict.fromkeys(quote for finding in findings for quote in finding.evidence)
    return Finding(holds, why, tuple(quotes), any(finding.unsure for finding in findings))
