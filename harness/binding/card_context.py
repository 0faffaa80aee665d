"""A card's question, facts and tools, which decide what its rubric lines mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.records.cards.card import Card
from harness.records.transcripts.sample import Sample

_ASKS_FOR_TODAY = re.compile(
    r"\W*(?:what|which)(?:'s| is)? (?:the |today's )?(?:current )?(?:day|date)(?: of the week)?"
    r"(?: is it| is)?(?: today| now| right now)?\W*",
    re.I,
)


@dataclass(frozen=True)
class CardContext:
    """A card, with the samples that are stored for it."""

    card: Card
    samples: Sequence[Sample] = ()

    @cached_property
    def asked(self) -> str:
        """All that the user says."""
        return "\n".join(self.card.prompts).replace("’", "'")

    @cached_property
    def known(self) -> str:
        """The ground truth, and what the card's own tools return."""
        tools = self.card.tools or ()
        results = [tool.result or "" for tool in tools]
        results += [case.result for tool in tools for case in tool.cases]
        return "\n".join([self.card.truth, *results])

    @cached_property
    def expected_tools(self) -> tuple[str, ...]:
        """The tools that the card itself names."""
        return self.card.tools_expected or tuple(tool.name for tool in self.card.tools or ())

    @cached_property
    def tools(self) -> tuple[str, ...]:
        """Those, and the ones that its stored samples were offered or called."""
        names = [*self.expected_tools, *(tool.name for tool in self.card.tools or ())]
        for sample in self.samples:
            names += [*(sample.tools or ()), *(call.name for call in sample.calls)]
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def asks_for_today(self) -> bool:
        return bool(_ASKS_FOR_TODAY.fullmatch(self.asked))

    @property
    def needs_a_tool(self) -> bool:
        """Not so where the card has "Tools expected: none, but `calculate` is fine"."""
        expected = self.card.facts.get("tools expected", "")
        return bool(self.expected_tools) and not expected.lower().startswith("no")
