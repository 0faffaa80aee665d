"""How a round was asked, in words, and how that differs from another round."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.tally import by_case
from harness.backends.kinds import BACKENDS
from harness.grading.result import Result
from harness.records.transcripts.sample import Sample, Setup
from harness.records.trials import set_values

SYSTEM = "System prompt"
_UNKNOWN = "not recorded"
_UNSET = "not set"
_SERVERS = {"openai": "OpenAI-compatible", "openwebui": "Open WebUI", "import": "imported"}
# A model that is named by a path, whose folders are nobody else's business.
_MODEL_FILE = re.compile(
    r"""
      [/\\~.] .*       # from the root, the home or the current folder
    | [a-z]:[/\\] .*   # from a Windows drive
    | .* \.gguf
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


@dataclass(frozen=True)
class Difference:
    """One part of the set-up that reads differently in two rounds."""

    what: str
    before: str
    after: str

    @property
    def is_known(self) -> bool:
        """Whether both rounds recorded it. If not, it may well have stayed the same."""
        return _UNKNOWN not in (self.before, self.after)


def note_of(results: Sequence[Result]) -> str:
    """What the user wrote about a round."""
    return _distinct((result.setup.note for result in results), " ")


def trial_of(results: Sequence[Result]) -> str:
    """The name of the trial that a round belongs to, which is empty for an ordinary round."""
    return next((result.setup.trial for result in results if result.setup.trial), "")


def label_of(results: Sequence[Result]) -> str:
    """A short name for a round's set-up: what its trial varied, or else its note."""
    setup = next((result.setup for result in results if result.setup.varied), None)
    if setup is None:
        return note_of(results)
    return ", ".join(_varied(setup, key) for key in set_values(setup.varied))


def _varied(setup: Setup, key: str) -> str:
    """A prompt's text and an address go by number, so that a label may stand in any report."""
    value = setup.varied[key]
    if key == "model":
        return _model_name(value)
    if key == "temperature":
        return f"temperature {value:g}"
    if key == "system" and not value:
        return "no system prompt"
    if key == "system" and "system_file" in setup.varied:
        return str(setup.varied["system_file"])
    tried = [variant.get(key) for variant in [*setup.variants.values(), setup.varied]]
    number = list(dict.fromkeys(filter(None, tried))).index(value) + 1
    return f"system prompt {number}" if key == "system" else f"server {number}"


def facts(results: Sequence[Result], beside: Sequence[Result] = ()) -> dict[str, str]:
    """The round's set-up. Samples supply what an imported file did not state. No path is shown.

    A case may fill in a card's system prompt, so that is taken from one that `beside` asked too.
    """
    others = {result.card.name: by_case(result) for result in beside}
    setups = [result.setup for result in results]
    samples = [sample for result in results for sample in result.transcript.samples]
    models = [setup.model for setup in setups] + [sample.model or "" for sample in samples]
    systems = [_system(each, each.setup.system) for each in results if each.card.system is None]
    tools = [_tools(each, each.setup.tools) for each in results if each.card.tools is None]
    servers = [setup.server or _SERVERS.get(setup.backend, setup.backend) for setup in setups]
    found = {
        "Model": _distinct(map(_model_name, dict.fromkeys(models))) or _UNKNOWN,
        "Server": _distinct(servers),
        SYSTEM: _distinct(systems, "\n\n"),
        "System prompt's origin": _distinct(setup.system_origin for setup in setups),
        "Tools": _distinct(tools, "; "),
        "Tools made to fail": _distinct(name for setup in setups for name in setup.fail_tools),
        "Sampler": _distinct(
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for setup in setups
            for key, value in sorted(setup.sampler.items())
        ),
        "Time zone": _distinct(sorted(sample.timezone or "" for sample in samples)),
        "Fixed time": _distinct(moment for setup in setups for moment in setup.at),
    }
    for result in results:
        if result.card.system is not None:
            shared = by_case(result).keys() & others.get(result.card.name, {}).keys()
            found[f"{SYSTEM} of {result.card.name}"] = _system(
                result, None, min(shared, default="")
            )
        if result.card.tools is not None:
            found[f"Tools of {result.card.name}"] = _tools(result)
    return {what: value for what, value in found.items() if value}


def differences(a: Sequence[Result], b: Sequence[Result]) -> list[Difference]:
    """What differs on the cards that both rounds asked, or on all if they share none."""
    both = {result.card.name for result in a} & {result.card.name for result in b}
    if both:
        a = [result for result in a if result.card.name in both]
        b = [result for result in b if result.card.name in both]
    old, new = facts(a, b), facts(b, a)
    return [
        Difference(what, old.get(what, _absent(a, what)), new.get(what, _absent(b, what)))
        for what in new | old
        if old.get(what) != new.get(what)
    ]


def remark(rounds: Mapping[str, Sequence[Result]], found: Sequence[Difference]) -> str:
    """What the differences that were `found` between the rounds leave unsaid."""
    unknown = {round: _unrecorded(results) for round, results in rounds.items()}
    parts = _distinct(part for parts in unknown.values() for part in parts)
    if not parts:
        return "" if found else "The model, system prompt, tools and sampler are the same."
    where = " or ".join(round for round, parts in unknown.items() if parts)
    return f"Not recorded in {where}, so a change there would not show: {parts}."


def _unrecorded(results: Sequence[Result]) -> list[str]:
    known = facts(results)
    parts = [what.lower() for what in ("Model", SYSTEM, "Tools") if _UNKNOWN in known.get(what, "")]
    return parts if _was_run(results) else [*parts, "sampler"]


def _was_run(results: Sequence[Result]) -> bool:
    return all(result.setup.backend in BACKENDS for result in results)


def _absent(results: Sequence[Result], what: str) -> str:
    """Our own runs record all that was set. A file from elsewhere does not show its sampler."""
    return _UNKNOWN if what == "Sampler" and not _was_run(results) else _UNSET


def _distinct(values: Iterable[str], between: str = ", ") -> str:
    return between.join(dict.fromkeys(filter(None, values)))


def _model_name(model: str) -> str:
    return re.split(r"[/\\]", model)[-1] if _MODEL_FILE.fullmatch(model) else model


def _first(result: Result, case: str = "") -> Sample:
    samples = [g.transcript for g in by_case(result)[case]] if case else result.transcript.samples
    return next((sample for sample in samples if not sample.error), samples[0])


def _system(result: Result, template: str | None, case: str = "") -> str:
    text = _first(result, case).system if template is None else template
    if text is None:
        return _UNKNOWN
    return text or "none"


def _tools(result: Result, offered: tuple[str, ...] | None = None) -> str:
    names = _first(result).tools if offered is None else offered
    if names is None:
        return _UNKNOWN
    return ", ".join(sorted(names)) or "none"
