"""A trial: several set-ups tried side by side, each as an ordinary round."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records.settings import Settings, checked, system_prompt

VARIABLE_KEYS = ("model", "system", "temperature", "base_url")

Variant = dict[str, Any]
"""One value for each key that a trial varies, and `system_file` if its prompt came from one."""

Trial = dict[str, Variant]
"""Each round of a trial, in order, with its varied values."""


def read_pairs(pairs: Sequence[str]) -> dict[str, list[str]]:
    """The values for each key, from texts like `model=qwen3`, in the order given."""
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(
                f"--vary {pair[:60]} names no value; write it like --vary model=qwen3."
            )
        values.setdefault(key.strip().lower().replace("-", "_"), []).append(value)
    return values


def combinations(vary: Mapping[str, Sequence[Any]], root: Path) -> list[Variant]:
    """Every combination of the values. The first key changes slowest, as in nested loops."""
    choices = {key: _choices(key, values, root) for key, values in vary.items()}
    variants = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
    if len(variants) < 2:
        fix = "give a key once for each value, like --vary model=a --vary model=b"
        raise InputError(f"a trial needs two set-ups or more; {fix}.")
    for written, prompt in zip(vary.get("system", ()), choices.get("system", ()), strict=True):
        if written.startswith("@") and not written.startswith("@@"):
            for variant in variants:
                if variant["system"] == prompt:
                    variant["system_file"] = Path(written[1:]).name
    return variants


def set_values(variant: Variant) -> Variant:
    """What a variant sets. A stored one may come from anyone, so it gets no other say."""
    return {key: value for key, value in variant.items() if key in VARIABLE_KEYS}


def settings_for(variant: Variant, settings: Settings) -> Settings:
    """The settings with the variant's values in place of their own."""
    values = set_values(variant)
    if "base_url" in values:
        settings = settings.aimed_at(values.pop("base_url"))
    if "temperature" in values:
        values["sampler"] = settings.sampler | {"temperature": values.pop("temperature")}
    return replace(settings, **values)


def values_in(settings: Settings) -> Variant:
    """What the settings give each key that can be varied, if they give it anything."""
    values = vars(settings) | {"temperature": settings.sampler.get("temperature")}
    return {key: values[key] for key in VARIABLE_KEYS if values[key] is not None}


def _choices(key: str, values: Sequence[Any], root: Path) -> list[Any]:
    if key not in VARIABLE_KEYS:
        raise InputError(f"{key!r} cannot be varied; choose among {', '.join(VARIABLE_KEYS)}.")
    if not isinstance(values, list | tuple):
        raise InputError(f"the values of {key} must be a list, like {{{key!r}: [one, another]}}.")
    choices = [_value(key, value, root) for value in values]
    for index, choice in enumerate(choices):
        if choice in choices[:index]:
            raise InputError(f"{key} has the value {str(choice)[:60]!r} twice; leave one out.")
    return choices


def _value(key: str, value: Any, root: Path) -> Any:
    if key == "temperature":
        return _temperature(value)
    value = checked(key, value)
    if key == "model" and not value:
        raise InputError("a model to vary has no name; write it like --vary model=qwen3.")
    return system_prompt(value, Path(), root) if key == "system" else value


def _temperature(value: Any) -> float:
    problem = f"{str(value)[:60]!r} is no temperature; give each one as --vary temperature=0.7."
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(problem) from None
    if not 0 <= number < float("inf"):
        raise InputError(problem)
    return number
