"""What a page shows for each output of a notebook. A page runs no script and fetches nothing."""

import json
import math
import re
from typing import Any

_IMAGES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")
_NEEDS_MORE = re.compile(
    r"""<(?:script|iframe|embed|object|video|audio|canvas)\b
      | <img\b[^>]*\ssrc=(?!["']?data:)""",
    re.I | re.X,
)
_SMALLEST_TEXT = 11  # pixels
_DRAWING_WIDTH = re.compile(r'<svg [^>]*?width="([\d.]+)pt"')  # as matplotlib writes them
_FONT_SIZE = re.compile(r"font(?:-size)?: [\w ]*?([\d.]+)px")


def drop_warnings(notebook: Any) -> None:
    """For a bundled notebook, whose warnings are the problems that its page lists anyway."""
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]


def prepare(output: Any) -> str:
    """Leave the output with one form that a page can show, if it has one.

    Returns:
        What could not be shown, in a few words, or nothing.
    """
    if output.output_type == "stream":
        if output.name == "stderr":  # Python's warnings name local paths and lines of code.
            return "text written to stderr"
        output["data"] = {"text/plain": output.text}
    elif output.output_type == "error":
        output["data"] = {"text/plain": f"{output.ename}: {output.evalue}"}
    data = output.data
    is_live = any(_NEEDS_MORE.search(data.get(kind, "")) for kind in ("text/html", "text/markdown"))
    forms = [*_IMAGES, "text/html", "text/markdown"]
    if not is_live:  # An image is then only a stand-in for the HTML.
        forms = ["text/html", "text/markdown", *_IMAGES]
    if form := next((form for form in forms if data.get(form)), None):
        output["form"] = form
        output["least_width"] = _least_width(data.get("image/svg+xml", ""))
        is_partial = is_live and form not in _IMAGES
        return "HTML that needs a script or another file" if is_partial else ""
    output["form"] = "text/plain"
    if "application/json" in data:
        data["text/plain"] = json.dumps(data["application/json"], indent=2, ensure_ascii=False)
    elif "text/latex" in data:
        data["text/plain"] = data["text/latex"]
    else:
        return ", ".join(kind for kind in data if kind != "text/plain")
    return ""


def _least_width(drawing: str) -> int:
    """The pixels that a chart needs for its text to be read. On a narrower screen it scrolls."""
    width, sizes = _DRAWING_WIDTH.search(drawing), _FONT_SIZE.findall(drawing)
    if not width or not sizes:
        return 0
    return math.ceil(float(width[1]) * _SMALLEST_TEXT / min(map(float, sizes)))
