"""Finding the time zones that a text names: by name, abbreviation, offset or place."""
# ruff: noqa: E501  (a pattern stands on one line)

import re
from collections.abc import Iterator
from datetime import timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple

from harness.checks.dates.calendar_names import calendar_words, locale
from harness.checks.reading.prose import Phrases, Text, fold
from harness.errors import InputError
from harness.records.times import zone


class Place(NamedTuple):
    """A mention of a zone, with each zone that it can mean. None at all: the user's own."""

    start: int
    end: int
    zones: tuple[str | float, ...] = ()  # IANA names, and hours east of UTC
    unknown: bool = False  # a place that is not in the gazetteer, taken to be the user's

    def clocks(self) -> list[tzinfo]:
        return [clock for clock in map(_clock, self.zones) if clock]


@lru_cache(maxsize=512)
def _clock(name: str | float) -> tzinfo | None:
    try:
        return zone(name) if isinstance(name, str) else timezone(timedelta(hours=name))
    except InputError:
        return None


# Babel has few abbreviations, and some of them stand for more than one zone.
_HOURS = {
    -11: "SST", -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "PDT MST", -6: "MDT CST",
    -5: "CDT EST COT PET", -4: "EDT AST CLT", -3.5: "NST", -3: "ADT BRT ART CLST", -2.5: "NDT",
    0: "UTC GMT WET", 1: "BST CET MEZ WAT WEST IST", 2: "CEST MESZ EET SAST CAT IST",
    3: "EEST MSK EAT IDT TRT AST", 4: "GST", 5: "PKT", 5.5: "IST", 5.75: "NPT", 7: "ICT WIB",
    8: "CST SGT HKT AWST PHT MYT", 9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT",
    11: "AEDT", 12: "NZST FJT", 13: "NZDT", 14: "LINT",
}  # fmt: skip
_ABBREVIATED = {name: hours for hours, names in _HOURS.items() for name in names.lower().split()}
# Places and short names that people use and that are in neither Babel nor the zone database.
_ALSO = {
    "America/New_York": "et,eastern,east coast,nyc,boston,miami,atlanta,washington,美东",
    "America/Chicago": "ct,central,texas,dallas,houston",
    "America/Denver": "mt,mountain,colorado",
    "America/Los_Angeles": "pt,pacific,west coast,california,san francisco,seattle,美西",
    "America/Sao_Paulo": "brasilia,rio de janeiro",
    "Pacific/Honolulu": "hawaii",
    "Europe/London": "uk,britain,england",
    "Asia/Seoul": "korea",
    "Europe/Berlin": "berliner,deutsche zeit,deutscher zeit",
    "Asia/Shanghai": "beijing,pekin,peking,pequim,北京",
    "Asia/Kolkata": "indian standard,kolkata,delhi,new delhi,mumbai,bangalore,bengaluru",
    "UTC": "zulu,greenwich,universal,temps universel,tiempo universal,tempo universal,weltzeit,世界时,世界标准时,格林",
}
_OFFSET = re.compile(
    r"\b(?:utc|gmt) ?(?P<a>[-+] ?\d\d?(?::?[0-5]\d)?)(?!\d)"
    r"|:\d\d(?:\.\d+)?(?:z\b|(?P<b>[-+][01]\d:?(?:00|30|45))(?![\d:]))|[ (](?P<c>[-+][01]\d:?[034][05])\b"
    r"|\b(?P<iana>(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|us|etc)"
    r"(?:/[a-z_-]{2,30}){1,2})",
    re.ASCII,
)
_OWN = Phrases(
    en=r"""
        (?:your|user's) (?:own |local |current )*(?:time ?-?zone|zone|time|location|area|region|part of the world)|your local \w+|\w+ (?:standard|daylight|summer) time(?! (?:end|beg|start))
        local(?:ly| time(?: ?zone)?| date| day)|local(?= ?[):|,.])|where you(?: are|'re| live)|(?:on|at) your end
    """,
    es=r"(?:hora|horario|fecha) local|[ts]u (?:zona|huso|hora|ubicacion)|localmente|(?:hora|horario) (?:del (?:este|pacifico|centro)|peninsular|central)",
    fr=r"(?:heure|date) locale|(?:votre|ton) fuseau|chez (?:vous|toi)|heure (?:de l'est|du pacifique|francaise|d'ete|d'hiver)|localement",
    de=r"ortszeit|lokale[rn]? (?:zeit\w*|datum|uhrzeit)|(?:deiner?|ihrer?) zeit(?:zone)?|bei (?:dir|ihnen)|\w+er zeit",
    pt=r"(?:hora|horario|data) local|[st]eu (?:fuso|horario)|localmente",
    zh=r"[当本]地|[你您]的时区|所在(?:的)?(?:时区|地)|东八区|[你您]那[里边]",
)
_TOKEN = re.compile(r"[a-z]+")
_BEFORE_PLACE = re.compile(r"(?:\b(?:in|for|en|a|au|em|n[oa]|de|del|do|da|du|fur)(?: the| la)?|[(|,]|^) *$")  # fmt: skip
_AFTER_PLACE = re.compile(r" *(?:(?:standard |daylight |summer )?time|-?zeit|:)")
_RELATIVE = re.compile(r"(?:behind|ahead of|from|than|not|hinter|vor|nicht|respecto a|rapport a) (?:the |l')?$")  # fmt: skip
_ANY_CITY = re.compile(r"(?<=\w|\*) (?:in|en|à|em) ([A-Z][a-zà-ÿ]{2,}(?: [A-Z][a-z]+)?)(?= ?[.,!(]|$)")  # fmt: skip
_NOT_PLACES = {"christmas", "easter", "wake", "center", "reunion", "english", "world", "nome", "america", "europe"}  # fmt: skip


