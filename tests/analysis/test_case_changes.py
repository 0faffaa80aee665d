"""Comparing cards that have cases."""

import pytest
from rounds_for_reports import CARD, FAULT, PROMPT, RIGHT, WRONG, Scratch, sample

from harness.analysis.tally import Tally, case_tallies

TABLE = "## Cases\n\n| n |\n|---|\n" + "".join(f"| {n} |\n" for n in range(20))


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.card(text=CARD.replace(PROMPT, f"Ask {{{{n}}}}.\n\n{TABLE}"))
    return scratch


def record(scratch, round, answers):
    """Each answer comes with its case's number."""
    samples = [sample(text, prompt=f"Ask {n}.", case={"n": str(n)}) for n, text in answers]
    scratch.record(round, samples)


def test_a_card_is_the_mean_of_its_cases_and_weighs_as_one_card(scratch):
    record(scratch, "v1", [(0, RIGHT)] * 9 + [(1, WRONG)])
    scratch.record("v1", [RIGHT], "plain")
    results = scratch.open().results("v1")
    assert Tally(results).mean == 7.5
    tallies = case_tallies(results[0]).values()
    assert [(case.label, case.mean) for case in tallies] == [("n: 1", 0), ("n: 0", 10)]
    assert case_tallies(results[1]) == {}


def test_rounds_are_compared_on_the_cases_that_both_asked(scratch):
    record(scratch, "v1", [(n, RIGHT) for n in range(10)])
    record(scratch, "v2", [(n, RIGHT if n < 10 else WRONG) for n in range(19, 1, -1)])
    comparison = scratch.open().compare("v1", "v2")
    assert (comparison.change.difference, comparison.after.samples) == (0, 8)
    assert comparison.checks["contains"].after.of == 16
    private = comparison.redacted()
    assert (private.change, private.checks["contains"].after.of) == (comparison.change, 16)
    assert "compared on the 8 cases that both rounds asked" in comparison.notes[0]


def test_a_case_with_no_score_in_one_round_counts_in_neither(scratch):
    record(scratch, "v1", [(0, RIGHT), (1, WRONG)])
    record(scratch, "v2", [(0, RIGHT), (1, FAULT)])
    told = scratch.open().compare("v1", "v2").to_json()
    assert (told["a"]["mean"], told["b"]["mean"], told["difference"]) == (10, 10, 0)
    assert (told["a"]["pending"], told["b"]["errors"]) == (0, 1)


def test_rounds_with_no_case_in_common_are_not_compared(scratch):
    record(scratch, "v1", [(0, RIGHT)])
    record(scratch, "v2", [(1, WRONG)])
    left_out = scratch.open().compare("v1", "v2").left_out
    assert left_out == {"capital": "the rounds have no case in common"}


def test_the_cases_that_changed_and_those_that_fail_are_named(scratch):
    record(scratch, "v1", [(n, RIGHT if n < 19 else WRONG) for n in range(20)])
    record(scratch, "v2", [(n, RIGHT if n < 12 else WRONG) for n in range(20)])
    comparison = scratch.open().compare("v1", "v2")
    assert comparison.verdict == comparison.redacted().verdict == "worse"
    rows = comparison.text().splitlines()
    assert "  8 of 20 cases missed full marks in v2, and 7 changed:" in rows
    assert {"    10.0 → 0.0 / 10  n: 12", "    0.0 → 0.0 / 10  n: 19"} <= set(rows)
    cases = comparison.to_json()["cards"]["capital"]["cases"]
    assert cases[0] == {"case": {"n": "12"}, "a": 10, "b": 0}


def test_a_changed_file_of_one_case_counts_as_a_changed_prompt(scratch):
    for round, digests in (("v1", "aa"), ("v2", "aa"), ("v3", "ab")):
        samples = [
            sample(RIGHT, prompt=f"Ask {n}.", case={"n": str(n)}, attachments={"f.md": digest * 64})
            for n, digest in enumerate(digests)
        ]
        scratch.record(round, samples)
    assert scratch.open().compare("v1", "v2").left_out == {}
    assert scratch.open().compare("v2", "v3").left_out == {"capital": "its prompt changed"}


def test_many_errors_are_named_beside_equal_scores(scratch):
    record(scratch, "v1", [(n, RIGHT) for n in range(5)])
    record(scratch, "v2", [(n, FAULT if n else RIGHT) for n in range(5)])
    comparison = scratch.open().compare("v1", "v2")
    assert comparison.sentence.endswith("as v1, but errors on capital could hide a change.")
    assert comparison.advice.endswith("which asks the failed samples again.")


def test_a_row_says_when_its_verdict_rests_on_more_cards_than_its_score(scratch):
    for round in ("v1", "v2", "v3"):
        record(scratch, round, [(0, RIGHT)])
    for round in ("v1", "v2"):
        scratch.record(round, [RIGHT], "plain")
    rows = scratch.open().compare("v1", "v2", "v3").standings()
    assert sum(row.endswith("on the 2 cards that both asked") for row in rows) == 1
