"""The part of a sample that a check's `where` and `turn` select."""

from harness.checks.finding import Undecided
from harness.records.transcripts.sample import Sample, Turn


def chosen_turns(sample: Sample, turn: int | None) -> tuple[Turn, ...]:
    """The turn that a check's `turn` names, or all of them."""
    if not turn:
        return sample.turns
    if turn > len(sample.turns):
        raise Undecided(f"the sample has no turn {turn}")
    return (sample.turns[turn - 1],)


def chosen_text(sample: Sample, where: str, turn: int | None) -> tuple[str, str]:
    """The text that a check's `where` and `turn` name, and what to call it."""
    turns = chosen_turns(sample, turn)
    parts = []
    if where != "answer":
        parts += [each.thinking for each in turns]
    if where != "thinking":
        parts.append(turns[-1].answer)
    name = "the thinking or answer" if where == "both" else f"the {where}"
    return "\n".join(parts), f"{name} in turn {turn}" if turn else name