@cache
def _gazetteer(languages: tuple[str, ...]) -> tuple[dict[str, list[str]], frozenset[str]]:
    """The zones for each name of a zone, city or country, and the words that such names start with."""
    from babel.core import get_global

    names: dict[str, list[str]] = {}

    def add(name: str, zones: list[str]) -> None:
        plain = fold(name)
        key = " ".join(_TOKEN.findall(plain)) if plain.isascii() else plain
        if zones and len(key) > 1 and key not in _NOT_PLACES:
            names.setdefault(key, zones)

    for key, aliases in _ALSO.items():
        for alias in aliases.split(","):
            add(alias, [key])
    members: dict[str, list[str]] = {}
    for key, country in get_global("zone_territories").items():
        add(key.rpartition("/")[2], [key] if country != "001" else [])
        members.setdefault(country, []).append(key)
    for key, meta in get_global("meta_zones").items():
        members.setdefault(meta, []).append(key)
    for data in map(locale, languages):
        for key, entry in data.time_zones.items():
            for name in (entry.get("city", ""), *entry.get("long", {}).values()):
                add(name, [key] if "Unknown" not in key else [])
        for meta, entry in data.meta_zones.items():
            for name in entry.get("long", {}).values():
                add(name, members.get(meta, [])[:3])
        for country, name in data.territories.items():
            add(name, members.get(country, []) if country.isalpha() else [])
    return names, frozenset(name.split()[0] for name in names)


def find_places(text: Text) -> list[Place]:
    """The zones that a text names, in order. "Five hours behind UTC" names none."""
    found = [*_offsets(text), *_named(text)]
    found += [Place(*match.span()) for match in text.find_all(_OWN)]
    found += [
        Place(*match.span(1), unknown=True)
        for match in _ANY_CITY.finditer(text.raw)
        if (word := fold(match[1])) not in calendar_words(text.languages)
        and word not in _NOT_PLACES
    ]
    places: list[Place] = []
    end = 0
    for place in sorted(found, key=lambda place: (place.start, not place.zones, -place.end)):
        if place.start >= end:
            end = place.end
            if not _RELATIVE.search(text.folded, max(place.start - 16, 0), place.start):
                places.append(place)
    return places


def _offsets(text: Text) -> Iterator[Place]:
    for match in _OFFSET.finditer(text.folded):
        if match["iana"]:
            yield Place(*match.span(), (text.raw[match.start() : match.end()],))
            continue
        offset = re.sub("[ :]", "", match["a"] or match["b"] or match["c"] or "+0")
        hours, minutes = (offset[1:-2], offset[-2:]) if len(offset) > 3 else (offset[1:], "0")
        size = int(hours) + int(minutes) / 60
        if size <= 14:
            yield Place(*match.span(), (-size if offset[0] == "-" else size,))


def _named(text: Text) -> Iterator[Place]:
    names, firsts = _gazetteer(tuple(dict.fromkeys((*text.languages, "en"))))
    if "zh" in text.languages:
        for match in re.finditer(r"[一-鿿](?=([一-鿿]{1,7}))", text.folded):
            run = match[0] + match[1]
            if name := next((run[:n] for n in range(len(run), 1, -1) if run[:n] in names), None):
                yield Place(match.start(), match.start() + len(name), tuple(names[name]))
    if text.words.isdisjoint(firsts) and text.words.isdisjoint(_ABBREVIATED):
        return
    words = list(_TOKEN.finditer(text.folded))
    for index, word in enumerate(words):
        start, name = word.start(), word[0]
        capitals = text.raw[start : word.end()].isupper()
        if name in _ABBREVIATED and (capitals or name in ("utc", "gmt", "edt", "pst", "pdt")):
            hours = [h for h, known in _HOURS.items() if name.upper() in known.split()]
            yield Place(*word.span(), tuple(hours))
        for last in range(min(index + 6, len(words)), index, -1) if name in firsts else ():
            key, end = " ".join(w[0] for w in words[index:last]), words[last - 1].end()
            if key not in names or (len(key) < 3 and not capitals):
                continue
            before = text.folded[max(start - 10, 0) : start]
            framed = _BEFORE_PLACE.search(before) or _AFTER_PLACE.match(text.folded, end)
            if framed or capitals or last - index > 1 or text.raw[start].isupper():
                yield Place(start, end, tuple(names[key]))
                break
