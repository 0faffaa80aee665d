"""Settings: flags beat the environment, which beats harness.toml. Keys are never among them."""

import difflib
import json
import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.errors import InputError, located
from harness.records.files import line_at, read_text
from harness.records.times import zone

BACKENDS = ("openai", "openwebui", "embedded")
_FROM_ENVIRONMENT = ("backend", "base_url", "model", "timezone", "judge_base_url", "judge_model")
_OURS_TO_SEND = ("model", "messages", "tools", "stream")


@dataclass(frozen=True)
class Settings:
    """None means not set, which lets a resumed round keep its own."""

    backend: str | None = None
    base_url: str | None = None
    model: str | None = None
    timezone: str | None = None
    system: str | None = None
    tools: tuple[str, ...] | None = None
    samples: int | None = None
    concurrency: int = 1
    timeout: float = 600  # seconds of silence from the server
    retries: int = 4
    sampler: dict[str, Any] = field(default_factory=dict)
    http_hosts: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    judge_base_url: str | None = None
    judge_model: str | None = None


_LISTS = ("tools", "http_hosts", "plugins")
_RANGES = {
    "samples": (1, 10**6),
    "concurrency": (1, 512),
    "timeout": (0.01, 10**6),
    "retries": (0, 20),
}
_KEYS = tuple(Settings.__dataclass_fields__)


def api_key(variable: str = "HARNESS_API_KEY") -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has; copy the key again.")
    return key


def read_settings(path: Path) -> Settings:
    values = _read_file(path) if path.exists() else {}
    for key in _FROM_ENVIRONMENT:
        variable = f"HARNESS_{key.upper()}"
        if value := os.environ.get(variable):
            with located(Path(variable)):
                values[key] = checked(key, value)
    return Settings(**values)


def _read_file(path: Path) -> dict[str, Any]:
    text = read_text(path, 2**20)
    try:
        table = _parse(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        problem = f'this is not TOML ({error}); write each setting like model = "qwen3".'
        raise InputError(problem, path, int(line[1]) if line else None) from None
    values = {}
    for name, value in table.items():
        nested = name.lower() == "judge" and isinstance(value, dict)
        for written, item in value.items() if nested else [(name, value)]:
            key = ("judge_" if nested else "") + written.lower().replace("-", "_")
            start = text.lower().find("[judge") if nested else 0
            found = re.compile(rf"^[ \t\[\"']*{re.escape(written)}\b", re.M).search(text, start)
            with located(path, found and line_at(text, found.start())):
                values[key] = checked(key, item)
    return values


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:  # Pasted from a web page, it has a fence or no-break spaces.
        return tomllib.loads(re.sub(r"(?m)^```\w*$", "", text.replace("\xa0", " ")))


def checked(key: str, value: Any) -> Any:
    """A setting's value in its proper form."""
    if key.endswith(("key", "token", "password")):
        raise InputError("keys do not belong in a file; remove it and set HARNESS_API_KEY.")
    if key not in _KEYS:
        close = difflib.get_close_matches(key, _KEYS, 1) or _KEYS
        raise InputError(f"there is no setting {key!r}; use {', '.join(close)}.")
    if key == "sampler":
        return _sampler(value)
    if key in _LISTS:
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(x, str) for x in items):
            raise InputError(f'{key} must be a list of names, like ["one", "two"].')
        return tuple(items)
    if key in _RANGES:
        low, high = _RANGES[key]
        value = int(value) if isinstance(value, str) and value.isdecimal() else value
        kinds = (int, float) if key == "timeout" else (int,)
        if type(value) not in kinds or not low <= value <= high:
            raise InputError(f"{key} must be a number from {low} to {high:,}.")
        return value
    if not isinstance(value, str):
        raise InputError(f"{key} must be text in quotes.")
    if key == "system":
        return value
    value = value.strip()
    if key == "backend":
        if (value := re.sub(r"[-_ ]", "", value.lower())) not in BACKENDS:
            raise InputError(f"the backend must be one of {', '.join(BACKENDS)}.")
    elif key.endswith("base_url"):
        return _address(value)
    return zone(value).key if key == "timezone" else value


def _address(url: str) -> str:
    if re.search(r"[@?]", url):
        raise InputError("the address must hold no password or query; set HARNESS_API_KEY instead.")
    if not re.fullmatch(r"(?i)https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?(?:/\S*)?", url):
        raise InputError(f"{url!r} is not an address; write it like http://localhost:11434/v1.")
    return url.rstrip("/").removesuffix("/chat/completions")


def _sampler(value: Any) -> dict[str, Any]:
    try:
        table: dict[str, Any] = json.loads(json.dumps({**value}, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError("sampler must be a table of values, like temperature = 0.7.") from None
    if table.get("n", 1) != 1:
        raise InputError("a reply is one sample, so n must be 1; set samples above [sampler].")
    for key, item in table.items():
        if key != "stop" and isinstance(item, str) and re.fullmatch(r"-?[0-9]*\.?[0-9]+", item):
            table[key] = float(item) if "." in item else int(item)
        if key in _OURS_TO_SEND or key in _KEYS or key.endswith("api_key"):
            raise InputError(f"{key} is not a sampler value; move it above [sampler].")
    return table
