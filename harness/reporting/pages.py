"""An executed notebook as one HTML file, through nbconvert, and the index of those files."""

import html
import json
import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from harness.records.files import write_text
from harness.records.store import natural
from harness.reporting.html import CSS, STYLE, TEMPLATES, piece
from harness.reporting.outputs import prepare

_RECORD = re.compile(r'<meta name="roundbook" content="([^"]*)"')
_ROUND = re.compile(r"v\d+")
_ID = re.compile(r' id="([^"]+)"')
_LINK = re.compile(r'<a href="#(?P<target>[\w.-]+)">(?P<words>.*?)</a>')
_KEYS = ("HARNESS_API_KEY", "HARNESS_JUDGE_API_KEY")


def write_report(
    notebook: Any, source: Path, path: Path, record: Mapping[str, object]
) -> list[str]:
    """Write the page, and return the kinds of output that it cannot show.

    The page keeps `record`, with what its first section says about itself.
    """
    unshown = []
    about: dict[str, Any] = {}
    notebook.cells = [
        cell for cell in notebook.cells if "hide" not in cell.metadata.get("tags", ())
    ]
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        about = about or output.get("metadata", {}).get("text/html", {}).get("roundbook", {})
        output["unshown"] = prepare(output)
        unshown.append(output.unshown)
        if "text/html" in output.get("data", {}):
            output.data["text/html"] = output.data["text/html"].removeprefix(STYLE)
    body, _ = _exporter().from_notebook_node(notebook, {"metadata": {"path": str(source.parent)}})
    body = _without_dead_links(body)
    if len(headings := re.findall(r'<h2 id="([^"]+)">([^<]+)', body)) > 1:
        # On a phone the contents stand in the page, so they come after its opening.
        body = body.replace("<h2 id=", f"{piece('page.contents', headings)}<h2 id=", 1)
    _write(path, body, {"title": path.stem, "summary": "", **about, **record})
    return list(dict.fromkeys(filter(None, unshown)))


def _without_dead_links(body: str) -> str:
    """A link to a section that this notebook does not show is left as plain words."""
    ids = set(_ID.findall(body))
    return _LINK.sub(lambda link: link[0] if link["target"] in ids else link["words"], body)


def write_index(folder: Path, stored: Collection[str]) -> Path:
    """List the folder's reports by what each says about itself, but none of a deleted round."""
    found = {}
    for path in sorted(folder.glob("*.html"), key=lambda path: natural(path.stem), reverse=True):
        record = record_of(path)
        subjects = [path.stem] if _ROUND.fullmatch(path.stem) else record.get("compares", ())
        if record and path.stem != "index" and all(round in stored for round in subjects):
            found[path.stem] = record
    rounds = {name: found.pop(name) for name in list(found) if _ROUND.fullmatch(name)}
    comparisons = {name: found.pop(name) for name in list(found) if "compares" in found[name]}
    # Where the latest round is a variant, its trial has the answer.
    last = next(iter(rounds), "")
    trials = [about for about in comparisons.values() if last in about["compares"][1:]]
    trials = [about for about in trials if about["compares"][0] == rounds[last].get("against")]
    latest = trials[0] if trials else rounds.get(last)
    body = piece("page.index", latest, rounds, found.pop("trends", None), comparisons, found)
    _write(folder / "index.html", body, {"title": "Reports"})
    return folder / "index.html"


def record_of(path: Path) -> dict[str, Any]:
    """What a report keeps in its head. Empty for a file that is missing, cut short or not ours."""
    try:
        text = path.read_text("utf-8")
        found = _RECORD.search(text, 0, text.index("</head>"))
        whole = text.rstrip().endswith("</html>")
        return dict(json.loads(html.unescape(found[1]))) if found and whole else {}
    except (OSError, ValueError, TypeError):
        return {}


def _write(path: Path, body: str, record: dict[str, Any]) -> None:
    css = CSS + (TEMPLATES / "page.css").read_text("utf-8")
    page = piece("page.page", record["title"], json.dumps(record), css, body)
    keys = [key.strip() for name, key in os.environ.items() if name.startswith(_KEYS)]
    for key in sorted(keys, key=len, reverse=True):  # One key may be the start of another.
        if len(key) >= 12:  # Local servers take placeholders such as "ollama", which are words.
            page = page.replace(key, "[key]")
    write_text(path, page)


@cache
def _exporter() -> Any:
    from nbconvert.exporters.html import HTMLExporter

    return HTMLExporter(  # type: ignore[no-untyped-call]
        template_name="base",
        raw_template=(TEMPLATES / "notebook.html.j2").read_text("utf-8"),
        exclude_input=True,
        anchor_link_text="",
        embed_images=True,
    )
