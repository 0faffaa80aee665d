"""Adding checks to card.md, and changing no other byte of it."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.records.cards.card import parse_card
from harness.records.cards.rubric import Tier, Wording, parse_wording
from harness.records.cards.rubric_rows import CELL
from harness.records.files import as_text

Checks = Mapping[str, Sequence[str | None]]
_Reader = Callable[[bytes], Wording]

_LINE_END = re.compile(r"(\r\r?\n|\r|\n)")  # The group keeps the ends when it splits.
_ID_ALONE = re.compile(r"`[\w-]+:(?= ?`)")  # a span that names a line and has no check yet
_PADDING = " \t\xa0\x1a"


def with_checks(data: bytes, path: Path, wording_id: str, checks: Checks) -> bytes:
    """The bytes of the card at `path`, with a code span added for each check.

    `checks` maps a line's id to one check for each of its tiers; None leaves a tier as it is.
    Each line keeps its id and its fingerprint, and so its marks. Where that cannot be, or a tier
    has a check already, this raises InputError. The checks themselves are not tried.
    """

    def read(data: bytes) -> Wording:
        return parse_card(as_text(data, path), path.parent.name, path).wording(wording_id)

    return _with_checks(data, read, checks)


def wording_with_checks(wording: Wording, checks: Checks) -> Wording:
    """A round's own copy of a wording, with spans added as `with_checks` adds them."""
    data = _with_checks(wording.text.encode(), lambda data: parse_wording(data.decode()), checks)
    return parse_wording(data.decode(), wording.path, wording.number)


def _with_checks(data: bytes, read: _Reader, checks: Checks) -> bytes:
    for line_id, own in checks.items():
        for index, check in enumerate(own):
            if check is not None:
                data = _with_check(data, read, line_id, index, check.strip())
    return data


def _with_check(data: bytes, read: _Reader, line_id: str, index: int, check: str) -> bytes:
    """Try each place where the span could go, and keep the one that reads back right."""
    wording = read(data)
    path, line = wording.path, wording.by_id.get(line_id)
    if line is None or index >= len(line.tiers):
        raise InputError(f"this wording has no line {line_id} with a tier {index + 1}.", path)
    tier = line.tiers[index]
    if tier.check:
        raise InputError(f"{line_id} has a check already; edit it there.", path, tier.number)
    tiers = (*line.tiers[:index], replace(tier, check=check), *line.tiers[index + 1 :])
    wanted = {**wording.by_id, line_id: replace(line, tiers=tiers)}
    for changed in _with_span_placed(data, tier, line_id, check):
        with suppress(InputError):
            if read(changed).by_id == wanted:
                return changed
    problem = f"a check here would change the points or the text of {line_id}"
    raise InputError(f"{problem}; write it as a plain line, like (2) Text.", path, tier.number)


def _with_span_placed(data: bytes, tier: Tier, line_id: str, check: str) -> Iterator[bytes]:
    # These give back every byte. Plain "utf-16" would write the machine's own byte order.
    encoding = "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else json.detect_encoding(data)
    errors = "surrogateescape"
    pieces = _LINE_END.split(data.decode(encoding, errors))
    at = 2 * (tier.last_number - 1)  # Rows and their ends take turns.
    for row in _rows_with_span(pieces[at], line_id, check):
        yield "".join([*pieces[:at], row, *pieces[at + 1 :]]).encode(encoding, errors)


def _rows_with_span(row: str, line_id: str, check: str) -> Iterator[str]:
    if named := _ID_ALONE.search(row):
        yield f"{row[: named.end()]} {check}{row[named.end() :]}"
    ticks = "``" if "`" in check else "`"
    span = f" {ticks}{line_id}: {check}{ticks}"
    # In a table the span goes in the last cell of text, where a bar needs a backslash.
    cells = [cell for cell in CELL.finditer(row) if cell[0].strip(_PADDING)]
    ends = [cell.start() + len(cell[0].rstrip(_PADDING)) for cell in reversed(cells)]
    spellings = [span.replace("|", r"\|"), span] if len(cells) > 1 else [span]
    for end in ends:
        for spelling in spellings:
            yield row[:end] + spelling + row[end:]
