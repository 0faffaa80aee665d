"""Pieces of HTML for notebooks and reports. Every value is escaped here, at the source."""

import difflib
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from harness.analysis.comparison_text import evidence
from harness.analysis.rubric_text import demand
from harness.console import printable
from harness.records.number_format import counted, figure, percent, scale, share

TEMPLATES = Path(__file__).with_name("templates")
CSS = re.sub(r"\s*\n\s*", "\n", (TEMPLATES / "pieces.css").read_text("utf-8"))
STYLE = f"<style>{CSS}</style>"

_FOLDERS = re.compile(
    r"""(?<![^\s"'`(=])(?:~?/|[A-Za-z]:\\)(?>(?:[^\s"'`/\\]+[/\\]+)+)(?=[^\s/\\])"""
)


@dataclass(frozen=True)
class Section:
    """What one notebook cell shows. `about` gives a report its title and its row in the index."""

    html: str
    about: dict[str, Any] = field(default_factory=dict)

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        # Each output carries the style, since a notebook has no other place for it.
        page = f'{STYLE}<div class="rb tex2jax_ignore mathjax_ignore">{self.html}</div>'
        return page, {"roundbook": self.about} if self.about else {}

    def __repr__(self) -> str:
        return str(self.about.get("summary", "<a report's section, in HTML>"))


def piece(name: str, /, *arguments: Any, **named: Any) -> str:
    """Call a template's macro: `round.verdict` is the macro `verdict` in round.html."""
    template, macro = name.split(".")
    module = _environment().get_template(f"{template}.html").module
    return str(getattr(module, macro)(*arguments, **named))


def without_folders(message: str) -> str:
    """A message with each absolute path cut down to the file's name."""
    return _FOLDERS.sub("", message)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rstrip() + "…"


def _changed_words(before: str, after: str) -> tuple[Markup, Markup]:
    """Both texts, with the words that differ marked and long stretches of the rest cut."""
    old, new = (re.findall(r"\s+|\S+", printable(text)) for text in (before, after))
    sides: tuple[list[str], list[str]] = [], []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        for side, tag, words in zip(sides, ("del", "ins"), (old[a:b], new[c:d]), strict=True):
            if kind == "equal":
                side += words if len(words) < 60 else [*words[:24], "[…] ", *words[-23:]]
            elif words:
                side.append(Markup(f"<{tag}>{escape(clipped(''.join(words), 2000))}</{tag}>"))
    return Markup().join(sides[0]), Markup().join(sides[1])


def _anchor(*names: str) -> str:
    """An id made of the names, which needs no escaping in an address and which no others make."""
    return ".".join(re.sub(r"[^A-Za-z0-9-]", _by_number, name) for name in names)


def _by_number(character: re.Match[str]) -> str:
    return f"_{ord(character[0]):x}_"


def _coded(sentence: str) -> Markup:
    """A sentence with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(printable(sentence)))))


def _percent(part: float, whole: float) -> str:
    return percent(part / whole)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        anchor=_anchor, counted=counted, share=share, percent=_percent, changed_words=_changed_words
    )
    environment.filters.update(
        figure=figure,
        evidence=evidence,
        scale=scale,
        points=lambda points: f"{points:g}".replace("-", "−"),
        clipped=clipped,
        without_folders=without_folders,
        coded=_coded,
        demand=demand,
    )
    return environment
