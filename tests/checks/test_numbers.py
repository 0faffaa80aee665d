import json
import tomllib
from pathlib import Path

import pytest
from findings import said, verdict
from paths import SHARED

from harness.checks.text import number

ANSWERS = tomllib.loads(Path(__file__).with_name("final_numbers.toml").read_text("utf-8"))
CASES = [["Well?", *case] for case in ANSWERS["cases"]] + ANSWERS["asked"]
KNOWN_MISS = pytest.mark.xfail(reason="the wording misleads the reader", strict=True)
CASES += [pytest.param(*case, marks=KNOWN_MISS) for case in ANSWERS["misread"]]
GSM8K = SHARED / "public/checks/gsm8k/dev.jsonl"


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        (r"$\boxed{\frac{3}{4}}$", 0.75),
        (r"\[ \dfrac{-3}{4} \]", -0.75),
        (r"$-\tfrac34$", -0.75),
        (r"$2\frac{1}{2}$", 2.5),
        (r"${3 \over 4}$", 0.75),
        (r"$\frac{1{,}000}{8}$", 125),
        (r"$1\,296$", 1296),
        (r"$1,\!296$", 1296),
        (r"\$18.50", 18.5),
        (r"$45\%$", 45),
        (r"$90^\circ$", 90),
        (r"$\mathbf{42}\text{ km}$", 42),
        (r"$x\approx3.14$", 3.14),
        (r"$1.5 \times 10^{-3}$", 0.0015),
        (r"$2^{10}$", 1024),
        ("2½ cups", 2.5),
        ("答案是４２。", 42),
    ],
)
def test_a_number_in_any_notation_has_its_value(answer, value):
    assert verdict(number, said(answer), value) == "yes"


@pytest.mark.parametrize("answer", [r"$\frac{3}{4}$", r"$\sqrt{3}$", r"$3\pi$", r"$\frac{x}{3}$"])
def test_part_of_a_formula_is_not_its_value(answer):
    assert verdict(number, said(answer), 3) == "no?"


@pytest.mark.parametrize(
    "around",
    ["(#)", "[#]", "{#}", "_#_", "__#__", "`#`", "|#|", "“#”", "«#»", "<b>#</b>", "~#", "=#", "#!",
     "so...#", "so…#", "is—#", "is:#", "well,#", "#...", "#. That is all.", "It is [#].", "$#$"],
)  # fmt: skip
def test_punctuation_does_not_hide_a_number(around):
    assert verdict(number, said(around.replace("#", "42")), 42) == "yes"


@pytest.mark.parametrize(("question", "final", "other", "answer"), CASES, ids=range(len(CASES)))
def test_only_the_final_number_counts(question, final, other, answer):
    sample = said(answer, user=question)
    assert verdict(number, sample, final, final=True).startswith("yes")
    assert verdict(number, sample, other, final=True).startswith("no")


@pytest.mark.parametrize("answer", ["It is 41 or 42.", "Between 42 and 45.", r"$\sqrt{42}$"])
def test_a_choice_or_a_formula_is_no_final_number(answer):
    assert verdict(number, said(answer), 42, final=True) == "no?"


@pytest.mark.skipif(not GSM8K.exists(), reason="the public data is not here")
def test_final_numbers_agree_with_gsm8k():
    for row in map(json.loads, GSM8K.read_text("utf-8").splitlines()):
        value = float(row["reference"].replace(",", ""))
        found = number(said(row["answer"], user=row["prompt"]), value, final=True)
        assert found.holds == row["holds"], row["id"]
