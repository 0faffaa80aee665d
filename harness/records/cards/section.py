"""One section of a card: its heading, if it has one, and the rows under it."""

import re
from dataclasses import dataclass, field

from harness.records.cards.labels import Role, Row, is_underline
from harness.records.fences import out_of_fence

SENT: tuple[Role, ...] = ("prompt", "follow-up", "system", "tools")  # what reaches the model
LISTS: tuple[Role, ...] = ("cases", "attachments")  # sections whose rows are data

_CLOSING_RULE = re.compile(r"\n\n(?:-{3,}|\*{3,}|_{3,})$")
_NOTHING = re.compile(r"\W*(?:none|n/a|no)?\W*", re.I)


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(text))


@dataclass
class Section:
    """`rows` starts with the heading's own. The title and the facts have the role "fact"."""

    role: Role
    rows: list[Row] = field(default_factory=list)

    @property
    def heading(self) -> Row:
        return self.rows[0]

    @property
    def written(self) -> str:
        """The text under the heading, or from its key on, as it stands."""
        texts = [row.text.rstrip() for row in self.rows[1:]]
        if self.heading.value:
            texts.insert(0, self.heading.value)
        elif texts and is_underline(texts[0]):
            del texts[0]
        return _CLOSING_RULE.sub("", "\n".join(texts).strip())

    @property
    def body(self) -> str:
        """The text under the heading, out of its fence or quotation."""
        text = self.written
        fenced = out_of_fence(text)
        if fenced is not None:
            return fenced
        if all(row.startswith(">") for row in text.split("\n")):
            return re.sub(r"(?m)^> ?", "", text)
        return text

    @property
    def is_enclosed(self) -> bool:
        """Whether a fence or a quotation holds all of its text, and so shows where that ends."""
        return self.body != self.written
