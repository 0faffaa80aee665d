"""Rewriting a text while keeping the way back to the offsets of the original."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

Replacement = str | Callable[[re.Match[str]], str]


class Rewritten(NamedTuple):
    """A text. `origins` gives, for each offset in it and for its end, that in the original."""

    text: str
    origins: Sequence[int]

    @classmethod
    def of(cls, text: str) -> "Rewritten":
        return cls(text, range(len(text) + 1))

    def sub(self, pattern: re.Pattern[str], replacement: Replacement) -> "Rewritten":
        """As `re.sub`. All of a replacement comes from the start of what it replaces."""
        pieces: list[str] = []
        origins: list[int] = []
        done = 0
        for found in pattern.finditer(self.text):
            new = found.expand(replacement) if isinstance(replacement, str) else replacement(found)
            pieces += (self.text[done : found.start()], new)
            origins += self.origins[done : found.start()]
            origins += [self.origins[found.start()]] * len(new)
            done = found.end()
        if not pieces:
            return self
        return Rewritten("".join(pieces) + self.text[done:], [*origins, *self.origins[done:]])
