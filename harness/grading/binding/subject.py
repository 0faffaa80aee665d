"""What a card is about, as far as reading its lines needs it: its words and its tools."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.grading.binding.phrasebook import Span, phrase, stem, tool_words, words_of
from harness.records.cards.card import Card
from harness.records.transcripts.sample import Sample

_ASKS_FOR_TODAY = re.compile(
    r"\W*(?:what|which)(?:'s| is)? (?:the |today's )?(?:current )?(?:day|date)(?: of the week)?"
    r"(?: is it| is)?(?: today| now| right now)?\W*",
    re.I,
)
_NO_TOOLS = re.compile(r"\W*(?:none|no tools?)(?: (?:needed|required))?\W*", re.I)
# "the weather tool", for a tool with that word in its name.
_DESCRIBED_TOOL = re.compile(r"\b(?P<word>[a-z]{4,}) (?:tool|api|function)\b", re.I)
# A tool that the line does not name, as in "Called it twice".
_UNNAMED_TOOL = re.compile(
    r"\b(?:(?:call(?:s|ed)?|us(?:es?|ed)|tr(?:y|ies|ied)) (?:it|the tool)|(?:re)?tried)\b", re.I
)


@dataclass(frozen=True)
class Mention:
    """Words in a line that stand for any one of some tools."""

    span: Span
    names: tuple[str, ...]


@dataclass(frozen=True)
class Subject:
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
    def topic(self) -> frozenset[str]:
        names = " ".join(self.tools).replace("_", " ")
        text = " ".join([self.card.title, self.asked, self.known, names])
        return frozenset(map(stem, words_of(text)))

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

    @cached_property
    def conditions(self) -> frozenset[str]:
        """Which of the phrasebook's conditions on a card this one meets."""
        expects = self.card.facts.get("tools expected", "")
        needs_none = bool(_NO_TOOLS.fullmatch(expects)) or self.card.tools == ()
        met = {
            "date card": bool(_ASKS_FOR_TODAY.fullmatch(self.asked)),
            "JSON card": "json" in f"{self.asked} {self.card.system}".lower(),
            "tool card": bool(self.expected_tools) and not expects.lower().startswith("no"),
            "card without tools": needs_none,
        }
        return frozenset(name for name, holds in met.items() if holds)

    def mentions(self, clause: str, above: Sequence[str]) -> list[Mention]:
        """The tools that a clause speaks of, in order. `above` are those of the tier above."""
        found = [
            Mention(name.span(), (tool,))
            for tool in self.tools
            for name in re.finditer(rf"(?<![\w.]){re.escape(tool)}(?!\w)", clause)
        ]
        in_words = [
            Mention(words.span(), self._named(named))
            for said, named in tool_words()
            for words in phrase(said).finditer(clause)
        ]
        for words in _DESCRIBED_TOOL.finditer(clause):
            in_words.append(Mention(words.span(), self._named(words["word"])))
        for mention in in_words:
            if mention.names and not any(other.span[0] == mention.span[0] for other in found):
                found.append(mention)
        meant = tuple(above or self.expected_tools)
        if not found and len(meant) == 1:
            found = [Mention(words.span(), meant) for words in _UNNAMED_TOOL.finditer(clause)]
        return sorted(found, key=lambda mention: mention.span)

    def _named(self, pattern: str) -> tuple[str, ...]:
        """The tools with such a name. Those that the card expects shut out the others."""

        def among(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(name for name in names if re.search(pattern, name, re.I))

        return among(self.expected_tools) or among(self.tools)
