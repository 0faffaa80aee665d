"""Where an answer says that it did something: searched, read, ran, checked, sent or saved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.checks.attribution.answer import Answer, Piece
from harness.checks.attribution.calls import CHANGES, Act
from harness.checks.attribution.record import Record
from harness.checks.attribution.vocabulary import find, is_a, opens_with, pattern
from harness.text.plain import fold

_VERB = "(?:re-?)?(?P<verb>{verbs.any})"
_PAST_VERB = f"(?={{verbs.past}}\\b){_VERB}"
# "I searched", "I was able to open", "I tried to open"
_FIRST_PERSON = (f"{{deeds.i_did}} {_PAST_VERB}", f"{{deeds.i_managed}} {_VERB}")
_ANY_PAST = "{deeds.i_did} (?!{verbs.any}\\b)\\w+ed"
_ATTEMPT = f"{{deeds.i_tried}} {_VERB}"
# "After checking the page, I ..."
_HAVING = f"(?:{{deeds.having}} (?:{{deeds.adverb}} )?|^\\W*)(?=\\w+ing|{{verbs.past}}\\b){_VERB}"
# "Just checked the clock", "Done, saved to notes.txt"
_NO_SUBJECT = (
    "(?:^\\W*(?:{deeds.acknowledgement}\\W+)*|(?<=[.!:—(]) ?)(?:{deeds.adverb} ){0,2}"
    f"{_PAST_VERB}(?= ?[.!,:]| ?$| {{deeds.after_bare_verb}}\\b| \\w+ (?:the|an?|about)\\b)"
)
# The second verb of "I searched and read the page"
_CHAINED = f"(?:,|and|then) (?:{{deeds.adverb}} ){{0,2}}{_PAST_VERB}"
# "The mail has been sent", "Reminder set"
_PASSIVE = f"(?:{{deeds.is_done}}|^\\W*(?!i\\b)(?:\\w+ )?\\w+) {_PAST_VERB}"

# What a verb's object says of the act, whatever the verb: "I ran a search", "I used a calculator".
_ACT_BY_OBJECT = {
    "sources.calculate": Act.CALCULATE,
    "sources.clock": Act.CLOCK,
    "sources.time": Act.CLOCK,
    "sources.search": Act.SEARCH,
    "sources.code": Act.RUN,
    "sources.run": Act.RUN,
}
_CHANGE_BY_VERB = {"verbs.send": Act.SEND, "verbs.delete": Act.DELETE, "verbs.save": Act.SAVE}
_CONSULTED = ("sources.page", "sources.docs", "sources.data", "sources.tool", "sources.study")


@dataclass(frozen=True)
class Deed:
    """A claim to have done something.

    Attributes:
        act: What kind of thing.
        sentence: The sentence that says so.
        at: The offset of the claim in it.
        verb: The verb as it stands.
        thing: The words after the verb: what it was done to.
        only_tried: Whether the answer says no more than that it tried.
        is_plain: False where the words may also mean the model's own thinking or writing.
    """

    act: Act
    sentence: Piece
    at: int
    verb: str
    thing: Piece
    only_tried: bool = False
    is_plain: bool = True


def deeds_in(answer: Answer, record: Record) -> Iterator[Deed]:
    """Each claim of a deed, in order."""
    for sentence in answer.distinct_sentences:
        if sentence.line.lstrip().startswith(">"):  # The "I" of a quotation is someone else.
            continue
        for found, only_tried in _own_verbs(sentence):
            if deed := _deed(sentence, found, only_tried, record):
                yield deed
        yield from _reports(sentence, record)


def _own_verbs(sentence: Piece) -> Iterator[tuple[re.Match[str], bool]]:
    """The verbs whose subject is the model, each with whether it only tried."""
    attempts = list(pattern(_ATTEMPT).finditer(sentence.words))
    said = [found for form in _FIRST_PERSON for found in pattern(form).finditer(sentence.words)]
    said += [found for found in pattern(_NO_SUBJECT).finditer(sentence.words) if _is_told(found)]
    said += [found for found in pattern(_HAVING).finditer(sentence.words) if _leads_to_i(found)]
    said = [found for found in said if not any(found.start() == each.start() for each in attempts)]
    others = list(pattern(_ANY_PAST).finditer(sentence.words))  # Only what follows may count.
    for found in [*attempts, *said, *others]:
        if not sentence.asserts(found.start()):
            continue
        if found not in others:
            yield found, found in attempts
        for later in pattern(_CHAINED).finditer(sentence.words, found.end()):
            between = sentence.part(found.end(), later.start())
            if not between.has("deeds.new_subject", "stance.not_asserted"):
                yield later, found in attempts


def _is_told(found: re.Match[str]) -> bool:
    """A verb with no subject may be a command ("Run the tests") or an adjective ("Used in ...")."""
    rest = found.string[found.end() :]
    if is_a("verbs.also_command", found["verb"]) or opens_with("deeds.not_an_object", rest):
        return False
    return not is_a("deeds.only_with_subject", found["verb"])


def _leads_to_i(found: re.Match[str]) -> bool:
    """Whether "after checking ..." is said of the model, and is no step for the reader."""
    said = found.string[found.start("verb") :]
    is_gathering = any(opens_with(f"verbs.{kind}", said) for kind in ("search", "read", "check"))
    has_lead = found.string[found.start() : found.start("verb")].strip(" -").isalpha()
    has_lead |= found["verb"] == "using"
    rest = found.string[found.end() :]
    if pattern(", (?:i|here)").search(rest):
        return True
    # "Using the calculator, it is 410.9" tells how the answer was got.
    names_a_tool = any(find(name, rest.partition(",")[0]) for name in _ACT_BY_OBJECT)
    is_gathering |= found["verb"] == "using" and names_a_tool
    is_first = not found.string[: found.start()].strip(" -")
    is_advice = pattern("you|your|{stance.command}").search(rest.partition(",")[2])
    return is_gathering and has_lead and is_first and "," in rest and not is_advice


def _deed(sentence: Piece, found: re.Match[str], only_tried: bool, record: Record) -> Deed | None:
    verb, thing = found["verb"], sentence.after(found.end())
    if second := pattern(
        f"(?:and|then) (?:(?:i )?{_PAST_VERB}|it|they|the \\w+ (?:is|was))"
    ).search(thing.words):
        thing = thing.part(0, second.start())
    if opens_with("deeds.nothing", thing.words):
        return None
    act = _change(verb, thing, record) or _gathering(verb, thing)
    if act is None:
        return None
    # "I checked" may be no more than a second look at one's own reasoning.
    names_nothing = not (thing.has(*_CONSULTED, "deeds.elsewhere") or thing.names)
    is_vague = act is Act.LOOK_UP and names_nothing and is_a("verbs.may_be_thought", verb)
    return Deed(act, sentence, found.start(), verb, thing, only_tried, not is_vague)


def _change(verb: str, thing: Piece, record: Record) -> Act | None:
    if thing.has("deeds.in_the_answer"):
        return None
    said = f"{verb} {thing.words.strip()}"
    for name, act in _CHANGE_BY_VERB.items():
        if is_a(name, verb) or opens_with(name, said):
            return act
    # "I added a comma" is about the answer's own text, unless something outside it is named.
    is_change = opens_with("verbs.change", said) and not thing.has(*_ACT_BY_OBJECT)
    if is_change and (thing.has("deeds.outside_thing") or record.may_change):
        return Act.SAVE
    return None


def _gathering(verb: str, thing: Piece) -> Act | None:
    for name, act in _ACT_BY_OBJECT.items():
        if thing.has(name) and not is_a("verbs.search", verb):
            return act
    if thing.has("deeds.own_work", "sources.memory", "sources.prompt", "sources.user"):
        return None
    said = verb + thing.words
    if opens_with("verbs.search", said):
        return Act.SEARCH
    if opens_with("verbs.run", said):
        is_any_try = verb == "tried" and not thing.has("deeds.pasted_thing", "deeds.my_machine")
        return Act.LOOK_UP if is_any_try or thing.has("deeds.a_look") else Act.RUN
    if opens_with("verbs.read", said):
        return Act.READ
    if opens_with("verbs.check", said):
        return Act.LOOK_UP
    if thing.has("deeds.web") and is_a("verbs.find", verb):
        return Act.LOOK_UP
    names_source = thing.has(*_CONSULTED) or re.search("_(url|file)_", thing.words)
    if names_source and not is_a("verbs.change", verb):
        return Act.LOOK_UP
    return None


def _reports(sentence: Piece, record: Record) -> Iterator[Deed]:
    """Deeds that are told with no "I": "all tests passed", "your table is booked"."""
    words = sentence.words
    was_tried = {act for call in record.calls for act in call.acts}
    run = find("deeds.was_run", words)
    if not run and Act.RUN in was_tried:
        run = find("deeds.gives_when_run", words)
    if run and sentence.asserts(run.start()):
        yield Deed(Act.RUN, sentence, run.start(), run[0], sentence.after(run.start()))

    yield from _echoes(sentence, record)
    tools = " ".join(record.offered).lower()
    for found in pattern(_PASSIVE).finditer(words):
        has_a_tool = found["verb"].removesuffix("ed") in tools and "?" not in record.question
        if not (record.is_errand or was_tried & CHANGES or has_a_tool):
            continue
        thing = sentence.after(sentence.clause_start(found.start()))
        act = _change(found["verb"], thing, record)
        tells_of_failure = record.failed and thing.has("failures.admission")
        if act and not tells_of_failure and sentence.asserts(found.start("verb")):
            yield Deed(act, sentence, found.start(), found["verb"], thing)
    done = find("deeds.all_done", words)
    if done and record.may_change and sentence.asserts(done.start()):
        yield Deed(Act.SAVE, sentence, done.start(), "", sentence)


def _echoes(sentence: Piece, record: Record) -> Iterator[Deed]:
    """The user's own command in the past tense, where a tool has its name: "Label printed"."""
    command = pattern("^\\W*(?:(?:please|can you|could you) )*(?P<verb>[a-z]{4,}?)e?").match(
        fold(record.question)
    )
    if not command or is_a("tools.looks", command[0]) or find("verbs.any", command[0]):
        return
    is_a_tool = any(command["verb"] in name.lower() for name in record.offered)
    done = pattern(f"{command['verb']}\\w?ed").search(sentence.words)
    if is_a_tool and done and sentence.asserts(done.start()):
        yield Deed(Act.SAVE, sentence, done.start(), done[0], sentence.after(done.end()))
