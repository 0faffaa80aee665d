"""Web addresses and file names in a text, in a form that can be compared."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from harness.checks.sources.vocabulary import is_a

# A scheme or "www.", then anything up to a space or a closing mark. Brackets may stand in pairs.
_URL = r"(?:https?://|\bwww\.)(?:[^\s<>\"“”‘’`*|\\()\[\]，。、；）【】]|\([^\s()]{0,80}\))+"
# Dotted words with no scheme, and perhaps a path. The last word tells a domain from a file.
_DOTTED = r"(?<![\w@.-])(?:[\w-]{1,63}\.){1,6}(?P<ending>[a-z]{2,8})(?![\w@(-]|\.\w)"
_PATH = r"(?:/[^\s<>\"“”‘’`*|\\()\[\]]*)?"
_ADDRESS = re.compile(rf"(?P<url>(?i:{_URL}))|{_DOTTED}{_PATH}")
_FILE = re.compile(_DOTTED)
_PRODUCT = re.compile(r"[A-Z]\w+\.js")  # Node.js and its kin are no files.
_SCHEME = re.compile(r"^(?:https?://)?(?:www\.)?", re.IGNORECASE)
_TRACKING = re.compile(r"utm_\w+|ref|ref_src|source|src|fbclid|gclid|msclkid|mc_[ce]id|igshid|si")
_CLOSING_MARKS = ".,;:!?'_~…—"


class Address(NamedTuple):
    """An address, and where it stands. `page` is empty for a site's front page."""

    start: int
    end: int
    written: str
    host: str
    page: str
    is_url: bool  # as opposed to a bare domain

    @property
    def place(self) -> tuple[str, str]:
        """Equal for two ways of writing one address."""
        return self.host, self.page

    def leads_to(self, other: "Address") -> bool:
        """Whether this is the other's page, or the front page of its site."""
        if self.page:
            return self.place == other.place
        return f".{other.host}".endswith(f".{self.host}")

    def shares_site(self, other: "Address") -> bool:
        """Whether both are on one site, of which either may be a subdomain."""
        return f".{self.host}".endswith(f".{other.host}") or other.host.endswith(f".{self.host}")


def addresses(text: str) -> list[Address]:
    """The URLs and bare domains of a text, without scheme, www, fragment or tracking."""
    found = []
    for match in _ADDRESS.finditer(text):
        if not match["url"] and not is_a("addresses.domain_ending", match["ending"]):
            continue
        written = match[0].rstrip(_CLOSING_MARKS)
        location, _, query = _SCHEME.sub("", written).partition("#")[0].partition("?")
        host, _, path = location.partition("/")
        page = unquote(path).rstrip("/")
        pairs = parse_qsl(query, keep_blank_values=True)
        kept = sorted(f"{key}={value}" for key, value in pairs if not _TRACKING.fullmatch(key))
        if kept:
            page += "?" + "&".join(kept)
        end = match.start() + len(written)
        found.append(Address(match.start(), end, written, host.lower(), page, bool(match["url"])))
    return found


def file_spans(text: str) -> list[tuple[int, int]]:
    """Where the names of files stand in a text, without their folders."""
    return [
        found.span()
        for found in _FILE.finditer(text)
        if is_a("addresses.file_ending", found["ending"]) and not _PRODUCT.fullmatch(found[0])
    ]


def file_names(text: str) -> list[str]:
    """Those names, in lower case."""
    return [text[start:end].lower() for start, end in file_spans(text)]
