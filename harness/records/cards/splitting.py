"""Cutting a card into its sections. Pasted text has no marks, so a known name is a heading."""

import re
from dataclasses import replace
from pathlib import Path

from harness.records.cards.cases import is_table_row
from harness.records.cards.labels import OTHER_SCORING_NAME, Role, Row, read_rows
from harness.records.cards.message_end import Layout, heads_a_rubric, place_in_message
from harness.records.cards.rubric_rows import heading_text, is_group_heading, read_item
from harness.records.cards.section import LISTS, SENT, Section, says_nothing

# What a git host shows around a file, such as "4.2 KiB Raw Blame History".
_PAGE_BUTTONS = re.compile(
    r"(?=.*(?:Raw|Blame|Permalink|Unescape|KiB))"
    r"(?:[\d.]++ (?:lines|[KM]?i?B)|Raw|Permalink|Blame|History|Unescape|Escape|Markdown|[\s|·])+"
)
_FEWEST_BUTTONS = 3
# The names that end a rubric. Others, such as "Correct answer", may head a group of its lines.
_ENDS_RUBRIC = re.compile(
    r"(?:ground truth|traps?|tools|grading|notes?|history|background|references?|purpose|setup"
    r"|rationale|(?:expected|ideal|reference|model) (?:answer|behaviou?r|response|output)"
    r"|why this [\w ]{1,20}|what (?:it|this) [\w ]{1,20}):?",
    re.I,
)
# A table of facts may only say which system prompt is meant: "the model's own", "default".
_DESCRIBES_SYSTEM_PROMPT = re.compile(
    r"\W*(?:(?:the (?!user)|(?:none|default|standard|usual|same|as|see|unchanged|whatever|any)\b)"
    r"|(?:\S+ )?\S+$)",  # One or two words are a name for it.
    re.I,
)


def split_card(text: str, path: Path | None) -> list[Section]:
    """A card's sections in order. The first holds the title, and has no heading."""
    rows = _with_scoring_named(read_rows(text, path))
    layout = Layout(rows, [row for row in rows if row.sure and not row.value])
    sections = [Section("fact")]
    for row in rows:
        current = sections[-1]
        if _is_page_buttons(row, current):
            row = Row(path, row.number, "")
        role = None if row.fenced else _role_opened(sections, row, layout)
        if role == current.role == "prompt" and not current.body:  # Turn 1, right under Prompt
            sections.pop()
        if role:
            sections.append(Section(role))
        sections[-1].rows.append(row)
    return sections


def _is_page_buttons(row: Row, section: Section) -> bool:
    if row.fenced or section.role in LISTS or not _PAGE_BUTTONS.fullmatch(row.text):
        return False
    # In a message, "Raw" or "4 KiB" may be a row of its own. A page's bar of buttons is longer.
    return section.role not in SENT or len(row.text.split()) >= _FEWEST_BUTTONS


def _with_scoring_named(rows: list[Row]) -> list[Row]:
    """On a card with no Scoring heading, the first such as "Marking scheme" stands for one."""
    if not any(row.role == "scoring" and not row.value for row in rows):
        for index, row in enumerate(rows):
            name = heading_text(row.text)
            if row.name and OTHER_SCORING_NAME.fullmatch(name):
                rows[index] = replace(row, name=name, role="scoring", sure=True, value="")
                break
    return rows


def _role_opened(sections: list[Section], row: Row, layout: Layout) -> Role | None:
    """The role of the section that a row opens. None if it belongs to the one above."""
    current = sections[-1]
    if current.role in SENT:
        return _after_message(current, row, layout)
    if not row.name or (current.role == "cases" and is_table_row(row) and not row.level):
        return None
    if current.role == "scoring":
        return _after_rubric(current.heading, row, layout)
    prompt = next((section.heading for section in sections if section.role == "prompt"), None)
    if current.role == "fact":
        return _after_facts(row, prompt, layout)
    return _after_prose(current, row, prompt, layout)


