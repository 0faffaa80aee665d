"""Finding the time zones that a text names: by name, abbreviation, offset or place."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple

from harness.checks.dates.calendar_names import calendar_words, locale
from harness.errors import InputError
from harness.records.times import zone
from harness.text.phrases import ENGLISH, in_every_language, languages, plain_words, shared_pattern
from harness.text.plain import fold
from harness.text.prose import Text

_LARGEST_OFFSET = 14  # hours
_LONGEST_NAME = 6  # words
_LONGEST_NAME_IN_CHARACTERS = 8
_SHORTEST_NAME = 3  # letters; "ET" and "UK" count only in capitals
_ZONES_PER_NAME = 3  # "Central Time" has dozens of members, and a few of them stand for all.
_RELATIVE_REACH = 16  # characters before a name in which "behind" is looked for
_NO_COUNTRY = "001"  # Babel's territory for a zone such as Etc/GMT+5

_OFFSET = re.compile(
    r"""
      \b(?:utc|gmt) [ ]? (?P<named> [-+] [ ]? \d\d? (?::?[0-5]\d)? ) (?!\d)       # utc+5:45
    | :\d\d (?:\.\d+)?                                                            # 10:00z
      (?: z\b | (?P<of_time> [-+][01]\d :? (?:00|30|45) ) (?![\d:]) )             # 10:00-04:00
    | [ (] (?P<bare> [-+][01]\d :? [034][05] ) \b                                 # (+0530)
    | \b(?P<iana>                                                                 # asia/tokyo
        (?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|us|etc)
        (?:/[a-z_-]{2,30}){1,2}
      )
    """,
    re.ASCII | re.VERBOSE,
)
# An offset, with its spaces and colon taken out.
_OFFSET_PARTS = re.compile(r"(?P<sign>[-+])(?P<hours>\d\d?)(?P<minutes>\d\d)?")
_WORD = re.compile(r"[a-z]+")
_AFTER_PLACE = shared_pattern(r" *(?:{zones.after_place}|:)")
_RELATIVE = shared_pattern(r"{zones.relative} {zones.after_relative}?$")
# In raw text: "in", then one or two words with capitals that end the clause.
_ANY_CITY = shared_pattern(
    r"(?<=\w|\*) {zones.in_city} (?P<name>[A-Z][a-zà-ÿ]{2,}(?: [A-Z][a-z]+)?)(?= ?[.,!(]|$)"
)


class Place(NamedTuple):
    """A mention of a time zone.

    Attributes:
        start: Its first offset.
        end: The offset after it.
        zones: Each zone that it can mean, as an IANA name or in hours east of UTC. With none,
            it means the user's own.
        unknown: Whether it is a place whose zone is not known, and is taken to be the user's.
    """

    start: int
    end: int
    zones: tuple[str | float, ...] = ()
    unknown: bool = False

    def clocks(self) -> list[tzinfo]:
        """Those of its zones that exist."""
        return [clock for clock in map(_clock, self.zones) if clock]


@lru_cache(maxsize=512)
def _clock(name: str | float) -> tzinfo | None:
    try:
        return zone(name) if isinstance(name, str) else timezone(timedelta(hours=name))
    except InputError:
        return None


def find_places(text: Text) -> list[Place]:
    """The zones that a text names, in order. "Five hours behind UTC" names none."""
    gazetteer = _gazetteer(tuple(dict.fromkeys((*text.languages, ENGLISH))))
    found = [
        *_offsets(text),
        *_names_in_characters(text, gazetteer),
        *_names_in_letters(text, gazetteer),
        *(Place(*match.span()) for match in text.find_all("zones.own")),
        *_unknown_cities(text),
    ]
    # Of those that overlap, the first wins; then one with a zone; then the longest.
    found.sort(key=lambda place: (place.start, not place.zones, -place.end))
    places: list[Place] = []
    done = 0
    for place in found:
        if place.start < done:
            continue
        done = place.end
        before = max(place.start - _RELATIVE_REACH, 0)
        if not _RELATIVE.search(text.folded, before, place.start):
            places.append(place)
    return places


def _offsets(text: Text) -> Iterator[Place]:
    for match in _OFFSET.finditer(text.folded):
        if match["iana"]:
            yield Place(*match.span(), (text.raw[match.start() : match.end()],))
            continue
        hours = _hours_east(match["named"] or match["of_time"] or match["bare"] or "")
        if abs(hours) <= _LARGEST_OFFSET:
            yield Place(*match.span(), (hours,))


def _hours_east(offset: str) -> float:
    """The hours in an offset such as "+5:45". A time that ends in Z has no offset, and is 0."""
    parts = _OFFSET_PARTS.fullmatch(offset.replace(" ", "").replace(":", ""))
    if not parts:
        return 0.0
    hours = int(parts["hours"]) + int(parts["minutes"] or 0) / 60
    return -hours if parts["sign"] == "-" else hours


def _unknown_cities(text: Text) -> Iterator[Place]:
    for match in _ANY_CITY.finditer(text.raw):
        name = fold(match["name"])
        if name in calendar_words(text.languages) or name in plain_words("zones.not_places"):
            continue
        yield Place(*match.span("name"), unknown=True)


class _Gazetteer(NamedTuple):
    """The zones for each folded name of a zone, a city or a country."""

    zones: dict[str, tuple[str, ...]]
    first_words: frozenset[str]


@cache
def _gazetteer(codes: tuple[str, ...]) -> _Gazetteer:
    zones: dict[str, tuple[str, ...]] = {}
    for name, members in _place_names(codes):
        key = fold(name)
        if key.isascii():
            key = " ".join(_WORD.findall(key))
        if members and len(key) > 1 and key not in plain_words("zones.not_places"):
            zones.setdefault(key, tuple(members))
    return _Gazetteer(zones, frozenset(name.split()[0] for name in zones))


def _place_names(codes: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Each name with its zones, the most trusted first: ours, the zone database's, Babel's."""
    from babel.core import get_global

    for places in in_every_language("zones.places"):
        for key, names in places.items():
            yield from ((name, [key]) for name in names)

    members: dict[str, list[str]] = defaultdict(list)  # of a country, or of a group of zones
    for key, country in get_global("zone_territories").items():
        members[country].append(key)
        if country != _NO_COUNTRY:
            yield key.rpartition("/")[2], [key]
    for key, group in get_global("meta_zones").items():
        members[group].append(key)

    for data in map(locale, codes):
        for key, entry in data.time_zones.items():
            if "Unknown" not in key:
                for name in (entry.get("city", ""), *entry.get("long", {}).values()):
                    yield name, [key]
        for group, entry in data.meta_zones.items():
            for name in entry.get("long", {}).values():
                yield name, members[group][:_ZONES_PER_NAME]
        for country, name in data.territories.items():
            if country.isalpha():  # Continents have numbers.
                yield name, members[country]


@cache
def _abbreviations() -> dict[str, tuple[float, ...]]:
    """The hours east of UTC that each folded abbreviation can mean."""
    meanings: dict[str, tuple[float, ...]] = {}
    for by_hours in in_every_language("zones.abbreviations"):
        for hours, names in by_hours.items():
            for name in map(fold, names):
                meanings[name] = (*meanings.get(name, ()), float(hours))
    return meanings


def _names_in_characters(text: Text, gazetteer: _Gazetteer) -> Iterator[Place]:
    """The longest name that starts at each character of a script that has no spaces."""
    for code in text.languages:
        script = languages()[code].script
        if not script:
            continue
        for character in script.finditer(text.folded):
            start = character.start()
            longest = text.folded[start : start + _LONGEST_NAME_IN_CHARACTERS]
            for length in range(len(longest), 1, -1):
                if zones := gazetteer.zones.get(longest[:length]):
                    yield Place(start, start + length, zones)
                    break


def _names_in_letters(text: Text, gazetteer: _Gazetteer) -> Iterator[Place]:
    abbreviations = _abbreviations()
    if text.words.isdisjoint(gazetteer.first_words) and text.words.isdisjoint(abbreviations):
        return
    words = list(_WORD.finditer(text.folded))
    for index, word in enumerate(words):
        if word[0] in abbreviations and (
            _in_capitals(text, word) or word[0] in plain_words("zones.in_any_case")
        ):
            yield Place(*word.span(), abbreviations[word[0]])
        if word[0] not in gazetteer.first_words:
            continue
        for count in range(min(_LONGEST_NAME, len(words) - index), 0, -1):
            run = words[index : index + count]
            zones = gazetteer.zones.get(" ".join(part[0] for part in run))
            if zones and _is_used_as_place(text, run):
                yield Place(word.start(), run[-1].end(), zones)
                break


def _in_capitals(text: Text, word: re.Match[str]) -> bool:
    return text.raw[word.start() : word.end()].isupper()


def _is_used_as_place(text: Text, words: list[re.Match[str]]) -> bool:
    """Whether words that can name a place do so here. "Turkey" does, and "turkey" may not."""
    first = words[0]
    if len(words) > 1 or _in_capitals(text, first):
        return True
    looks_like_one = text.raw[first.start()].isupper() or _AFTER_PLACE.match(
        text.folded, first.end()
    )
    return len(first[0]) >= _SHORTEST_NAME and bool(looks_like_one)
