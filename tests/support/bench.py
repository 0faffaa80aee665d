"""A small workspace for tests that record rounds."""

from mock_server import MockServer

from harness.records.settings import Settings
from harness.records.store import Store
from harness.running.preflight import Request
from harness.running.runner import run_round

NEW_YORK = "America/New_York"
SCORING = "## Scoring (1 point)\n\n### Correctness (1)\n\n- (1) Is right.\n"
RUN_OPTIONS = ("round", "progress")
REQUEST_OPTIONS = ("at", "fail_tools", "note", "plugins")


class Bench:
    """A workspace with one card, `day`."""

    def __init__(self, root):
        self.root, self.said = root, []
        self.add("day")
        self.store = Store(root)

    def add(self, name, sections="", prompt="What day is it?"):
        path = self.root / "rounds" / name / "card.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# {name}\n\n## Prompt\n\n{prompt}\n\n{sections}\n{SCORING}", "utf-8")

    def run(self, server, *cards, **options):
        own = {key: options.pop(key) for key in RUN_OPTIONS if key in options}
        asked = {key: options.pop(key) for key in REQUEST_OPTIONS if key in options}
        defaults = {"base_url": server and server.url, "timezone": NEW_YORK, "samples": 1}
        settings = Settings(**({} if options.pop("bare", False) else defaults) | options)
        chosen = [self.store.card(name) for name in cards] or None
        return run_round(
            self.store, Request(chosen, **asked), settings, say=self.said.append, **own
        )

    def one(self, *replies, **options):
        """The sample that these replies make."""
        with MockServer(*replies, routes=options.pop("routes", None)) as self.server:
            outcome = self.run(self.server, "day", **options)
        [sample] = self.samples(outcome.round)
        return sample

    def samples(self, round="v1", card="day"):
        return self.store.transcript(card, round).samples

    def setup(self, round="v1", card="day"):
        return self.store.transcript(card, round).setup

    def text(self, round="v1"):
        return self.store.result_path("day", round).read_text("utf-8")

    def heard(self, words):
        return any(words in message for message in self.said)
