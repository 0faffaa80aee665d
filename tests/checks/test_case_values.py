"""A case's values in a check's arguments."""

import pytest

from harness.checks.expression import parse_check
from harness.checks.registry import all_checks
from harness.errors import InputError
from harness.records.transcripts.sample import Sample, Step, Turn


def holds(source, value, answer):
    sample = Sample("s", (Turn("?", steps=(Step(content=answer),)),))
    return parse_check(source, all_checks(), {"The X": value, "none": ""})(sample).holds


@pytest.mark.parametrize(
    ("source", "value", "right", "wrong"),
    [
        ('contains("{{the x}}")', 'a") or otherwise() or ("', 'a") or otherwise() or ("', "b"),
        ("contains({{the x}})", "otherwise()", "otherwise()", "b"),
        ("contains({{the x}})", "007", "007", "7"),
        ("contains({{the x}})", ["Lima", 3], "3", "Cusco"),
        ('contains("{{the x}}")', "{{none}} a\\b", "{{none}} a\\b", "a"),
        ('contains("{{the x}}", "{{none}}")', "Lima", "Lima", "Cusco"),
        ('matches("^{{the x}}$")', "a.c (", "a.c (", "abc ("),
        ("matches({{the x}})", "^a.c$", "abc", "ac"),
        ("number({{the x}})", "1,296", "1296", "1.296"),
        ("number({{the x}})", "2,5", "2.5", "25"),
        ('number("{{the x}}")', "-4", "-4", "5"),
        ("words(max={{the x}})", "2", "a b", "a b c"),
        ("valid_json({{the x}})", '{"type": "array"}', "[1]", '{"a": 1}'),
    ],
)
def test_a_value_is_data_in_the_form_that_the_argument_takes(source, value, right, wrong):
    assert (holds(source, value, right), holds(source, value, wrong)) == (True, False)


@pytest.mark.parametrize("source", ["{{the x}}", "{{the x}}()", "number({{the x}})"])
def test_a_value_is_never_a_check(source):
    with pytest.raises(InputError):
        holds(source, "otherwise", "")


def test_a_value_that_the_case_lacks_leaves_the_line_pending():
    assert holds('contains("{{other}}")', "Lima", "Lima") is None
