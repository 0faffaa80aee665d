"""How a round was asked, in words, and how that differs from another round."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.grading.result import Result
from harness.records.transcripts.sample import Sample

SYSTEM = "System prompt"
_UNKNOWN = "not recorded"
_SERVERS = {"openai": "OpenAI-compatible", "openwebui": "Open WebUI", "import": "imported"}
_MODEL_FILE = re.compile(r"(?is)(?:[/\\~.]|[a-z]:[/\\]).*|.*\.gguf")


@dataclass(frozen=True)
class Difference:
    what: str
    before: str
    after: str


def note_of(results: Sequence[Result]) -> str:
    return _distinct((result.setup.note for result in results), " ")


def facts(results: Sequence[Result]) -> dict[str, str]:
    """The round's set-up. Samples supply what an imported file did not state. No path is shown."""
    setups = [result.setup for result in results]
    samples = [sample for result in results for sample in result.transcript.samples]
    models = [setup.model for setup in setups] + [sample.model or "" for sample in samples]
    systems = [_system(r, r.setup.system) for r in results if r.card.system is None]
    tools = [_tools(r, r.setup.tools) for r in results if r.card.tools is None]
    found = {
        "Model": _distinct(map(_model_name, dict.fromkeys(models))) or _UNKNOWN,
        "Server": _distinct(s.server or _SERVERS.get(s.backend, s.backend) for s in setups),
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
            found[f"{SYSTEM} of {result.card.name}"] = _system(result)
        if result.card.tools is not None:
            found[f"Tools of {result.card.name}"] = _tools(result)
    return {what: value for what, value in found.items() if value}


def differences(a: Sequence[Result], b: Sequence[Result]) -> list[Difference]:
    """What differs on the cards that both rounds asked."""
    both = {result.card.name for result in a} & {result.card.name for result in b}
    old, new = (facts([r for r in side if r.card.name in both or not both]) for side in (a, b))
    return [
        Difference(what, old.get(what, "not set"), new.get(what, "not set"))
        for what in new | old
        if old.get(what) != new.get(what)
    ]


def _distinct(values: Iterable[str], between: str = ", ") -> str:
    return between.join(dict.fromkeys(filter(None, values)))


def _model_name(model: str) -> str:
    return re.split(r"[/\\]", model)[-1] if _MODEL_FILE.fullmatch(model) else model


def _first(result: Result) -> Sample:
    samples = result.transcript.samples
    return next((sample for sample in samples if not sample.error), samples[0])


def _system(result: Result, template: str | None = None) -> str:
    text = _first(result).system if template is None else template
    return _UNKNOWN if text is None else text or "none"


def _tools(result: Result, offered: tuple[str, ...] | None = None) -> str:
    names = _first(result).tools if offered is None else offered
    return _UNKNOWN if names is None else ", ".join(sorted(names)) or "none"
