"""The lines by which a person marks the sections of a transcript, in any of several styles."""

import re
from collections.abc import Iterator
from functools import cache

from harness.records.transcripts.verbatim import Verbatim

Marker = re.Match[str]

# What each kind of section may be called. The first that fits is taken.
_NAMES = {
    "THINKING": r"(?:(?:assistant|model)[ (:-]{1,3})?(?:thinking|reasoning|think|thoughts?)\)?",
    "CALL": r"(?:assistant[ (:-]{1,3})?(?:tool|function)[ _-]?(?:calls?|use|request)\)?|call"
    r"|(?<=\[)call(?:ed|ing)(?= \w+[({])",
    "FAILURE": r"(?:tool|function)[ _-]?(?:error|failure|failed)|error",
    "RESULT": r"(?:tool|function)[ _-]?(?:result|response|output|return)s?|tool|result",
    "USER": r"user|human|(?-i:PROMPT|QUESTION|FOLLOW[ -]?UP)",
    "ASSISTANT": r"assistant|(?:final )?(?:answer|response|reply)|model|content|(?-i:AI|OUTPUT)",
    "SYSTEM": r"system(?:[ _]prompt| message)?",
    "END": r"end(?! (?:of )?(?:think|reason|tool))|sample|(?:run|attempt)(?= #?\d)",
}
# Everyday words, which name a question and a reply only in a file that has no plainer marker.
_LOOSE_NAMES = {"USER": r"(?:me|you|q)(?=\**:)", "ASSISTANT": r"(?:a|bot)(?=\**:)"}
# Names that an answer may use as its own labels or headings, as in "Result: 42".
_EVERYDAY_NAME = re.compile(r"(?i)error|result|(?:final )?(?:answer|response)|model|content|output")
_TOOL_NAME = re.compile(r"\w[_(]|\{")  # as in search_web, clock() or {"name": ...}
# An ISO time, with or without brackets: [2026-09-12 02:30:11 UTC]
STAMP = r"\[?\d{4}-\d\d-\d\d[T ][\d:.+-]++[ ]?(?:Z|UTC)?\]?"

# Each style is what comes before a section's name, and what must come after it.
_WORD_END = r"(?![^\W\d])"
_ICON = r"(?:[^\x00-\u2000\w]{1,3} ?)?"
_BULLET = r"(?:[>*-] (?=\**(?:tool|function)[ _-]))?"  # Only a tool's note may stand in a list.
_BARS = (r"={3,}+[ \t\xa0]*+", _WORD_END)  # === USER
# --- USER, [user] but no link, or (tool call: ...)
_DASHES = (r"(?:-{3,}+[ \t]*+|\[(?![^\]\n]*\]\()|\((?=tool[ _-]?\w+:))", _WORD_END)
_HEADINGS = (rf"#{{1,4}} {_ICON}", r"(?=:?[ \t]*+$|:? [(\[\d`]|:? \w+_\w|: \w+$)")  # ### USER
_LABELS = (  # **User:**, User (2026-09-12 02:30): or Tool call search_web:
    rf"{_BULLET}{_ICON}\**+",
    r"(?=\**+(?::| [(\[]\d| \d+\**:| \(\w+\)\**:| `?\w+_\w+`?\**:))",
)
_OTHER_BARS = (r"(?:==|>>>|\*\*\*) ", _WORD_END)  # == User, or >>> USER
_CAPITALS = (r"(?=(?-i:[A-Z]{4}))", r"(?=[ \t]*+$| \w+_\w+$| \d{4}-)")  # USER, alone on its line
_BOLD_LINES = (rf"{_ICON}\*\*", r"(?=\*\*[ \t]*+$)")  # **User**
_ANY_CAPITALS = "(?-i:[A-Z]{3,})"  # After bars, even an unknown name is a marker.

# Signs that the sections under a barred marker are marked in a lighter style.
_HAS_DASHES = re.compile(
    r"(?im)^[ \t]*+(?:-{3,}+[ \t]*+|\[)(?:think|reasoning|tool[ _-]?(?:call|result)|tool[:\]]"
    r"|call(?:ed|ing) \w+[({])|^\(tool[ _-]?call:"
)
_HAS_CALL_LABEL = re.compile(  # "Tool call: search_web", or "Tool call:" over JSON
    r"(?im)^[^\w\n]{0,8}(?:tool|function)[ _-]?calls?\b[^\n:]{0,60}:[\s*`]*+(?:\{|\w+[ ]?[({`\n])"
)
_HAS_THINKING_LABEL = re.compile(r"(?im)^[ \t*]*+thinking\b[^\n:]{0,60}:")
_HAS_ANSWER_LABEL = re.compile(r"(?im)^[ \t*]*+(?:final )?(?:answer|response)\b[^\n:]{0,60}:")


def find_markers(text: str) -> list[Marker]:
    """The markers in a text. One style is used, because an answer may hold the others."""
    barred = list(_pattern(_BARS).finditer(text))
    if _first_question(barred):
        return _without_lookalikes(_with_lighter_markers(barred, text), text)
    usual = [list(_pattern(style).finditer(text)) for style in (_HEADINGS, _LABELS, _DASHES)]
    main = _earliest(usual) or _earliest(_in_rarer_styles(text))
    if not main:
        return next(filter(None, [barred, *usual]), [])
    return _without_lookalikes(_with_lighter_markers(main, text), text)


