import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks.expression import parse_check
from harness.checks.finding import Finding
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Step, Turn

SAMPLE = Sample("s", (Turn("Hi", None, (Step(content="Hello."),)),))
CHECKS = {
    "yes": lambda sample: Finding(True, "yes"),
    "no": lambda sample: Finding(False, "no"),
    "unknown": lambda sample: Finding(None, "unknown"),
    "maybe": lambda sample: Finding(True, "maybe", unsure=True),
    "echo": lambda sample, value: Finding(True, repr(value)),
    "plain": lambda sample: False,
    "crash": lambda sample: 1 / 0,
}


def run(source):
    return parse_check(source, CHECKS)(SAMPLE)


@pytest.mark.parametrize(
    ("source", "holds", "why", "unsure"),
    [
        ("yes() and not no()", True, "yes; no", False),
        ("yes and no", False, "no", False),
        ("unknown() or yes()", True, "yes", False),
        ("unknown() and no()", False, "no", False),
        ("unknown() and yes()", None, "unknown", False),
        ("not unknown()", None, "unknown", False),
        ("maybe() or yes()", True, "yes", False),
        ("maybe() or no()", True, "maybe", True),
        ("not (maybe() and yes())", False, "maybe; yes", True),
        ("plain()", False, "plain does not hold", False),
    ],
)
def test_only_the_parts_that_settle_a_check_speak_for_it(source, holds, why, unsure):
    assert run(source) == Finding(holds, why, (), unsure)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"\bcat\b \d+ (a)\1"', r"\bcat\b \d+ (a)\1"),
        ("“Canberra”", "Canberra"),
        ('"it’s"', "it’s"),
        ("−2.5", -2.5),
        ('{"a": [true, null, (1, 2)]}', {"a": [True, None, [1, 2]]}),
    ],
)
def test_literals_are_read_as_people_write_them(written, value):
    assert run(f"echo({written})").why == repr(value)


@pytest.mark.parametrize(
    "source",
    ["echo(yes())", "echo(1 + 1)", "yes().why", "echo(*[1])", "[yes()]", "yes() + no()", "(" * 500],
)
def test_nothing_but_checks_and_literals_is_accepted(source):
    with pytest.raises(InputError, match="cannot read the check"):
        run(source)


def test_a_wrong_name_or_argument_is_refused_with_the_mend():
    with pytest.raises(InputError, match="did you mean echo"):
        run("ecko(1)")
    with pytest.raises(InputError, match="it takes value"):
        run("echo(valu=1)")


def test_a_check_that_crashes_leaves_its_line_pending():
    finding = run("not crash()")
    assert finding.holds is None
    assert "ZeroDivisionError" in finding.why


@given(st.lists(st.sampled_from([*CHECKS, *"()[]{}\"',:=-*\\\0 1", " and ", " or ", "not "])))
def test_any_source_is_read_or_refused(pieces):
    with contextlib.suppress(InputError):
        assert run("".join(pieces)).holds in (True, False, None)
