"""The claims that a sentence seems to make, found by the broad cues of `en.toml`."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.checks.sources.answer import Sentence
from harness.checks.sources.vocabulary import pattern

ACTIONS = ("search", "read", "run", "look_up", "change")

# A few words, none of which joins two phrases: "the provided structured" before "data".
_FEW_WORDS = r"(?:(?!(?:of|to|and|or|in|on|for|with|that|is|are|was|an?) )[\w'-]+ ){0,4}"
_SOURCE = "(?:{cues.any_source}|{cues.document})"
_DETERMINER = "(?:the|these|this|that|their|its|your|our|my|an?|another|both|[\\w-]+'s)"
_NOUN = r"(?!(?:you|i|it|he|she|who|this|that|which|united) )[\w'-]+"
_NO_SUBJECT = r"(?:^\W*|(?<=[,.!:]\x20))(?:just |after |having |upon )?(?!located)"

# This is plain where it ends in a name, as "according to Reuters" does and "to taste" does not.
_ACCORDING_TO = f"{{cues.lead}}\\W+(?P<about>{_FEW_WORDS}[\\w'-]+)"
# A source that is only mentioned counts where the sentence makes no other claim.
_MENTIONS = (
    f"{{cues.weak_lead}} (?P<about>(?!an? ){_DETERMINER} {_FEW_WORDS}{_SOURCE})",
    f"(?P<about>(?:^\\W*(?!an? )(?:\\w+ )?|(?!an? ){_DETERMINER} {_FEW_WORDS})"
    "(?:{cues.document}|{cues.source}))",
    f"(?P<about>(?:provided|given) {_FEW_WORDS}{_SOURCE}|{_SOURCE} (?:provided|given|\\d+))",
)
# Each cue: the kind of claim, whether it is plain, and its pattern. `about` is the source's name.
_CUES = (
    *((kind, True, f"{{cues.i}} {{cues.{kind}}}") for kind in ACTIONS),
    *((kind, False, f"{_NO_SUBJECT}{{cues.{kind}}}") for kind in ACTIONS),
    ("edit", True, "{cues.i} {cues.edit}|{cues.has_been} (?:{cues.change}|{cues.edit})"),
    ("edit", False, "{cues.done}"),
    ("other", False, "{cues.i} {cues.did}"),
    ("run", False, "{cues.was_run}"),
    ("memory", True, "{cues.memory}"),
    ("prompt", True, "{cues.prompt}"),
    ("user", True, "{cues.user}"),
    ("source", True, f"{{cues.lead}}\\W+(?P<about>{_FEW_WORDS}{_SOURCE})"),
    (
        "source",
        True,
        f"(?P<about>(?:{_DETERMINER} {_FEW_WORDS}|^\\W*(?:\\w+ )?){_SOURCE}s?(?: \\d+)?) "
        "(?:also |\\w+ly |have |has |do not |does not )?{cues.says}",
    ),
    ("source", False, _ACCORDING_TO),
    ("source", False, f"(?P<about>{_FEW_WORDS}{_NOUN}) {{cues.only_sources_do}}"),
    ("source", False, "(?P<about>{cues.reference})"),
    *(("mention", False, cue) for cue in _MENTIONS),
)


@dataclass(frozen=True)
class Claim:
    """A claim to have done something, or to speak from a source.

    Attributes:
        sentence: Where it stands.
        kind: One of ACTIONS, or "other"; "edit" for what may be a change or only talk; "source",
            or "mention" for one that is only named; or "memory", "prompt" or "user" for those.
        is_plain: False where the words may well mean something else.
        about: The words for the source, or those that follow the verb.
        end: The offset in the sentence's words at which the cue ends.
    """

    sentence: Sentence
    kind: str
    is_plain: bool
    about: str
    end: int


def claims_in(sentence: Sentence) -> Iterator[Claim]:
    """The claims of a sentence. Where two cues overlap, the earlier in the table counts."""
    taken: set[int] = set()
    has_claim = False
    for kind, is_plain, cue in _CUES:
        if kind == "mention" and (has_claim or sentence.has("cues.further_reading")):
            continue
        for found in pattern(cue).finditer(sentence.words):
            place = set(range(*found.span()))
            is_asserted = sentence.asserts(found.start())
            # "I cannot tell, based on the passages" denies something else than the passages.
            if place & taken or not (is_asserted or (is_plain and kind == "source")):
                continue
            taken |= place
            has_claim = has_claim or kind != "edit"
            about = found.groupdict().get("about") or sentence.after(found.end())
            is_named = cue == _ACCORDING_TO and bool(sentence.names & set(about.split()[-1:]))
            yield Claim(sentence, kind, (is_plain or is_named) and is_asserted, about, found.end())
