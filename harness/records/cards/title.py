"""A card's title, its table of facts, and the prompt that a title may hold."""

import re

from harness.records.cards.labels import Row, is_underline

# A key, then a bar, a tab, a colon or a gap, then its value: "| Domain | physics |".
_FACT = re.compile(
    r"[|*\s-]*+(?P<key>[^\W\d][\w /&-]{1,30}?)[* ]{0,40}?(?:[|\t:]|  )[|*\s]*+(?P<value>\S.*)"
)
# Bold words. The stars of 2**10 and of **kwargs are not marks.
_BOLD = re.compile(r"(?<!\w)\*\*(?P<words>[^*\s](?:[^*]*[^*\s])?)\*\*(?!\w)")
_HEADING_MARKS = re.compile(r"^#+ ?| #+$")
_UNDERSCORED = re.compile(r"(?P<marks>__?)(?P<words>.*)(?P=marks)")
_CLOSING_ASIDE = re.compile(r"\s\([^()]*\)$")
_IN_QUOTES = re.compile(r'["“](?P<words>[^"“”]*)["”]')


def title_row(rows: list[Row], name: str) -> Row | None:
    """The row that opens with the card's id, else the first heading, else the first row."""
    filled = [row for row in rows if row.text.strip()]
    opens_with_id = re.compile(rf"(?:{re.escape(name)}|[a-z]{{1,3}}\d+\w?) ?[-–—:] ", re.I)
    with_id = [row for row in filled if opens_with_id.match(title_text(row))]
    headings = [row for row in filled if row.text.lstrip().startswith("#")]
    return next(iter(with_id + headings + filled), None)


def title_text(row: Row) -> str:
    """A title without its marks. It may be the prompt, so nothing else is taken from it."""
    text = _HEADING_MARKS.sub("", " ".join(row.text.split()))
    text = _BOLD.sub(r"\g<words>", text)
    underscored = _UNDERSCORED.fullmatch(text)
    return underscored["words"] if underscored else text


def read_facts(rows: list[Row]) -> dict[str, str]:
    """The `Key: value` rows among these, by their keys in lower case."""
    found = (_FACT.fullmatch(row.text) for row in rows)
    return {fact["key"].strip().lower(): fact["value"].strip("| \t") for fact in found if fact}


def prompt_in_title(title: Row, head: list[Row], name: str) -> str:
    """A title without its id, its closing parenthesis and any quotation marks around it."""
    text = _CLOSING_ASIDE.sub("", title_text(title))
    text = re.sub(rf"(?i)^(?:{re.escape(name)}|[a-z]{{0,3}}\d+\w?) ?[-–—:.] ", "", text)
    if quoted := _IN_QUOTES.fullmatch(text):
        text = quoted["words"]
    if text.lower() == name.lower():
        return ""
    below = [row for row in head if row.number > title.number and row.text.strip()]
    if below and _carries_on(text, below[0]):
        raise below[0].error(
            "the title is this card's prompt, and seems to go on here; "
            "put the whole prompt under a '## Prompt' heading."
        )
    return text


def _carries_on(prompt: str, row: Row) -> bool:
    """Whether the row under a title is the rest of it, or the text that it asks about."""
    if row.role or is_underline(row.text) or row.text.startswith("|"):
        return False
    if row.fenced or prompt.endswith(":"):
        return True
    is_unfinished = not prompt.endswith((".", "?", "!"))
    return is_unfinished and not row.after_blank and not _FACT.fullmatch(row.text)