def _in_rarer_styles(text: str) -> list[list[Marker]]:
    """The markers of each rarer style that shows a reply too, which a stray note does not."""
    patterns = [_pattern(style) for style in (_BOLD_LINES, _OTHER_BARS, _CAPITALS)]
    patterns.append(_pattern(_LABELS, loose=True))
    styles = [list(pattern.finditer(text)) for pattern in patterns]
    return [markers for markers in styles if any(m.lastgroup == "ASSISTANT" for m in markers)]


def _earliest(styles: list[list[Marker]]) -> list[Marker]:
    """The markers of the style whose question comes first, or none if no style has one."""
    by_start = {found.start(): each for each in styles if (found := _first_question(each))}
    return by_start[min(by_start)] if by_start else []


def is_barred(marker: Marker) -> bool:
    """Whether a marker is in the style of `=== USER`."""
    return marker["style"].startswith("=")


def name_of(marker: Marker) -> str:
    """The section's name as it is written."""
    return marker[marker.lastgroup or 0]


@cache
def _pattern(style: tuple[str, str], loose: bool = False) -> re.Pattern[str]:
    before, after = style
    known = dict(_NAMES)
    if loose:
        known |= {kind: f"{_NAMES[kind]}|{name}" for kind, name in _LOOSE_NAMES.items()}
    names = [f"(?P<{kind}>{name})" for kind, name in known.items()]
    if style == _BARS:
        names.append(f"(?P<OTHER>{_ANY_CAPITALS})")
    line = rf"^[ \t]*+(?P<style>{before})(?P<time>{STAMP} *+)?(?:{'|'.join(names)}){after}[^\n]*+"
    return re.compile(line, re.IGNORECASE | re.MULTILINE)


def _first_question(markers: list[Marker]) -> Marker | None:
    return next((marker for marker in markers if marker.lastgroup == "USER"), None)


def _with_lighter_markers(main: list[Marker], text: str) -> list[Marker]:
    """Add the `--- thinking` or `Tool call:` lines that some people use within a reply."""
    if _HAS_DASHES.search(text):
        lighter = list(_pattern(_DASHES).finditer(text))
        if "[/THINK]" in text:  # Then [THINK] is Mistral's own mark, which is read with the reply.
            lighter = [marker for marker in lighter if not marker[0].lstrip().startswith("[THINK]")]
    elif _has_labels(main, text):
        labels = _pattern(_LABELS).finditer(text)
        lighter = [label for label in labels if label.lastgroup not in ("USER", "SYSTEM", "END")]
    else:
        return main
    by_start = {marker.start(): marker for marker in lighter + main}
    return [by_start[start] for start in sorted(by_start)]


def _has_labels(main: list[Marker], text: str) -> bool:
    """Labels count only for a kind of section that the main style never marks in this file."""
    kinds = {marker.lastgroup for marker in main}
    if "CALL" not in kinds and _HAS_CALL_LABEL.search(text):
        return True
    # Outside the barred style, an answer's own "Thinking:" and "Answer:" are likelier.
    if "THINKING" in kinds or not is_barred(main[0]):
        return False
    return bool(_HAS_THINKING_LABEL.search(text) and _HAS_ANSWER_LABEL.search(text))


def _without_lookalikes(markers: list[Marker], text: str) -> list[Marker]:
    """Leave out the lines of a question or an answer that only look like markers."""
    question = _first_question(markers)
    assert question
    kept: list[Marker] = []
    for marker in _outside_code(markers, question, text):
        if marker.start() <= question.start() or not _is_text(marker, kept[-1]):
            kept.append(marker)
    return kept


def _outside_code(markers: list[Marker], question: Marker, text: str) -> Iterator[Marker]:
    code = Verbatim(text, question.start())
    for marker in markers:
        is_sure = marker.start() <= question.start() or is_barred(marker)
        if is_sure or marker.end("style") not in code:
            yield marker


def _is_text(marker: Marker, previous: Marker) -> bool:
    """Whether a heading or a label belongs to the reply that `previous` opened."""
    name = name_of(marker)
    if name in ("Error", "error"):  # Results and answers often begin so.
        return previous.lastgroup != "CALL"
    if previous.lastgroup != "ASSISTANT" or marker["style"].startswith(("=", "--", "[", "(")):
        return False
    # Under "### ASSISTANT", a heading like "### Reasoning" is the answer's own.
    if marker["style"].startswith("#") and name_of(previous).isupper() and not name.isupper():
        return True
    # "Model: qwen3" names the model, and a bare "Assistant:" only heads what is under it.
    reply = marker.string[previous.end("ASSISTANT") : marker.start()]
    if name_of(previous).lower() == "model" or not reply.strip("*:= \n"):
        return False
    if name.lower() in ("call", "tool"):
        return not _TOOL_NAME.search(marker[0])
    return bool(_EVERYDAY_NAME.fullmatch(name))
