"""What a run would ask, and all that it refuses before it asks. `run` and `check` share this."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType

from harness.backends.kinds import kind_of
from harness.backends.tools import Toolbox
from harness.checks.registry import all_checks
from harness.errors import InputError
from harness.grading.scorer import Scorer
from harness.records.attached import attached
from harness.records.cards.card import Card
from harness.records.files import MAX_FILE_BYTES
from harness.records.number_format import counted
from harness.records.settings import Settings
from harness.records.store import Store
from harness.records.transcripts.reader import Transcript
from harness.records.transcripts.sample import Setup
from harness.records.trials import Variant
from harness.running import plan, setups, variants
from harness.running.server import Target, allow_fallback

Say = Callable[[str], None]

MOST_RECORDED_BYTES = MAX_FILE_BYTES // 2


@dataclass(frozen=True)
class Request:
    """What the user asks of a run, besides its settings.

    Attributes:
        cards: The cards that were named. None means all, or those that the round set out to ask.
        given: The names of the settings that were given for this run alone.
    """

    cards: Sequence[Card] | None = None
    at: Sequence[str] = ()
    fail_tools: Sequence[str] = ()
    note: str = ""
    given: Collection[str] = ()
    plugins: Sequence[ModuleType] = ()


@dataclass
class Preflight:
    """One round, worked out as far as it can be without asking the model.

    Attributes:
        held: What the round holds already, by card.
        stored: The set-up of a round that is resumed.
        cards: The cards that can be asked, as far as is known.
        skipped: For each card that a run goes on without, why.
        faults: For each card that stops a run, why.
    """

    round: str
    request: Request
    held: dict[str, Transcript]
    stored: Setup | None
    wanted: Setup
    cards: list[Card]
    skipped: dict[str, str]
    faults: dict[str, str]

    def try_cards(self, attempt: Callable[[Card], object]) -> None:
        """Move to the `faults` each card for which `attempt` raises an InputError."""
        for card in self.cards:
            try:
                attempt(card)
            except InputError as error:
                self.faults[card.name] = str(error)
        self.cards = [card for card in self.cards if card.name not in self.faults]

    def try_tools(self, toolbox: Toolbox) -> None:
        """Find the cards whose tools cannot be made. Raises if the round's cannot."""
        if not kind_of(self.wanted.backend).owns_prompt_and_tools:
            toolbox.pick(self.wanted.tools or ())
            self.try_cards(lambda card: toolbox.pick(card.tools or ()))

    def confirm(self, target: Target) -> None:
        """Go on with what only the server could tell."""
        if self.stored:
            setups.refuse_change(self.round, self.stored, target.setup, setups.KNOWN_ON_CONTACT)
        self.try_tools(target.toolbox)
        for card in list(self.cards):
            if reason := target.backend.skips(card):
                left_out = self.faults if self.request.cards else self.skipped
                left_out[card.name] = f"{reason}."
                self.cards.remove(card)
        if self.cards and not self.stored:
            self._refuse_unsent_tools(target.setup)
            self._refuse_replaced_settings()

    def refuse_faults(self) -> None:
        """Raise if a card stops the run."""
        if self.faults:
            advice = "Fix that, or name only the cards to ask."
            raise InputError("\n".join([*cannot_ask(self.faults), advice]))

    def _refuse_unsent_tools(self, setup: Setup) -> None:
        offered = {name for card in self.cards for name in tools_of(card, setup)}
        takes_rounds_tools = any(card.tools is None for card in self.cards)
        if takes_rounds_tools and self.wanted.tools and not setup.tools:
            raise InputError(
                f"{setup.model} cannot be offered {', '.join(self.wanted.tools)}, as its chat "
                "template has no tools; use another model, or --no-tools."
            )
        for name in self.request.fail_tools:
            if name not in offered:
                known = ", ".join(sorted(offered)) or "none"
                raise InputError(f"--fail-tool {name} is not among the tools on offer ({known}).")

    def _refuse_replaced_settings(self) -> None:
        """A card's own prompt and tools replace the round's, but one card at least must use those.

        The same setting in harness.toml is only a default, which any number of cards may replace.
        """
        given, wanted = self.request.given, self.wanted
        if "system" in given and all(c.system not in (None, wanted.system) for c in self.cards):
            replaced = "its own system prompt, so the one given for this run would not be sent"
        elif "tools" in given and all(tools_of(c, wanted) != wanted.tools for c in self.cards):
            replaced = "its own tools, so the tools chosen for this run would have no effect"
        else:
            return
        raise InputError(f"every card to ask has {replaced}; change the cards instead.")


