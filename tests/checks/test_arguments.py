import subprocess
import sys

import pytest
from findings import said

from harness.checks.expression import parse_check
from harness.checks.registry import all_checks, load_plugin
from harness.errors import InputError


@pytest.mark.parametrize(
    "source",
    [
        "contains()",
        'contains("")',
        "contains([])",
        "contains(42)",
        'matches("(")',
        'matches("((a{900}){900}){900}")',
        'matches("a", False, "thoughts")',
        'matches("a", case="yes")',
        'number("12")',
        "number(1, -1)",
        "words(5, 2)",
        'valid_json({"type": "text"})',
        'valid_json({"$schema": []})',
        'valid_json({"items": {"pattern": "("}})',
        'valid_json({"items": {"$ref": "#/$defs/missing"}})',
        'valid_json({"patternProperties": {"a": {}}})',
        'valid_json("object")',
        'called("search", "Paris")',
        'called_in_order("search")',
        'matches_result("search", 3)',
        "urls_in_results(True)",
        "sentences(min=3, max=1)",
        'sentences(max="two")',
        "declines(turn=0)",
        'names_source(prompt="no")',
    ],
)
def test_a_bad_argument_is_refused_when_the_card_is_read(source):
    with pytest.raises(InputError):
        parse_check(source, all_checks())


PLUGIN = """
from functools import partial
from harness import InputError, check

@check
def longer(sample, than: int, unit="characters"):
    unit.lower()
    return len(sample.answer) > than

@check
def quoted(sample, than: "int | None"):
    return len(sample.answer) > than

@check
def loose(sample: "the sample", value: "anything", turn: list = 0, *more: str, **keys: [1]):
    return True

@check
def first_call(sample, name: int):
    return sample.calls[0].name == name

@check
def picky(sample, colour):
    raise InputError("colour must be red.")

@check(truth=lambda sample: "Ada wrote it")
def signed(sample):
    return "Ada" in sample.answer

def words(sample):
    return True

check(words)
long = check(partial(longer, than=3))
"""


@pytest.fixture
def checks(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return all_checks([load_plugin(tmp_path / "mine.py")])


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ('longer("3")', "than must be a whole number"),
        ("longer(3, unit=1)", "unit must be text"),
        ('quoted("3")', "than must be a whole number, or None"),
        ("longer()", "it takes than, unit"),
        ('picky("blue")', "must be red"),
    ],
)
def test_a_plugin_refuses_an_argument_that_it_cannot_use(checks, source, fix):
    with pytest.raises(InputError, match=fix):
        parse_check(source, checks)


@pytest.mark.parametrize(
    "source", ["longer(2.5)", 'loose("a", -1, 2, max="b")', "long()", "words()", "quoted(2)"]
)
def test_a_loosely_annotated_plugin_works(checks, source):
    assert parse_check(source, checks)(said("Hello.")).holds is True


def test_a_plugin_may_need_what_the_trial_sample_lacks(checks):
    assert parse_check('first_call("search")', checks)(said("Hello.")).holds is None


def test_a_span_has_the_truths_of_its_checks(checks):
    test = parse_check("signed() and (long() or not signed())", checks)
    assert [truth(said("Hi")) for truth in test.truths] == ["Ada wrote it"]
    assert parse_check("long()", checks).truths == ()


def test_the_date_files_load_only_for_a_date_check():
    program = """
import sys
from harness.checks.registry import all_checks
checks = all_checks()
for name in ("number", "sentences", "called", "right_date"):
    checks[name]
    print("harness.checks.dates.checks" in sys.modules)
"""
    shown = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert shown.split() == ["False", "False", "False", "True"]
