"""A round has one verdict against its baseline, wherever it is shown."""

import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rounds_for_reports import CARD, FAULT, RIGHT, UNBOUND, WRONG, Read, Scratch

from harness.records.baselines import choose_baseline
from harness.records.settled import Terms, record_terms
from harness.reporting import pages


def random_workspace(root, seed):
    """Five rounds, with gaps, errors, open lines, stale grades, a trial, settlings and choices."""
    chance, scratch = random.Random(seed), Scratch(root)
    rounds, cards = ["v1", "v2", "v3", "v4", "v5"], ["a", "b", "c"]
    Path("harness.toml").write_text('plugins = ["mine.py"]')
    plugin = "from harness import check\n\n@check\ndef city(turn):\n    return {}\n"
    Path("mine.py").write_text(plugin.format("'Canberra' in turn.answer"))
    for card in cards:
        own_check = CARD.replace('contains("Canberra")', "city()")
        scratch.card(card, chance.choice([CARD, UNBOUND, own_check]))
    start = chance.randrange(4)
    variants = {
        round: {"model": round} for round in rounds[start : start + chance.choice([0, 3, 4])]
    }
    for round in rounds:
        setup = {"model": chance.choice(rounds)}
        if round in variants:
            setup = {"trial": rounds[start], "varied": variants[round], "variants": variants}
        right = chance.choice([0.1, 0.5, 0.9])
        for card in chance.sample(cards, chance.choice([1, 2, 3, 3])):
            answers = chance.choices([RIGHT, WRONG, FAULT], [right, 1 - right, 0.03], k=7)
            scratch.record(round, answers, card, **setup)
    if chance.random() < 0.5:  # The stored grades of this check would now differ.
        Path("mine.py").write_text(plugin.format("'Sydney' in turn.answer"))
    workspace = scratch.open()
    if chance.random() < 0.4:
        record_terms(workspace.book.store, *chance.sample(rounds, 2), Terms(None))
    if chance.random() < 0.4:
        choose_baseline(workspace.book.store, *chance.sample(rounds, 2))
    return workspace


def write_page(name, section):
    """What a notebook's first cell makes of a page, without the cost of a kernel."""
    about = section._repr_html_()[1]["roundbook"]
    pages._write(Path(f"reports/{name}.html"), section.html, about)


@pytest.mark.parametrize("seed", range(10))
def test_every_command_and_page_shows_the_same_verdict(tmp_path, monkeypatch, command, seed):
    monkeypatch.chdir(tmp_path)
    workspace = random_workspace(tmp_path, seed)
    trends = workspace.trends()
    points = trends.score_frames()["As graded"].set_index("round")
    by_card = trends.card_frame().dropna(subset="verdict")
    for round in workspace.round_names():
        if not (one := workspace.verdict(round)):
            assert workspace.round_report(round).against is None
            continue
        told = json.loads(command("compare", one.a, round, "--json").out)
        assert (told["verdict"], told["summary"]) == (one.verdict, one.sentence)
        assert one.sentence in command("score", round).out

        gate = command("compare", one.a, round, "--fail-on-regression", "--junit", "out.xml")
        suite = ElementTree.parse("out.xml").getroot()[0]
        has_failed = (suite.get("failures"), suite.get("errors")) != ("0", "0")
        assert one.sentence in gate.out
        assert one.sentence in suite.find("testcase")[0].text
        assert gate.code == has_failed == one.fails_gate

        assert tuple(points.loc[round, ["against", "verdict"]]) == (one.a, one.verdict)
        shown = by_card[by_card["round"] == round].set_index("card")["verdict"]
        assert dict(shown) == {name: card["verdict"] for name, card in told["cards"].items()}

        for private in (True, False):
            report = workspace.round_report(round, private=private)
            assert (report.against, report.comparison.change) == (one.a, one.change)
        write_page(round, report.verdict())
        index = pages.write_index(Path("reports"), workspace.round_names())
        if one.compared:
            assert one.sentence in Read(report.verdict()).text
            assert one.sentence in Read(index.read_text("utf-8")).text

    ranking = workspace.compare_report().ranking  # the trial's page
    for round, comparison in ranking.rounds.items():
        assert comparison.to_json() == workspace.compare(ranking.baseline, round).to_json()
