"""The set-up that a run asks under, and the rule that one round has only one."""

from collections.abc import Callable, Sequence
from typing import Any

from harness.backends.kinds import BACKENDS, EMBEDDED, OPENAI, BackendKind, kind_of
from harness.errors import InputError
from harness.records.attached import attached, digests
from harness.records.cards.card import Card
from harness.records.cards.tools import tool_digest
from harness.records.settings import Settings
from harness.records.times import zone
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Sample, Setup
from harness.running import plan
from harness.running.clock_times import moments

DEFAULT_SAMPLES = 5
LONGEST_VALUE_SHOWN = 200

# What a resumed round must keep. The address is not among these, as a server may move.
KNOWN_AT_ONCE = ("backend", "timezone", "at", "fail_tools")
KNOWN_ON_CONTACT = ("model", "server", "sampler", "system", "tools")


class SetupChanged(InputError):
    """A round cannot take more samples, as they would not be asked like those that it has."""

    def __init__(self, round: str, what: str) -> None:
        super().__init__(
            f"{round} cannot be resumed with a different set-up: {what}; "
            "leave out --round to start a new round."
        )
        self.what = what


def wanted_setup(
    settings: Settings,
    stored: Setup | None,
    at: Sequence[str],
    fail_tools: Sequence[str],
    say: Callable[[str], None],
) -> Setup:
    """What the user set, and for the rest what the round already has."""
    old = stored or Setup()
    kind = _backend(settings, old)
    timezone = settings.timezone or old.timezone or _machine_zone()
    times = moments(at, zone(timezone), say) or old.at
    system, system_origin = _system(settings, old, kind)
    # Tools that came from the server are left for it to tell again, so that a change is seen.
    old_tools = None if old.tools and kind.owns_prompt_and_tools else old.tools
    return Setup(
        backend=kind.name,
        base_url=settings.base_url or old.base_url,
        model=settings.model or old.model,
        sampler=old.sampler | settings.sampler,
        timezone=timezone,
        system=system,
        system_origin=system_origin,
        tools=old_tools if settings.tools is None else settings.tools,
        at=times,
        fail_tools=tuple(sorted(set(fail_tools))) or old.fail_tools,
        note=old.note,
        cards=old.cards,
        samples=settings.samples or old.samples or max(DEFAULT_SAMPLES, len(times)),
        default_samples=not settings.samples and (old.default_samples or not old.samples),
        example=old.example,
        trial=old.trial,
        varied=old.varied,
        variants=old.variants,
    )


def _backend(settings: Settings, old: Setup) -> BackendKind:
    if settings.backend:
        return kind_of(settings.backend)
    # A round keeps its backend, unless an address is given for one that starts its own server.
    if old.backend and not (settings.base_url and kind_of(old.backend).starts_server):
        return kind_of(old.backend)
    return OPENAI if settings.base_url else EMBEDDED


def _system(settings: Settings, old: Setup, kind: BackendKind) -> tuple[str | None, str]:
    """The system prompt to ask for, and its origin if it is a stored one that a server made."""
    if settings.system is not None:
        return settings.system, ""
    if kind.owns_prompt_and_tools:  # The backend works out which part of it the user added.
        return old.system, old.system_origin
    if old.system_origin:  # The server adds it again, and tells us if it has changed.
        return None, ""
    return old.system, ""


def _machine_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return zone(get_localzone_name() or "").key
    except (InputError, LookupError, ValueError, OSError):
        raise InputError("cannot tell this machine's time zone; give --timezone.") from None


def refuse_change(round: str, stored: Setup, setup: Setup, keys: Sequence[str]) -> None:
    """Raise if `setup` differs from the round's stored one in any of `keys`."""
    changes = []
    for key in keys:
        old, new = getattr(stored, key), getattr(setup, key)
        if old != new:
            changes.append(f"{key.replace('_', ' ')} was {_shown(old)} and is now {_shown(new)}")
    if changes:
        raise SetupChanged(round, "; ".join(changes))


def _shown(value: Any) -> str:
    if not value:
        return "none"
    text = ", ".join(value) if isinstance(value, tuple) else repr(value)
    return text[:LONGEST_VALUE_SHOWN]


def card_change(card: Card, transcript: Transcript) -> str | None:
    """Why new samples of a card would not match its stored ones, as a clause, if they would not.

    A sample shows what its card gave the model, so an edit since then can be seen.
    """
    setup = transcript.setup
    if transcript.samples and setup.backend not in BACKENDS:
        return f"its samples of {card.name} came from elsewhere"
    ours = [sample for sample in transcript.samples if sample.number and not sample.error]
    if not ours:
        return None
    sample = ours[0]
    if bool(card.table) != bool(sample.case):
        return f"{card.name} has {'gained' if card.table else 'lost'} its cases"
    if (card.attachments or sample.attachments) and _files_changed(card, ours):
        return f"the attached files of {card.name} have changed"
    card = card.for_case(sample.case)
    if tuple(turn.user for turn in sample.turns) != card.prompts:
        return f"the prompt of {card.name} has changed"
    if kind_of(setup.backend).owns_prompt_and_tools:
        return None
    given = plan.unanswered(card, setup, sample.turns[0].asked_at)
    if sample.tools != given.tools or _scripted_tool_changed(card, sample):
        return f"the tools of {card.name} have changed"
    system_is_the_servers = setup.system_origin and card.system is None
    if sample.system != given.system and not system_is_the_servers:
        return f"the system prompt of {card.name} has changed"
    return None


def _scripted_tool_changed(card: Card, sample: Sample) -> bool:
    now = {
        tool.name: tool_digest(tool.description, tool.parameters, tool.script)
        for tool in card.tools or ()
        if tool.is_canned
    }
    return any(now.get(name, digest) != digest for name, digest in sample.tool_digests.items())


def _files_changed(card: Card, samples: Sequence[Sample]) -> bool:
    """Each case may have files of its own. Those of a case that is gone no longer matter."""
    held = {card.case_key(sample.case): sample.attachments for sample in samples}
    try:
        return any(
            held[key] != digests(attached(filled))
            for filled in card.each_case()
            if (key := card.case_key(filled.case)) in held
        )
    except InputError:
        return True
