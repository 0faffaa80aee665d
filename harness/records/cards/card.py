"""A prompt card, and how it is read from card.md."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.expected_tools import named_tools, needed_tools
from harness.records.cards.labels import Role
from harness.records.cards.rubric import Wording, parse_wording
from harness.records.cards.section import Section
from harness.records.cards.splitting import split_card
from harness.records.cards.title import prompt_in_title, read_facts, title_row, title_text
from harness.records.cards.tools import CardTool, read_tools
from harness.records.fences import closes_fence, fence_opened_by
from harness.records.files import read_text

MAX_CARD_BYTES = 2**20
MAX_ROWS = 10_000

_FACTS_FOR_THE_JUDGE = ("ground truth", "expected answer", "probes", "trap")


@dataclass(frozen=True)
class Card:
    """A prompt and its rubric. `system` and `tools` are None where it leaves them to the round."""

    name: str
    title: str
    prompts: tuple[str, ...]  # the prompt, then the follow-ups
    wordings: tuple[Wording, ...]  # oldest first
    facts: dict[str, str] = field(default_factory=dict)  # difficulty, domain and so on
    system: str | None = None
    tools: tuple[CardTool, ...] | None = None
    prompt_inferred: bool = False  # The prompt was taken from the title.
    path: Path | None = field(default=None, compare=False)
    truth: str = ""  # what a judge should know: the ground truth, the trap and so on

    @property
    def prompt(self) -> str:
        """The first message that the model is sent."""
        return self.prompts[0]

    @property
    def tools_expected(self) -> tuple[str, ...]:
        """The tools that the card's "Tools expected" row names, optional ones included."""
        return named_tools(self._expected)

    @property
    def _expected(self) -> str:
        return self.facts.get("tools expected") or self.facts.get("expected tools", "")

    def wording(self, name: str) -> Wording:
        """The wording whose id is `name`, in any letter case."""
        for wording in self.wordings:
            if wording.id.lower() == name.lower():
                return wording
        known = ", ".join(wording.id for wording in self.wordings)
        raise InputError(f"this card has no wording {name!r}; it has {known}.", self.path)

    def missing_tools_warning(self, round_tools: Collection[str]) -> str | None:
        """A warning if the card expects a tool that its model is not offered.

        `round_tools` names the tools of the round. A card's own Tools section replaces them.
        """
        offered = round_tools if self.tools is None else [tool.name for tool in self.tools]
        unmet = [
            " or ".join(names)
            for names in needed_tools(self._expected)
            if not any(name in offered for name in names)
        ]
        if not unmet:
            return None
        return (
            f"{self.name} expects {' and '.join(dict.fromkeys(unmet))}, which the model is not "
            f"offered (it has {', '.join(offered) or 'no tools'}); add what is missing to the "
            "round's tools, or under '## Tools' on the card."
        )


def read_card(path: Path) -> Card:
    """Read the card.md at `path`. Its folder gives the card its name."""
    return parse_card(read_text(path, MAX_CARD_BYTES), path.parent.name, path)


def parse_card(text: str, name: str, path: Path | None = None) -> Card:
    """Read the `text` of the card called `name`. Errors name `path`."""
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"this card is over the limit of {MAX_ROWS:,} lines; shorten it.", path)
    sections = split_card(_without_outer_fence(text), path)
    title = title_row(sections[0].rows, name)
    fact_rows = [row for section in _with_role(sections, "fact") for row in section.rows]
    facts = read_facts([row for row in fact_rows if row is not title])
    prompt = _only(sections, "prompt")
    system = _only(sections, "system")
    tools = _only(sections, "tools")
    if prompt:
        first = _message(prompt)
    else:
        first = prompt_in_title(title, sections[0].rows, name) if title else ""
    if not first:
        raise InputError("this card has no prompt; add a '## Prompt' section.", path, 1)
    return Card(
        name=name,
        title=(title_text(title) if title else "") or name,
        prompts=(first, *map(_message, _with_role(sections, "follow-up"))),
        wordings=_wordings(_with_role(sections, "scoring"), path),
        facts=facts,
        system=_system_prompt(system) if system else None,
        tools=_tools(tools) if tools else None,
        prompt_inferred=prompt is None,
        path=path,
        truth=_truth(sections, facts),
    )


def _without_outer_fence(text: str) -> str:
    """A card copied from a chat comes in a code fence. Every row keeps its number."""
    rows = text.rstrip().split("\n")
    first = next((index for index, row in enumerate(rows) if row.strip()), 0)
    fence = fence_opened_by(rows[first])
    if not fence or first == len(rows) - 1 or not closes_fence(rows[-1], fence):
        return text
    return "\n" * (first + 1) + "\n".join(rows[first + 1 : -1])


def _with_role(sections: list[Section], *roles: Role) -> list[Section]:
    return [section for section in sections if section.role in roles]


def _only(sections: list[Section], role: Role) -> Section | None:
    found = _with_role(sections, role)
    if len(found) > 1:
        problem = f"a second {role} section; keep one, and put later turns under Follow-up."
        raise found[1].heading.error(problem)
    return found[0] if found else None


def _message(section: Section) -> str:
    if not section.body:
        raise section.heading.error(
            "this section is empty; write the message in it, in a code fence if it has headings."
        )
    return section.body


def _says_none(section: Section) -> bool:
    return section.body.strip("*_(). ").lower() == "none"


def _system_prompt(section: Section) -> str:
    return "" if _says_none(section) else section.body


def _tools(section: Section) -> tuple[CardTool, ...] | None:
    return () if _says_none(section) else read_tools(section.rows[1:])


def _truth(sections: list[Section], facts: dict[str, str]) -> str:
    texts = [section.body for section in _with_role(sections, "truth", "trap")]
    for key, value in facts.items():
        if key in _FACTS_FOR_THE_JUDGE:
            texts.append(f"{key.capitalize()}: {value}")
    return "\n\n".join(texts)


def _wordings(sections: list[Section], path: Path | None) -> tuple[Wording, ...]:
    if not sections:
        raise InputError("this card has no rubric; add a '## Scoring' section.", path, 1)
    wordings: dict[str, Wording] = {}
    for section in sections:
        text = "\n".join(row.text.rstrip() for row in section.rows).rstrip()
        wording = parse_wording(text, path, section.heading.number)
        if wording.id.lower() in wordings:
            problem = f"two wordings have the id {wording.id}; end this heading with `new-id:`."
            raise section.heading.error(problem)
        wordings[wording.id.lower()] = wording
    return _oldest_first(wordings.values())


def _oldest_first(wordings: Collection[Wording]) -> tuple[Wording, ...]:
    """An undated wording is as old as the one above it."""
    dates, latest = {}, date.min
    for wording in wordings:
        latest = wording.since or latest
        dates[wording.id] = latest
    return tuple(sorted(wordings, key=lambda wording: dates[wording.id]))
