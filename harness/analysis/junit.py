"""Comparisons as JUnit XML, which CI systems show as passed and failed tests."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from harness.analysis import comparison_text
from harness.analysis.round_change import RoundChange
from harness.console import printable

_NAME = "roundbook"
_PASSED = "system-out"  # JUnit has no tag for a pass, only this one for a test's output.
_NOT_IN_XML = {0xFFFE: "?", 0xFFFF: "?"}  # beyond the characters that `printable` spells out


class _Case(NamedTuple):
    group: str
    name: str
    outcome: str  # the tag that holds its text
    text: str
    seconds: float = 0  # that the later round's samples took


def junit_xml(comparisons: Sequence[RoundChange]) -> str:
    """One test suite for each comparison.

    No name holds a round's, since CI systems follow a test from run to run by its names.
    """
    root = ElementTree.Element("testsuites", name=_NAME)
    for number, comparison in enumerate(comparisons, 1):
        root.append(_suite(comparison, _NAME if number == 1 else f"{_NAME} {number}"))
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in root):.3f}")
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, "unicode", xml_declaration=True)
    return printable(xml).translate(_NOT_IN_XML)


def _cases(comparison: RoundChange) -> list[_Case]:
    failing = comparison.failing_cards
    whole = _outcome(comparison.verdict == "worse") if comparison.compared else "error"
    summary = comparison_text.text(comparison, comparison_text.advice(comparison))
    cases = [_Case("suite", "all cards", whole, summary)]
    for name, card in comparison.cards.items():
        text = "\n".join(comparison_text.card_text(comparison, name))
        seconds = sum(sample.seconds or 0 for sample in card.result.transcript.samples)
        cases.append(_Case("cards", name, _outcome(name in failing), text, seconds))
    for name, why in comparison.left_out.items():
        cases.append(_Case("cards", name, "skipped", why))
    return cases


def _outcome(fails: bool) -> str:
    return "failure" if fails else _PASSED


def _suite(comparison: RoundChange, name: str) -> ElementTree.Element:
    cases = _cases(comparison)
    outcomes = Counter(case.outcome for case in cases)
    suite = ElementTree.Element(
        "testsuite",
        failures=str(outcomes["failure"]),
        errors=str(outcomes["error"]),
        skipped=str(outcomes["skipped"]),
        name=name,
        tests=str(len(cases)),
        time=f"{sum(case.seconds for case in cases):.3f}",
    )
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=case.group, name=case.name)
        element.set("time", f"{case.seconds:.3f}")
        outcome = ElementTree.SubElement(element, case.outcome)
        outcome.text = case.text
        if case.outcome != _PASSED:
            outcome.set("message", case.text.partition("\n")[0])
    return suite
