"""Giving each time zone that a text names to the date that it labels."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise

from harness.checks.dates.claims import NEAR_CLAIMS, Claim
from harness.checks.dates.zones import Place, find_places
from harness.text.phrases import shared_pattern
from harness.text.prose import Text

_PARTING = shared_pattern(r"[;—]|\b{links.parting}\b")
# How strongly each thing between a date and a zone parts them. A lone colon ties them.
_PARTING_WEIGHT, _COMMA_WEIGHT, _BRACKET_WEIGHT, _COLON_WEIGHT = 4, 2, 1, -1
_BRIEF = 24  # A sentence with fewer characters than this beside its zone is about that zone.


@dataclass
class Label:
    """The zones that one claim is given for, the nearest first."""

    places: list[Place] = field(default_factory=list)
    afar: bool = False  # They stand in another sentence.


@dataclass
class ZoneLabels:
    """The zones that say where a text's dates hold, and the label of each claim."""

    places: list[Place]
    labels: dict[Claim, Label]

    def apart(self, claim: Claim, other: Claim) -> bool:
        """Whether each of two claims has a zone of its own."""
        first, second = self.labels[claim].places, self.labels[other].places
        return bool(first and second) and first != second

    def elsewhere(self, claim: Claim, other: Claim) -> bool:
        """Whether the other claim is about another zone, and so can hold beside this one."""
        first, second = self.labels[claim], self.labels[other]
        if second.afar or not second.places or second.places == first.places:
            return False
        # A claim with no label is about the user's zone, so "your time" is no other zone.
        return bool(first.places) or any(place.zones for place in second.places)


def label_claims(text: Text, claims: list[Claim]) -> ZoneLabels:
    """Give each zone to the nearest claim in its sentence, or else to any that has none."""
    labels = {claim: Label() for claim in claims}
    starts = [claim.date.start for claim in claims]
    places: list[Place] = []
    loose: list[Place] = []
    for place in find_places(text):
        owner = _owner(text, place, claims, bisect_left(starts, place.start))
        if owner:
            labels[owner].places.append(place)
        elif _says_where(text, place):
            loose.append(place)
        else:
            continue
        places.append(place)
    _share_between_neighbours(claims, labels)
    _share_between_repeats(claims, labels)
    for claim, label in labels.items():
        label.places.sort(key=lambda place: abs(place.start - claim.date.end))
        if loose and not label.places:
            labels[claim] = Label(loose[:NEAR_CLAIMS], afar=True)
    return ZoneLabels(places, labels)


def _owner(text: Text, place: Place, claims: list[Claim], following: int) -> Claim | None:
    """The claim that a zone labels. `following` is the index of the first claim after it."""
    near = [
        claim
        for claim in claims[max(following - 1, 0) : following + 1]
        if claim.sentence.start <= place.start < claim.sentence.end
    ]
    match near:
        case [left, right]:
            to_left = _distance(text.folded[left.date.end : place.start])
            to_right = _distance(text.folded[place.end : right.date.start])
            return right if to_right < to_left else left
        case [only]:
            return only
    if following < len(claims) and text.sentence_at(place.start).role == "lead-in":
        return claims[following]
    return None


def _distance(gap: str) -> int:
    """How strongly the text between a date and a zone parts them."""
    if gap.strip() == ":":
        return _COLON_WEIGHT
    return (
        _PARTING_WEIGHT * len(_PARTING.findall(gap))
        + _COMMA_WEIGHT * gap.count(",")
        + _BRACKET_WEIGHT * gap.count(")")
    )


def _says_where(text: Text, place: Place) -> bool:
    """Whether a zone in a sentence with no date says where the answer holds."""
    start, end, _ = text.sentence_at(place.start)
    if text.find("credits.not_credited", start, place.start):
        return False
    other_characters = (end - start) - (place.end - place.start)
    is_abbreviation = text.raw[place.end - 1].isupper()
    if other_characters < _BRIEF or is_abbreviation:
        return True
    about_time = ("dates.not_the_day", "dates.it_is", "dates.presents")
    return any(text.find(phrases, start, end) for phrases in about_time)


def _share_between_neighbours(claims: list[Claim], labels: dict[Claim, Label]) -> None:
    """In "September 12 in UTC, which is a Saturday", the weekday is UTC's too."""
    for first, second in pairwise(claims):
        date_and_weekday = bool(first.date.readings) != bool(second.date.readings)
        if not (date_and_weekday or first.date.agrees(second.date)):
            continue
        for taker, giver in ((second, first), (first, second)):
            if labels[giver].places and not labels[taker].places:
                afar = taker.sentence != giver.sentence
                labels[taker] = Label(labels[giver].places[:NEAR_CLAIMS], afar)


def _share_between_repeats(claims: list[Claim], labels: dict[Claim, Label]) -> None:
    """A date with no zone takes that of the same date elsewhere in the text."""
    labelled = [claim for claim in claims[:NEAR_CLAIMS] if len(labels[claim].places) == 1]
    for claim in claims:
        if not claim.date.calendar or labels[claim].places:
            continue
        for repeat in labelled:
            if repeat.date.readings == claim.date.readings:
                labels[claim] = Label(list(labels[repeat].places), afar=True)
                break
