"""The parts of a card that look meant for the model, and will not reach it."""

import re
from collections.abc import Iterator, Sequence

from harness.records.cards.attachments import file_named, images_in, is_on_the_web
from harness.records.cards.labels import Row
from harness.records.cards.rubric_rows import BULLET
from harness.records.cards.section import Section, says_nothing
from harness.records.cards.tools import CardTool, is_condition

# Names under which a `Key: value` row gives the model something.
_GIVEN = (
    r"attach\w*(?: \w+)?|uploads?|files?|documents?|images?|pictures?|screenshots?"
    r"|(?:test )?cases|data ?set|mcp(?: \w+)?"
)
# As headings, these do too.
_HEADING = re.compile(
    rf"(?:\w+ )?(?:{_GIVEN}|context|inputs?|instructions?|prompts?|questions|paraphrases|variables"
    r"|passages?|article|knowledge(?: base)?|source (?:text|material)|conversation|messages?"
    r"|persona|tools?(?: (?:results?|definitions?))?|functions|follow[ -]?ups"
    r"|few[ -]shot(?: examples)?)|(?:user|assistant|turn|data|examples|vars)(?: \d+)?"
)
_WHAT_IS_SENT = "Prompt, Follow-up, System prompt, Tools, Attachments or Cases"


def unsent_parts(sections: Sequence[Section], tools: Sequence[CardTool]) -> Iterator[str]:
    """A sentence on each, with its file and line."""
    for section in sections:
        for row, fix in _strays(section, tools):
            yield str(row.error(f"{row.text.strip()[:60]!r} will not reach the model; {fix}."))


def _strays(section: Section, tools: Sequence[CardTool]) -> Iterator[tuple[Row, str]]:
    rows = [row for row in section.rows if not row.fenced and not says_nothing(row.text)]
    below = [row for row in rows if row is not section.heading]
    items = [row for row in below if BULLET.match(row.text)]
    if section.role in ("prompt", "follow-up", "system"):
        for image in images_in(section, 1):
            if section.role == "system" or is_on_the_web(image):
                row = next(row for row in section.rows if row.number == image.line)
                yield row, "save the image in the card's folder, and show it in a prompt"
    elif section.role == "tools":
        described = " ".join(tool.description for tool in tools if tool.is_canned)
        for row in items:
            is_read = is_condition(row) or any(tool.number == row.number for tool in tools)
            if not is_read and " ".join(row.text.split()) not in described:
                yield row, "list a tool by its name alone, and name MCP servers in harness.toml"
    elif section.role == "attachments":
        for row in items if any(map(file_named, below)) else items or below[:1]:
            if not file_named(row):
                yield row, "list each file by its path, like '- atlas.md'"
    elif section.role not in ("cases", "scoring"):
        for row in rows:
            if _looks_meant_for_model(row, section):
                yield row, f"put it under a heading {_WHAT_IS_SENT}, or else under Notes"


def _looks_meant_for_model(row: Row, section: Section) -> bool:
    if row.value:
        is_given = re.fullmatch(_GIVEN, row.name) and not says_nothing(row.value)
        return section.role == "fact" and bool(is_given)
    # What stands inside the ground truth or the notes is plainly for the reader.
    if section.role == "fact":
        is_heading = row.level != 1 and row.style != "tight"  # The title may be any words.
    else:
        is_heading = row is section.heading and not row.role
    name = re.sub(r" ?\(.*\)$", "", row.name)
    return is_heading and bool(_HEADING.fullmatch(name))
