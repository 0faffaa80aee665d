"""Numbers written in LaTeX, HTML or other scripts, respelled as one would type them."""

import re
import unicodedata

from harness.text.offsets import Replacement, Rewritten

_SIGNS = {
    "times": "×",
    "cdot": "×",
    "div": "÷",
    "approx": "≈",
    "pm": "±",
    "pi": "π",
    "sqrt": "√",
    "over": "⁄",
    "euro": "€",
    "pounds": "£",
    "quad": "  ",
    "qquad": "  ",
    "left": "",
    "right": "",
    "displaystyle": "",
}
_RAISED = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_TERM = r"[ ]* -? [ ]* \$? (?: \d[\d,.]* (?:[ ]\d{3})* | \.\d+ ) [ ]*"  # one side of a fraction


def _fraction(found: re.Match[str]) -> str:
    """A fraction with the slash "⁄", which never stands for "per", "out of" or a date."""
    terms = [re.sub(r"[{}$ ]", "", found[side]) for side in ("above", "below")]
    negative = terms[0].startswith("-") != terms[1].startswith("-")
    sign = "-" if negative else ""
    return _apart(found, f"{sign}{terms[0].lstrip('-')}⁄{terms[1].lstrip('-')}")


def _apart(found: re.Match[str], fraction: str) -> str:
    """Keep a fraction apart from a whole number before it, as in 2½."""
    before = found.string[found.start() - 1 : found.start()]
    return f" {fraction}" if before.isalnum() else fraction


def _command(found: re.Match[str]) -> str:
    return _SIGNS.get(found["name"], found[0])


_RULES: tuple[tuple[str, Replacement], ...] = (
    # Digits of another script: ４２, ٤٢
    (r"[^\D0-9]", lambda found: str(int(found[0]))),
    (r"(?<=\d) [．٫] (?=\d)", "."),
    (r"(?<=\d) ٬ (?=\d)", ","),
    (r"[−‒﹣－➖] | &minus;", "-"),
    # What takes no room: \! and the zero-width characters
    (r"\\! | [\u200b\u2060\ufeff]", ""),
    # Thin and fixed spaces
    (r"(?<!\\) \\[,;:\ ] | \\thinspace[ ]? | &nbsp; | &thinsp; | [\u2000-\u200a]", " "),
    (r"(?<=\d) ~ (?=\d{3}\b)", " "),
    # A mark that is guarded or escaped: 1{,}296, \%, \$
    (r"\{ (?P<mark>[,.-]) \}", r"\g<mark>"),
    (r"\\ (?P<mark>[-.%$\#])", r"\g<mark>"),
    (r"\^ \{? \\circ \}?", "°"),
    # A change of font, which leaves what it holds: \text{ km}, \mathbf{42}
    (r"\\ (?:text\w*|math\w+|mbox|bm|boldsymbol|num) \{ (?P<held>[^{}]*) \}", r"\g<held>"),
    (r"\\ (?P<name>[a-zA-Z]+)", _command),
    # \frac{3}{4}, \dfrac{-3}{4}, \frac34
    (
        rf"""\\ (?:[dtcs]|nice)? frac [ ]*
        (?P<above> \{{ {_TERM} \}} | \d ) [ ]* (?P<below> \{{ {_TERM} \}} | \d )""",
        _fraction,
    ),
    (r"[ ]+ ⁄ [ ]*", "⁄"),
    (r"[¼-¾⅐-⅞]", lambda found: _apart(found, unicodedata.normalize("NFKC", found[0]))),
    # A command that runs into a number: \le5
    (r"(?P<command>\\[a-zA-Z]+) (?=\d)", r"\g<command> "),
    # Powers: 10^{-3}, 10^(-3), 10<sup>-3</sup>, 10⁻³
    (r"(?: \^[ ]?[{(] | <sup> ) [ ]* (?P<power>[-+]?\d+) [ ]* (?: [})] | </sup> )", r"^\g<power>"),
    (r"(?<=(?<![\d.,])10) [⁻⁺]? [⁰¹²³⁴-⁹]+", lambda found: "^" + found[0].translate(_RAISED)),
)
_COMPILED = [(re.compile(source, re.VERBOSE), replacement) for source, replacement in _RULES]
_NOTATION = re.compile(r"[\\{^&<~]|[^\x00-\x7f]")  # Every rule needs one of these.


def respell(text: str) -> Rewritten:
    """The text with its numbers and signs as one would type them."""
    respelled = Rewritten.of(text)
    if _NOTATION.search(text):
        for pattern, replacement in _COMPILED:
            respelled = respelled.sub(pattern, replacement)
    return respelled
