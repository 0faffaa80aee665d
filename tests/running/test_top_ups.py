"""Samples that are added to a round after its scores could be seen."""

import pytest
from bench import Bench
from mock_server import MockServer, error, says


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def added(bench):
    return sorted(sample.id[:4] for sample in bench.samples() if sample.chosen and not sample.error)


def test_samples_beyond_the_first_count_are_marked_and_retries_within_it_are_not(bench):
    with MockServer(says("Hello.")) as server:
        server.replies = [says("Hello."), error(400), says("Hello.")]
        bench.run(server, samples=2)
        assert added(bench) == []
        bench.run(server, samples=4, round="v1")
        assert added(bench) == ["s003", "s004"]


def test_a_top_up_that_is_finished_later_is_still_marked(bench):
    with MockServer(says("Hello.")) as server:
        bench.run(server, samples=1)
        server.replies = [error(400), says("Hello.")]
        bench.run(server, samples=3, round="v1")
        assert added(bench) == ["s003"]
        bench.run(server, samples=None, round="v1")
        assert added(bench) == ["s002", "s003"]