def work_out(
    store: Store,
    request: Request,
    settings: Settings,
    round: str,
    trial: Mapping[str, Variant] | None,
    say: Say,
    may_be_planned: bool = False,
) -> Preflight:
    """What can be told of a round without its server. Raises for a set-up that cannot be asked.

    `may_be_planned` is for a round that the user named, which a stored trial may have reserved.
    """
    held = plan.transcripts(store, round)
    stored = plan.stored_setup(held)
    inherited = stored
    if may_be_planned and not (stored or trial):
        inherited = variants.planned_setup(store, round)
    skipped: dict[str, str] = {}
    cards = list(request.cards or _readable(store, inherited, skipped))
    for card in cards:
        held[card.name] = held.get(card.name) or store.transcript(card.name, round)
        if change := setups.card_change(card, held[card.name]):
            raise setups.SetupChanged(round, change)

    wanted = setups.wanted_setup(settings, inherited, request.at, request.fail_tools, say)
    if not (settings.timezone or inherited) and wanted.timezone != _last_zone(store):
        say(f"No time zone is set, so this machine's is used: {wanted.timezone}.")
    if trial:
        wanted = variants.as_variant(wanted, round, trial)
    if stored:
        setups.refuse_change(round, stored, wanted, setups.KNOWN_AT_ONCE)
    elif len(wanted.at) > wanted.samples:
        raise InputError(
            f"--at has {len(wanted.at)} times, and only the first {wanted.samples} would get a "
            f"sample; give --samples {len(wanted.at)}, or fewer times."
        )
    elif not (inherited or settings.backend or settings.base_url or settings.model):
        allow_fallback(store, say)

    flight = Preflight(round, request, held, stored, wanted, cards, skipped, {})
    if not settings.mcp:  # Otherwise the tools are known only once their servers run.
        flight.try_tools(Toolbox(request.plugins, settings.http_hosts, wanted.fail_tools))
    flight.try_cards(Scorer(all_checks(request.plugins)).try_cases)
    flight.try_cards(lambda card: _try_files(card, wanted))
    return flight


def cannot_ask(reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each card that cannot be asked."""
    return [f"{name} cannot be asked: {reason}" for name, reason in reasons.items()]


def tools_of(card: Card, setup: Setup) -> tuple[str, ...]:
    """The names of the tools that a card is offered."""
    if card.tools is None:
        return setup.tools or ()
    return tuple(tool.name for tool in card.tools)


def examples(cards: Sequence[Card]) -> list[Card]:
    """The cards as a server will see them: each filled in with its first case, if it has any."""
    return [next(card.each_case()) for card in cards]


def not_asked(card: Card) -> list[str]:
    """A sentence on each part of a card that looks meant for the model, and will not reach it."""
    found = list(card.unsent)
    if card.table and (cases := card.table.read()).repeats:
        problem = (
            "this row repeats an earlier case in every column that the card uses, so they count as "
            f"one ({counted(len(cases.repeats), 'such row')} in all); remove or change it."
        )
        found.append(str(InputError(problem, cases.path, cases.repeats[0])))
    return found


def _last_zone(store: Store) -> str | None:
    """The zone of the latest round, about which the user has been told already."""
    setups = [plan.first_setup(store, round) for round in store.rounds()[-1:]]
    return next((setup.timezone for setup in setups if not setup.example), None)


def _readable(store: Store, stored: Setup | None, skipped: dict[str, str]) -> list[Card]:
    """The cards of the round, or else of the workspace. The others are added to `skipped`."""
    cards = []
    for name in stored.cards if stored and stored.cards else store.card_names():
        try:
            cards.append(store.card(name))
        except InputError as error:
            skipped[name] = str(error)
    return cards


def _try_files(card: Card, wanted: Setup) -> None:
    """Raise for an attachment that this backend cannot be sent, or that could not be recorded."""
    if not card.attachments:
        return
    files = [file for filled in card.each_case() for file in attached(filled)]
    if kind_of(wanted.backend).reads_files:
        return
    for file in files:
        if file.kind == "other":
            problem = f"{file.name} is neither text nor a PNG, JPEG, GIF or WebP image"
            fix = "save it as one of those, or use --backend openwebui"
            raise InputError(f"{problem}; {fix}.", card.path, file.line)
    # Each sample records its documents whole, and the transcript must stay small enough to read.
    size = sum(file.path.stat().st_size for file in files if file.kind == "text")
    if size * plan.samples_wanted(card, wanted) > MOST_RECORDED_BYTES:
        problem = f"its samples would record over {MOST_RECORDED_BYTES >> 20} MiB of documents"
        raise InputError(f"{problem}; attach shorter ones, or ask for fewer samples.")
