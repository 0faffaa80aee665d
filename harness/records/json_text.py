"""JSON as it stands in our own files: on one line, and readable."""

import json
import re
from typing import Any

# For a character class: controls, Unicode's line breaks, lone surrogates and the byte-order mark.
UNPRINTABLE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff"
_UNSAFE = re.compile(f"[{UNPRINTABLE}]")


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def quoted(value: Any) -> str:
    """JSON on one line that stays readable in any script."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda char: f"\\u{ord(char[0]):04x}", text)


def unquoted(text: str) -> str:
    """The text that a JSON string holds. Anything else is given back as it is."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text