def _after_message(message: Section, row: Row, layout: Layout) -> Role | None:
    place = place_in_message(message, row, layout)
    if place == "text":
        return None
    if place == "unclear":
        name = "system prompt" if message.role == "system" else message.role
        raise row.error(
            f"cannot tell whether {row.text.strip()[:40]!r} is part of the {name}, which the "
            f"model is sent. If it is, put the whole {name} in a code fence under its heading; "
            "if not, move it under a '## Notes' or '## Ground truth' heading."
        )
    if row.name and not row.value:
        return "notes" if row.role in (None, "fact") else row.role
    return row.role if _gives_message(row) else "fact"


def _after_rubric(heading: Row, row: Row, layout: Layout) -> Role | None:
    if row.role == "scoring" and not row.value:
        return "scoring"
    if row.level > heading.level > 0:
        return None
    if row.role in LISTS and not row.value and not _stands_over_item(row, layout):
        return row.role
    if is_group_heading(row.text):
        return None
    words = heading_text(row.text)
    is_bare_name = words.lower().removesuffix(":") == row.name
    if _ENDS_RUBRIC.fullmatch(words) or (row.role in SENT and is_bare_name):
        return row.role
    # A plain Scoring heading has no level to compare with, so what follows has to decide.
    if not heading.level and _stands_over_item(row, layout):
        return None
    return "notes" if row.level else None


def _stands_over_item(heading: Row, layout: Layout) -> bool:
    return any(read_item(below.text, "points") for below in layout.rest_from(heading)[1:2])


def _after_facts(row: Row, prompt: Row | None, layout: Layout) -> Role | None:
    """Among facts, `Key: value` opens a message only where it can be nothing else."""
    if not row.value:
        return None if row.role == "fact" else row.role
    if row.role != "prompt":
        return row.role if _gives_message(row) else None
    # A heading has a better claim than a pair to give the prompt, and "Prompt" than "Question".
    rivals = (other for other in layout.rows if other.role == "prompt")
    is_outdone = prompt or any(not other.value or (other.sure and not row.sure) for other in rivals)
    return None if is_outdone else "prompt"


def _gives_message(pair: Row) -> bool:
    """Whether the value of `Follow-up: text` or the like is text for the model."""
    if not pair.sure or says_nothing(pair.value):
        return False
    if pair.role == "system":
        return not _DESCRIBES_SYSTEM_PROMPT.match(pair.value)
    return pair.role in SENT


def _after_prose(prose: Section, row: Row, prompt: Row | None, layout: Layout) -> Role | None:
    """What a heading or a pair opens below the ground truth or notes."""
    level = prose.heading.level
    if row.value:
        return "notes" if 0 < row.level <= level and row.role != "prompt" else None
    is_inner = level and not 0 < row.level <= level
    if row.role in SENT and is_inner:
        return _message_under_prose(prose, row, prompt, layout)
    if row.role == "scoring":
        is_mention = is_inner and not row.level and not heads_a_rubric(row)
        return None if is_mention and layout.has_another(row) else "scoring"
    if is_inner and (
        prose.role != "notes" or (row.role in LISTS and prose.heading.name != "setup")
    ):
        return None
    if row.role in (None, "fact"):
        return "notes" if row.level else None
    if row.role == "truth" and not row.sure and not _ENDS_RUBRIC.fullmatch(row.name):
        return "truth" if row.level else None  # "Answer:" inside the ground truth is its text.
    return row.role


def _message_under_prose(
    prose: Section, row: Row, prompt: Row | None, layout: Layout
) -> Role | None:
    """A Follow-up that stands inside the ground truth may give that turn's answer, not a turn."""
    if row.role == "prompt":
        return None if prompt or (not row.sure and layout.has_another(row)) else "prompt"
    is_set_up = prose.role == "notes" and not prompt  # as under "## Setup"
    if is_set_up or (prompt and row.style == prompt.style):
        return row.role
    if row.level or not row.sure:
        return row.role if prose.role == "notes" and row.role != "follow-up" else None
    raise row.error(
        f"cannot tell whether {row.text.strip()!r} starts a message for the model. "
        "If it does, make it a '##' heading; if not, reword it."
    )
