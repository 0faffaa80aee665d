"""A prompt card, and how it is read from card.md."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.attachments import Attachment, images_in, is_on_the_web, listed_files
from harness.records.cards.cases import Table, columns_used, key_of
from harness.records.cards.expected_tools import named_tools, needed_tools
from harness.records.cards.labels import Role
from harness.records.cards.placeholders import Case, column, filled
from harness.records.cards.rubric import Wording, parse_wording
from harness.records.cards.section import Section, says_nothing
from harness.records.cards.splitting import split_card
from harness.records.cards.title import prompt_in_title, read_facts, title_row, title_text
from harness.records.cards.tools import CardTool, read_tools
from harness.records.cards.unsent import unsent_parts
from harness.records.fences import closes_fence, fence_opened_by
from harness.records.files import read_text

MAX_CARD_BYTES = 2**20
MAX_ROWS = 10_000
MAX_TABLE_ROWS = 20_000  # besides those; more cases go in a file

_MESSAGES: tuple[tuple[int, Role], ...] = ((1, "prompt"), (2, "follow-up"))  # with the first turn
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
    attachments: tuple[Attachment, ...] = ()
    table: Table | None = field(default=None, repr=False)  # its Cases section
    case: Case | None = None  # the values that `for_case` has filled in
    unsent: tuple[str, ...] = field(default=(), compare=False)  # parts that the model will not get

    @property
    def cases(self) -> dict[str, Case]:
        """Each case by its key, as the table now has them. A bad table raises InputError."""
        return self.table.read().values if self.table else {}

    def case_key(self, case: Case | None) -> str:
        """The same for two cases that this card asks and grades alike, and "" for no case."""
        return key_of(case, self.table.used if self.table else ()) if case else ""

    def on_columns(self, headers: Iterable[Iterable[str]]) -> "Card":
        """The card, with its cases told apart only by the columns that all the headers have."""
        if not self.table:
            return self
        shared = set(self.table.used).intersection(*(map(column, names) for names in headers))
        if not 0 < len(shared) < len(self.table.used):
            return self
        used = {name: row for name, row in self.table.used.items() if name in shared}
        return replace(self, table=replace(self.table, used=used))

    def for_case(self, case: Case | None) -> "Card":
        """The card as one case is asked. Its wordings are filled in when a sample is graded."""
        if not case:
            return self
        return replace(
            self,
            title=filled(self.title, case),
            prompts=tuple(filled(prompt, case) for prompt in self.prompts),
            facts=filled(self.facts, case),
            system=filled(self.system, case),
            tools=self.tools and tuple(tool.for_case(case) for tool in self.tools),
            truth=filled(self.truth, case),
            attachments=tuple(Attachment(**filled(vars(each), case)) for each in self.attachments),
            table=None,
            case=case,
        )

    def each_case(self) -> Iterator["Card"]:
        """The card filled in for each of its cases, or as it is if it has none."""
        return map(self.for_case, self.cases.values() or [None])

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
    if text.count("\n") - min(text.count("\n|"), MAX_TABLE_ROWS) > MAX_ROWS:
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
    own_tools = _tools(tools) if tools else None
    unsent = list(unsent_parts(sections, own_tools or ()))
    table = _table(sections, unsent)
    return Card(
        name=name,
        title=(title_text(title) if title else "") or name,
        prompts=(first, *map(_message, _with_role(sections, "follow-up"))),
        wordings=_wordings(_with_role(sections, "scoring"), path),
        facts=facts,
        system=_system_prompt(system) if system else None,
        tools=own_tools,
        prompt_inferred=prompt is None,
        path=path,
        truth=_truth(sections, facts),
        attachments=_attachments(sections),
        table=table,
        unsent=tuple(unsent),
    )


def _table(sections: list[Section], unsent: list[str]) -> Table | None:
    """The card's cases. If it uses none of their values, that is added to `unsent`."""
    found = [each for each in _with_role(sections, "cases") if not says_nothing(each.body)]
    used = columns_used(each for each in sections if each.role not in ("cases", "notes"))
    if not found:
        return None
    if not used:
        problem = "these cases will not reach the model; use a column in the prompt, like {{name}}."
        unsent.append(str(found[0].heading.error(problem)))
        return None
    if len(found) > 1:
        raise found[1].heading.error("a second Cases section; join the two.")
    return Table(found[0], used, tuple(columns_used(_with_role(sections, "system"))))


def _attachments(sections: list[Section]) -> tuple[Attachment, ...]:
    files = [file for each in _with_role(sections, "attachments") for file in listed_files(each)]
    for first_turn, role in _MESSAGES:
        for turn, message in enumerate(_with_role(sections, role), first_turn):
            files += [image for image in images_in(message, turn) if not is_on_the_web(image)]
    return tuple(files)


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
