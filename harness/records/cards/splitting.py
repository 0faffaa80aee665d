"""Cutting a card into its sections. Pasted text has no marks, so a known name is a heading."""

import re
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.labels import OTHER_SCORING_NAME, CardRow, Label, Role, read_rows
from harness.records.cards.message_end import Habits, Reading, read_in_message
from harness.records.cards.rubric_rows import heading_text, is_group_heading, read_item
from harness.records.cards.section import SENT, Section

# What a git host shows around a file, such as "4.2 KiB Raw Blame History".
_PAGE_FURNITURE = re.compile(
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
_NOTHING = re.compile(r"\W*(?:none|n/a|no)?\W*", re.I)
# A table of facts may only say which system prompt is meant: "the model's own", "default".
_DESCRIBES_SYSTEM_PROMPT = re.compile(
    r"\W*(?:(?:the (?!user)|(?:none|default|standard|usual|same|as|see|unchanged|whatever|any)\b)"
    r"|(?:\S+ )?\S+$)",  # One or two words are a name for it.
    re.I,
)


def split_card(text: str, path: Path | None) -> list[Section]:
    """A card's sections in order. The first holds the title, and has no heading."""
    rows = _with_scoring_named(read_rows(text, path))
    headings = [row.label for row in rows if row.label and row.label.sure and not row.label.value]
    habits = Habits(rows, headings)
    sections = [Section("fact")]
    for row in rows:
        current = sections[-1]
        if _is_page_furniture(row, current):
            row = CardRow(row.number, "")
        role = None if row.fenced else _role_opened(sections, row, habits, path)
        if role == current.role == "prompt" and not current.body:  # Turn 1, right under Prompt
            sections.pop()
        if role == "fact":
            sections.append(Section(role))
        elif role and row.label:
            sections.append(Section(role, row.label))
        sections[-1].rows.append(row)
    return sections


def _is_page_furniture(row: CardRow, section: Section) -> bool:
    if row.fenced or not _PAGE_FURNITURE.fullmatch(row.text):
        return False
    # In a message, "Raw" or "4 KiB" may be a row of its own. A page's bar of buttons is longer.
    return section.role not in SENT or len(row.text.split()) >= _FEWEST_BUTTONS


def _with_scoring_named(rows: list[CardRow]) -> list[CardRow]:
    """On a card with no Scoring heading, the first such as "Marking scheme" stands for one."""
    if any(row.label and row.label.role == "scoring" and not row.label.value for row in rows):
        return rows
    for index, row in enumerate(rows):
        name = heading_text(row.text)
        if row.label and OTHER_SCORING_NAME.fullmatch(name):
            label = replace(row.label, name=name, role="scoring", sure=True, value="")
            return [*rows[:index], replace(row, label=label), *rows[index + 1 :]]
    return rows


def _role_opened(
    sections: list[Section], row: CardRow, habits: Habits, path: Path | None
) -> Role | None:
    """The role of the section that a row opens. None if it belongs to the one above."""
    current = sections[-1]
    if current.role in SENT:
        return _after_message(sections, row, habits, path)
    if not row.label:
        return None
    if current.role == "scoring":
        return _after_rubric(current, row, row.label, habits)
    if row.label.value:
        return _opened_by_pair(sections, row.label, habits)
    if current.role == "fact":
        return None if row.label.role == "fact" else row.label.role
    return _after_prose(sections, row, row.label, habits, path)


def _after_message(
    sections: list[Section], row: CardRow, habits: Habits, path: Path | None
) -> Role | None:
    message, label = sections[-1], row.label
    reading = read_in_message(message, row, habits)
    if reading is Reading.TEXT:
        return None
    if reading is Reading.DOUBT:
        name = "system prompt" if message.role == "system" else message.role
        raise InputError(
            f"cannot tell whether {row.text.strip()[:40]!r} is part of the {name}, which the "
            f"model is sent. If it is, put the whole {name} in a code fence under its heading; "
            "if not, move it under a '## Notes' or '## Ground truth' heading.",
            path,
            row.number,
        )
    if not label:
        return "fact"
    if not label.value:
        return "notes" if label.role in (None, "fact") else label.role
    return label.role if _gives_message(label) else "fact"


def _after_rubric(rubric: Section, row: CardRow, label: Label, habits: Habits) -> Role | None:
    if label.role == "scoring" and not label.value:
        return "scoring"
    if is_group_heading(row.text) or label.level > rubric.heading.level > 0:
        return None
    words = heading_text(row.text)
    is_bare_name = words.lower().removesuffix(":") == label.name
    if _ENDS_RUBRIC.fullmatch(words) or (label.role in SENT and is_bare_name):
        return label.role
    # A plain Scoring heading has no level to compare with, so what follows has to decide.
    if not rubric.heading.level and _stands_over_item(row, habits):
        return None
    return "notes" if label.level else None


def _stands_over_item(heading: CardRow, habits: Habits) -> bool:
    below = habits.rest_from(heading)[1:]
    return bool(below) and read_item(below[0].text, "points") is not None


def _opened_by_pair(sections: list[Section], label: Label, habits: Habits) -> Role | None:
    """Among facts and notes, `Key: value` opens a message only where it can be nothing else."""
    prompt = _prompt_heading(sections)
    if label.role == "prompt":
        among_facts = sections[-1].role == "fact"
        is_only_one = not prompt and not any(_is_prompt(row, label) for row in habits.rows)
        return "prompt" if among_facts and is_only_one else None
    if sections[-1].role != "fact":
        return "notes" if 0 < label.level <= sections[-1].heading.level else None
    return label.role if _gives_message(label) else None


def _gives_message(pair: Label) -> bool:
    """Whether the value of `Follow-up: text` or the like is text for the model."""
    if not pair.sure or _NOTHING.fullmatch(pair.value):
        return False
    if pair.role == "system":
        return not _DESCRIBES_SYSTEM_PROMPT.match(pair.value)
    return pair.role in SENT


def _is_prompt(row: CardRow, rival: Label) -> bool:
    """Whether a row has a better claim than `rival`, a pair, to give the prompt."""
    label = row.label
    if not label or label is rival or label.role != "prompt":
        return False
    return not label.value or (label.sure and not rival.sure)


def _after_prose(
    sections: list[Section], row: CardRow, label: Label, habits: Habits, path: Path | None
) -> Role | None:
    """What a heading opens below the ground truth or notes."""
    prose = sections[-1]
    own = prose.heading
    is_inner = own.level > 0 and (label.level == 0 or label.level > own.level)
    if label.role in SENT and is_inner:
        return _message_under_prose(sections, row, label, habits, path)
    if label.role == "scoring":
        is_mention = is_inner and not label.level and not re.search(r"[\d`]", label.name)
        return None if is_mention and habits.has_another(label) else "scoring"
    if is_inner and prose.role != "notes":
        return None
    if label.role in (None, "fact"):
        return "notes" if label.level else None
    if label.role == "truth" and not label.sure and not _ENDS_RUBRIC.fullmatch(label.name):
        return "truth" if label.level else None  # "Answer:" inside the ground truth is its text.
    return label.role


def _message_under_prose(
    sections: list[Section], row: CardRow, label: Label, habits: Habits, path: Path | None
) -> Role | None:
    """A Follow-up that stands inside the ground truth may give that turn's answer, not a turn."""
    prompt = _prompt_heading(sections)
    if label.role == "prompt":
        return None if prompt or (not label.sure and habits.has_another(label)) else "prompt"
    if sections[-1].role == "notes" and not prompt:  # as under "## Setup"
        return label.role
    if prompt and label.style == prompt.style:
        return label.role
    if label.level or not label.sure:
        return label.role if sections[-1].role == "notes" and label.role != "follow-up" else None
    problem = f"cannot tell whether {row.text.strip()!r} starts a message for the model."
    mend = "If it does, make it a '##' heading; if not, reword it."
    raise InputError(f"{problem} {mend}", path, row.number)


def _prompt_heading(sections: list[Section]) -> Label | None:
    return next((section.heading for section in sections if section.role == "prompt"), None)
