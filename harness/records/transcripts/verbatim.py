"""The stretches of a reply in which a mark is only text: code, and the strings of JSON."""

import re

from harness.records.fences import FENCE

_STRETCH = re.compile(
    rf"""
    # A fenced block. The next fence of its length must close it, and not open another.
      ^[ \t]* (?P<fence>{FENCE}) (?![`~]) [^`\n]* \n
      (?: (?![ \t]*(?P=fence)) [^\n]* \n )*
      [ \t]* (?P=fence) [`~]* [ \t]* $
    # Code within a line, between equal runs of backticks.
    | [ \t]* (?<!`) (?P<ticks>`{{1,3}}) (?!`) [^\n]{{1,2000}}? (?<!`) (?P=ticks) (?!`)
    # A string in a JSON object or array, or one that is the whole reply.
    | \s* " (?: [^"\\\n] | \\. )* " (?= \s* (?: [,:\]}}] | \Z ) )
    """,
    re.MULTILINE | re.VERBOSE,
)
# Where one may begin: at a fence, at a backtick, or at a quote where JSON would have a value.
_BEGINNING = re.compile(rf'^[ \t]*{FENCE}|`|(?:(?<=[\[{{:,])|\A)\s*"', re.MULTILINE)


class Verbatim:
    """Answers `position in verbatim` for the text from `start` on. Ask in rising order."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text[start:]
        self._start = start
        self._read_to = 0
        self._last = range(0)  # the latest stretch that was found

    def __contains__(self, position: int) -> bool:
        position -= self._start
        while beginning := _BEGINNING.search(self._text, self._read_to, position):
            stretch = _STRETCH.match(self._text, beginning.start())
            if stretch:
                self._last = range(*stretch.span())
            self._read_to = (stretch or beginning).end()
        self._read_to = max(self._read_to, position)
        return position in self._last
