"""A trial: its ranking, its page, and its place in the trends."""

import base64
import re
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from mock_server import MockServer, says
from rounds_for_reports import HOSTILE, RIGHT, WRONG, Read, Scratch, sample

from harness import InputError
from harness.reporting import charts

VARIANTS = {f"v{n}": {"system": f"Obey SECRET{n}."} for n in (2, 3, 4)}


@pytest.fixture
def tried(tmp_path):
    """A step, a trial whose last variant fails, and another step."""
    scratch = Scratch(tmp_path)
    scratch.record("v1", [RIGHT] * 8)
    for (round, varied), answer in zip(VARIANTS.items(), (RIGHT, RIGHT, WRONG), strict=True):
        answers = [sample(answer, thinking="SECRET musing", seconds=int(round[1]))] * 8
        scratch.record(round, answers, trial="v2", varied=varied, variants=VARIANTS, **varied)
    scratch.record("v5", [RIGHT] * 8)
    return scratch


def with_charts(path):
    """A page, followed by the text of each of its charts."""
    page = path.read_text("utf-8")
    drawings = re.findall(r"svg\+xml;base64,([^\"]+)", page)
    return page + "".join(base64.b64decode(each).decode() for each in drawings)


def test_the_page_ranks_the_latest_trial_and_sets_its_answers_side_by_side(tried):
    report = tried.open().compare_report()
    text = Read(report.verdict()).text
    assert "prompt 2 are too close to call; system prompt 3 is behind." in text
    assert "0.0 / 10 system prompt 3 v4 ▼ clearly behind 8 answers, no errors" in text
    assert "capital: Names Canberra. Met by 0 of 8 answers, against 8 of 8." in text
    assert "v4 is worse than v2." in text.partition("Details")[2]
    sides = (
        rf"prompt 1 \(v2\) .*{RIGHT} .*prompt 3 \(v4\) .*{WRONG} 0 / 8 Names Canberra. the answer"
    )
    assert re.search(sides, Read(report.answers()).text)
    assert "v2 Obey SECRET2.v4 Obey SECRET4." in Read(report.setups()).text
    assert report.place_frame()["verdict"].tolist()[1:] == ["unclear", "worse"]


def test_the_rounds_keep_the_order_in_which_they_were_given(tried):
    report = tried.open().compare_report("v4,v2")
    assert report.ranking.sentence == "v2 is better than v4."
    assert report.cost_frame().groupby("round", observed=True)["seconds"].max().tolist() == [4, 2]
    with pytest.raises(InputError, match="each once"):
        tried.open().compare_report(["v2", "v2"])


def test_one_round_is_not_enough_to_compare(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.record("v1", [RIGHT])
    with pytest.raises(InputError, match="no previous round"):
        scratch.open().compare_report()


def test_the_trends_line_joins_only_the_steps(tried):
    (points,) = tried.open().trends().score_frames().values()
    ax = charts.trend(points, Figure().add_subplot())
    joined = [list(line.get_xdata()) for line in ax.lines if len(set(line.get_xdata())) > 1]
    assert joined == [[0, 4]]
    assert "v4 (a variant, worse): 0.0 out of 10" in ax.get_label()
    assert "No round as a whole was clearly" in tried.open().trends().summary().html


def test_a_variant_is_compared_with_the_first_round_of_its_trial(tried):
    ws = tried.open()
    baselines = [ws.round_report(round).against for round in ws.round_names()]
    assert baselines == [None, "v1", "v2", "v2", "v2"]
    shutil.rmtree(tried.root / "rounds/capital/v1")
    assert [ws.round_report(round).against for round in ws.round_names()] == [None, *["v2"] * 3]


def test_a_chart_takes_any_name_as_text(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.record("v1", [RIGHT])
    scratch.record("v2", [WRONG], note=r"$\frac{$ " + "\x1b" + HOSTILE)
    places = scratch.open().compare_report().place_frame()
    ax = charts.intervals(places, "label", Figure().add_subplot())
    ax.figure.savefig(tmp_path / "chart.png")
    assert re.match(r"v2: \$\\frac{\$\s\\x1b<script>", ax.get_yticklabels()[1].get_text())


def test_a_private_trial_leaks_nothing_into_any_page_or_chart(tried):
    paths = tried.open().report("v3", private=True)
    assert [path.stem for path in paths] == ["v3", "compare-v2", "trends", "index"]
    assert not [path for path in paths if "SECRET" in with_charts(path)]
    assert ">system prompt 3</text>" in with_charts(paths[1])
    assert 'href="./compare-v2.html"' in paths[-1].read_text("utf-8")


def test_a_run_that_varies_prints_the_ranking_and_writes_the_page(tmp_path, monkeypatch, command):
    Scratch(tmp_path).card()
    monkeypatch.chdir(tmp_path)
    with MockServer(says(RIGHT)) as server:
        varied = "--vary", "temperature=0", "--vary", "temperature=1"
        done = command("run", "--base-url", server.url, "--samples", "2", *varied)
    assert done.code == 0
    assert "1. temperature 0 (v1): 10.0 / 10, the baseline\n2. temperature 1 (v2)" in done.out
    assert f"Report: {Path('reports/compare-v1.html')}" in done.out
    assert ">temperature 1</text>" in with_charts(Path("reports/compare-v1.html"))
