"""What settling came to, and where it stands on the way, in words."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from html import escape
from typing import Any

from harness.analysis import comparison_text
from harness.analysis.comparison import Comparison
from harness.console import printable
from harness.records.number_format import counted, share, shift
from harness.stats.change import Verdict
from harness.stats.scores import means
from harness.stats.verdicts import Suite

_A_HINT = 3  # This much evidence of a card's change is worth a word.


class Stop(StrEnum):
    """Why no more samples were asked."""

    VERDICT = "verdict"
    BUDGET = "budget"
    OUT_OF_REACH = "out of reach"
    COPIES = "copies"  # as at temperature 0
    UNGRADED = "ungraded"
    SERVER = "server"


_ENDINGS = {
    Stop.VERDICT: "",
    Stop.BUDGET: "The budget is spent.",
    Stop.OUT_OF_REACH: "No verdict is within reach of more samples.",
    Stop.COPIES: "At temperature 0 repeats are copies, so more would teach nothing.",
    Stop.UNGRADED: "More samples would not help, as too little of them can be graded.",
    Stop.SERVER: "The server failed.",
}


@dataclass(frozen=True, repr=False)
class Settlement:
    """What `Workspace.settle` came to.

    Attributes:
        comparison: The two rounds just as `compare` now gives them.
        asked: The samples that this call asked, in both rounds, errors included.
        seconds: How long it took.
        stopped: Why it ended, as one of `Stop`.
        obstacles: Sentences on what could not be asked, and why.
    """

    comparison: Comparison
    asked: int
    seconds: float
    stopped: Stop
    obstacles: list[str]

    def __repr__(self) -> str:
        return f"<Settlement: {self.sentence} {self.cost}>"

    def _repr_html_(self) -> str:
        from harness.reporting.display import as_html

        remarks = [f"<p>{escape(printable(each))}</p>" for each in (*self.obstacles, self.cost)]
        return "".join([as_html(self.comparison), *remarks])

    @property
    def verdict(self) -> Verdict:
        return self.comparison.verdict

    @property
    def sentence(self) -> str:
        """The verdict in one sentence, with the card that carried it."""
        return self.comparison.sentence

    @property
    def cost(self) -> str:
        """What was asked, and why no more was."""
        ending = _ENDINGS[self.stopped]
        if not self.asked:
            return f"Nothing was asked. {ending or 'The stored samples were enough.'}"
        asked = counted(self.asked, "more sample")
        return f"Asked {asked} in {_clock(self.seconds)}. {ending}".strip()

    @property
    def advice(self) -> str:
        """The next step after an unclear verdict, which is to settle again only if that helps."""
        if self.verdict != "unclear" or self.stopped is Stop.COPIES:
            return ""
        if self.stopped is Stop.OUT_OF_REACH:
            return "To settle it, record both set-ups as new rounds."
        if self.stopped is Stop.UNGRADED:
            return (
                "To settle it, grade the open lines: set a judge with --judge-model, give them "
                "checks, or add samples with `harness run --samples` and mark them."
            )
        return self.comparison.advice

    @property
    def fails_gate(self) -> bool:
        return self.comparison.fails_gate

    def text(self) -> str:
        """All of it, as `harness settle` prints it."""
        ending = printable("\n".join([*self.obstacles, self.cost]))
        return f"{comparison_text.text(self.comparison, self.advice)}\n\n{ending}"

    def to_json(self) -> dict[str, Any]:
        """All of it, as `harness settle --json` prints it."""
        return self.comparison.to_json() | {
            "advice": self.advice,
            "asked": self.asked,
            "seconds": round(self.seconds, 1),
            "stopped": self.stopped.value,
            "obstacles": self.obstacles,
        }


def standing(evidence: Suite[str], asked: int, budget: int, seconds: float) -> str:
    """One line on the samples and the time so far, and on how near a verdict is."""
    spent = f"{share(asked, budget, 'sample')}, {_clock(seconds)}"
    return f"{spent}: {_progress(evidence)}."


def _progress(evidence: Suite[str]) -> str:
    named = comparison_text.named
    if not evidence.tested:
        return "no card has a score in both rounds yet"
    if moved := list(evidence.moved):
        return f"{named(moved)} {'have' if len(moved) > 1 else 'has'} clearly changed"
    if evidence.verdict != "unclear":
        return "the score has held" if evidence.verdict == "same" else "the score has changed"
    if leads := [name for name, card in evidence.tested.items() if card.for_change >= _A_HINT]:
        return f"{named(leads)} may have changed"
    if evidence.suspects and evidence.mean_is_within_margin:
        return f"the score has held; still checking {named(evidence.suspects)}"
    so_far = shift(*means(evidence.mean.pairs))
    return f"{so_far.before} → {so_far.after} so far, too early to tell"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
