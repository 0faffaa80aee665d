"""What a run has to ask: which round, under which set-up, and which samples it still lacks."""

import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from harness.backends.base import Question
from harness.errors import InputError
from harness.records.cards.card import Card
from harness.records.settings import Settings
from harness.records.store import Store, round_name
from harness.records.times import parse_time, zone
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup, Turn
from harness.records.variables import expand, variables
from harness.running.moments import moments

DEFAULT_SAMPLES = 5

# What a resumed round must keep. The address is not among these, as a server may move.
KNOWN_AT_ONCE = ("backend", "timezone", "at", "fail_tools")
KNOWN_ON_CONTACT = ("model", "server", "sampler", "system", "tools")
_NUMBER = re.compile(r"s([0-9]{3,7})-[0-9a-f]{8}")


@dataclass(frozen=True)
class Job:
    """A sample to record. Its number fixes its time and seed, so a retry asks the same thing."""

    question: Question
    number: int
    replaces: str | None

    def new_id(self) -> str:
        return f"s{self.number:03}-{secrets.token_hex(4)}"


@contextmanager
def claim(store: Store, round: str | None) -> Iterator[str]:
    """Hold the named round, or else the first new one that no other process holds."""
    name = store.next_round() if round is None else round_name(round)
    while True:
        with ExitStack() as stack:
            try:
                stack.enter_context(store.lock(f"{name}.record", wait=False))
            except InputError as error:
                if round is not None or error.path:
                    raise
            else:
                if round is not None or int(store.next_round()[1:]) <= int(name[1:]):
                    yield name
                    return
        name = f"v{int(name[1:]) + 1}"


def transcripts(store: Store, round: str) -> dict[str, Transcript]:
    """The round's files that can be read. A bad one is reported where it is needed."""
    found = {}
    for card in store.cards_in(round):
        with suppress(InputError):
            found[card] = store.transcript(card, round)
    return found


def stored_setup(held: Mapping[str, Transcript]) -> Setup | None:
    """The set-up that a round was run under, with all the cards that its runs set out to ask."""
    runs = [t.setup for t in held.values() if t.setup.backend not in ("", "import")]
    if not runs:
        return None
    cards = tuple(dict.fromkeys(card for run in runs for card in run.cards))
    return replace(max(runs, key=lambda run: (len(run.cards), run.samples)), cards=cards)


def shortfall(store: Store, round: str) -> int:
    """How many samples a round lacks, or holds only as errors."""
    held = transcripts(store, round)
    if not (setup := stored_setup(held)):
        return 0
    cards = [held.get(card, Transcript()) for card in store.card_names() if card in setup.cards]
    good = [sum(not sample.error for sample in t.samples) for t in cards]
    wanted = [t.setup.samples or setup.samples for t in cards]
    return sum(max(0, n - have) for n, have in zip(wanted, good, strict=True))


def wanted_setup(
    settings: Settings,
    stored: Setup | None,
    at: Sequence[str],
    fail_tools: Sequence[str],
    say: Callable[[str], None],
) -> Setup:
    """What the user set, and for the rest what the round already has."""
    old = stored or Setup()
    inherits = old.backend and not (old.backend == "embedded" and settings.base_url)
    usual = old.backend if inherits else "openai" if settings.base_url else "embedded"
    backend = settings.backend or usual
    timezone = settings.timezone or old.timezone or _machine_zone(say)
    times = moments(at, zone(timezone), say) or old.at
    old_system = None if old.system_origin or backend == "openwebui" else old.system
    old_tools = None if backend == "openwebui" and old.tools else old.tools
    return Setup(
        backend=backend,
        base_url=settings.base_url or old.base_url,
        model=settings.model or old.model,
        sampler=old.sampler | settings.sampler,
        timezone=timezone,
        system=old_system if settings.system is None else settings.system,
        tools=old_tools if settings.tools is None else settings.tools,
        at=times,
        fail_tools=tuple(sorted({*fail_tools})) or old.fail_tools,
        cards=old.cards,
        samples=settings.samples or old.samples or max(DEFAULT_SAMPLES, len(times)),
    )


def _machine_zone(say: Callable[[str], None]) -> str:
    from tzlocal import get_localzone_name

    try:
        name = zone(get_localzone_name() or "").key
    except (InputError, LookupError, ValueError, OSError):
        raise InputError("cannot tell this machine's time zone; give --timezone.") from None
    say(f"No time zone is set, so this machine's is used: {name}.")
    return name


def refuse_change(round: str, stored: Setup, setup: Setup, keys: Sequence[str]) -> None:
    def shown(value: Any) -> str:
        text = ", ".join(value) if isinstance(value, tuple) else repr(value)
        return text[:200] if value else "none"

    changes = [
        f"{key.replace('_', ' ')} was {shown(old)} and is now {shown(new)}"
        for key in keys
        if (old := getattr(stored, key)) != (new := getattr(setup, key))
    ]
    if changes:
        raise _changed(round, "; ".join(changes))


def refuse_changed_card(round: str, card: Card, transcript: Transcript) -> None:
    """A sample shows what its card gave the model, so an edit since then can be seen."""
    setup = transcript.setup
    if transcript.samples and setup.backend in ("", "import"):
        raise _changed(round, f"its samples of {card.name} came from elsewhere")
    ours = [s for s in transcript.samples if _NUMBER.fullmatch(s.id) and not s.error]
    if not ours:
        return
    sample = ours[0]
    if tuple(turn.user for turn in sample.turns) != card.prompts:
        raise _changed(round, f"the prompt of {card.name} has changed")
    if setup.backend == "openwebui":
        return
    given = unanswered(card, setup, sample.turns[0].asked_at or datetime.now(UTC))
    if sample.tools != given.tools:
        raise _changed(round, f"the tools of {card.name} have changed")
    if sample.system != given.system and not (setup.system_origin and card.system is None):
        raise _changed(round, f"the system prompt of {card.name} has changed")


def unanswered(card: Card, setup: Setup, moment: datetime) -> Sample:
    """What a card gives the model at `moment`, as a sample with no reply."""
    template = setup.system if card.system is None else card.system
    return Sample(
        "",
        (Turn(card.prompt, moment),),
        system=template and expand(template, variables(moment, setup.timezone)),
        tools=setup.tools if card.tools is None else tuple(tool.name for tool in card.tools),
    )


def _changed(round: str, what: str) -> InputError:
    mend = "leave out --round to start a new round"
    return InputError(f"{round} cannot be resumed with a different set-up: {what}; {mend}.")


def jobs(card: Card, setup: Setup, held: Sequence[Sample]) -> list[Job]:
    """The samples that bring a card up to `setup.samples`, failed ones first."""
    numbered = [(int(n[1]), sample) for sample in held if (n := _NUMBER.fullmatch(sample.id))]
    done = {number for number, sample in numbered if not sample.error}
    free = [(number, sample.id) for number, sample in numbered if sample.error]
    taken = done | {number for number, _ in free}
    fresh = [(number, None) for number in range(1, setup.samples + 1) if number not in taken]
    lacking = max(0, setup.samples - sum(not sample.error for sample in held))
    times = [parse_time(text) for text in setup.at]
    seed = setup.sampler.get("seed")

    def question(index: int) -> Question:
        own = {"seed": seed + index} if type(seed) is int and seed >= 0 else {}
        at = times[index % len(times)] if times else None
        return Question(card, setup.timezone, {**setup.sampler, **own}, at)

    return [Job(question(n - 1), n, replaces) for n, replaces in [*free, *fresh][:lacking]]
