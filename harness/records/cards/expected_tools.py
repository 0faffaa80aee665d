"""The tools that a card's "Tools expected" row names."""

import re
from collections.abc import Iterator

_IDENTIFIER = r"[A-Za-z_]\w*(?:[.-]\w+)*"
# A name in a code span, or one that no English word looks like: with an underscore or brackets.
_TOOL_NAME = re.compile(
    rf"`(?P<quoted>{_IDENTIFIER})(?:\([^`]*\))?`"
    rf"|(?<![\w`./-])(?P<bare>[a-z]\w*(?:\.\w+)*_\w+|\w+(?=\(\)))(?![\w`])"
)
# A clause that is one word is a name too, as in "search, calculate".
_ONE_WORD = re.compile(r"\s*(?:(?:then|and) )?(?P<bare>[a-z]\w*)\.?\s*")
_NOT_NAMES = {"none", "no", "any", "either", "both", "yes", "optional", "optionally", "ideally"}
_CLAUSE_END = re.compile(r"[.;] |, (?!or )|(?= \(?(?:and|then) (?:optionally|perhaps|maybe))")
_NOT_NEEDED = re.compile(
    r"\b(?:optional(?:ly)?|acceptable|allowed|fine|ok|may|maybe|perhaps|if|fallback|substitute"
    r"|no|none|not|never|without)\b|n't\b",
    re.I,
)
# What comes after these is an argument or a site, not one more tool.
_DETAIL = re.compile(r" (?:on|with|for|returns?) (?:(?! and | then | or ).)*")


def named_tools(expected: str) -> tuple[str, ...]:
    """Every tool that the row names, needed or not."""
    names = [name for clause in _CLAUSE_END.split(expected) for name in _names_in(clause)]
    return tuple(dict.fromkeys(names))


def needed_tools(expected: str) -> Iterator[list[str]]:
    """For each need, the tools of which any one meets it. "`x` is acceptable" is no need."""
    for clause in _CLAUSE_END.split(expected):
        names = _names_in(clause)
        if not names or _NOT_NEEDED.search(clause):
            continue
        if " or " in clause:
            yield names
        else:
            yield from ([name] for name in names)


def _names_in(clause: str) -> list[str]:
    word = _ONE_WORD.fullmatch(clause)
    if word:
        return [] if word["bare"] in _NOT_NAMES else [word["bare"]]
    found = _TOOL_NAME.finditer(_DETAIL.sub("", clause))
    return [name["quoted"] or name["bare"] for name in found]
