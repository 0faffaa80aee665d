"""Settings: flags beat the environment, which beats harness.toml. Keys are never among them."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from harness.errors import InputError, located
from harness.records.fences import FENCE
from harness.records.files import line_at, read_text
from harness.records.mcp_settings import McpServer, mcp_servers
from harness.records.times import zone

JUDGE_MODES = ("reasoned", "quick")
MAX_SETTINGS_BYTES = 2**20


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
    mcp: dict[str, McpServer] = field(default_factory=dict)
    allow_personal_account: bool = False  # on Open WebUI
    judge_base_url: str | None = None
    judge_model: str | None = None
    judge_mode: str = "quick"
    _named_url: str | None = None  # No setting: what `base_url` was before `aimed_at`.

    @property
    def named_url(self) -> str:
        """The address that the user set, which HARNESS_API_KEY belongs to. Empty if none."""
        return (self.base_url or "") if self._named_url is None else self._named_url

    def aimed_at(self, address: str | None) -> Self:
        """The settings with another address, which does not take over the user's key."""
        return replace(self, base_url=address, _named_url=self.named_url)


_KEYS = tuple(key for key in Settings.__dataclass_fields__ if not key.startswith("_"))
_FROM_ENVIRONMENT = (
    "backend",
    "base_url",
    "model",
    "timezone",
    "judge_base_url",
    "judge_model",
    "judge_mode",
)
_LISTS = ("tools", "http_hosts", "plugins")
_RANGES = {
    "samples": (1, 10**6),
    "concurrency": (1, 512),
    "timeout": (0.01, 10**6),
    "retries": (0, 20),
}
# The parts of a request that the harness fills in, which a sampler value must not replace.
_OURS_TO_SEND = ("model", "messages", "tools")

# http or https, a name or a bracketed IPv6 address, and then a port and a path if there are any.
_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?(?:/\S*)?", re.IGNORECASE)
# The one query that is known to hold no secret. Azure's deployments need it.
_API_VERSION = re.compile(r"api-version=[\w.-]+")
_DECIMAL = re.compile(r"-?[0-9]*\.?[0-9]+")


def system_prompt(written: str, *folders: Path) -> str:
    """The prompt that a user's text stands for. `@@` at its start stands for one `@`.

    `@FILE` stands for that file's text, from the first of `folders` that has it.
    """
    if not written.startswith("@") or written.startswith("@@"):
        return written.removeprefix("@")
    for folder in folders:
        # Unlike Path's methods, these two do not raise for a long text or an unknown user.
        file = folder / os.path.expanduser(written[1:])  # noqa: PTH111
        if written[1:] and os.path.exists(file):  # noqa: PTH110
            return read_text(file).strip()
    raise InputError(
        f"there is no file {written[1:200]!r} to read the system prompt from; "
        "correct the path, or write @@ for a prompt that starts with @."
    )


def read_settings(path: Path, backends: Collection[str] = ()) -> Settings:
    """The settings in the file at `path`, if there is one, and in the environment.

    `backends` is as for `checked`.
    """
    values = {}
    if path.exists():
        for key, value, line in _entries(path):
            with located(path, line):
                values[key] = checked(key, value, backends)
    for key in _FROM_ENVIRONMENT:
        variable = f"HARNESS_{key.upper()}"
        if value := os.environ.get(variable):
            with located(Path(variable)):
                values[key] = checked(key, value, backends)
    values["mcp"] = {name: each.under(path.parent) for name, each in values.get("mcp", {}).items()}
    return Settings(**values)


def _entries(path: Path) -> Iterator[tuple[str, Any, int | None]]:
    """Each setting in the file, with its line. `model` under `[judge]` is `judge_model`."""
    text = read_text(path, MAX_SETTINGS_BYTES)
    for name, value in _parse(text, path).items():
        if name.lower() == "judge" and isinstance(value, dict):
            table_start = max(0, text.lower().find("[judge"))
            for inner, item in value.items():
                yield f"judge_{_key(inner)}", item, _line_of(inner, text, table_start)
        else:
            yield _key(name), value, _line_of(name, text, 0)


def _key(written: str) -> str:
    return written.lower().replace("-", "_")


def _line_of(name: str, text: str, start: int) -> int | None:
    # The name opens a line, perhaps after a table's bracket or a quote.
    opening = re.compile(rf"^[ \t\[\"']*{re.escape(name)}\b", re.MULTILINE)
    found = opening.search(text, start)
    return line_at(text, found.start()) if found else None


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError:  # Pasted from a page, it has a fence or no-break spaces.
            return tomllib.loads(re.sub(rf"(?m)^{FENCE}\w*$", "", text.replace("\xa0", " ")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"line (?P<line>\d+)", str(error))  # tomllib tells it only in words.
        problem = f'this is not TOML ({error}); write each setting like model = "qwen3".'
        raise InputError(problem, path, int(place["line"]) if place else None) from None


def checked(key: str, value: Any, backends: Collection[str] = ()) -> Any:
    """The setting `key` with its `value` in the proper form, or an InputError.

    `backends` holds the names in the table of backends, which lies in a layer above this one.
    Without them, a wrong name is refused only when it is used.
    """
    if key.endswith(("key", "token", "password")):
        raise InputError("keys do not belong in a file; remove it and set HARNESS_API_KEY.")
    if key not in _KEYS:
        close = difflib.get_close_matches(key, _KEYS, 1) or _KEYS
        raise InputError(f"there is no setting {key!r}; use {', '.join(close)}.")
    if key == "sampler":
        return _sampler(value)
    if key == "mcp":
        return mcp_servers(value)
    if key in _LISTS:
        return _names(key, value)
    if key in _RANGES:
        return _number(key, value)
    if key == "allow_personal_account":
        if not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, without quotes.")
        return value
    if not isinstance(value, str):
        raise InputError(f"{key} must be text in quotes.")
    if key == "system":
        return value
    value = value.strip()
    if key == "backend":
        return _choice("the backend", value, backends)
    if key == "judge_mode":
        return _choice("the judge's mode", value, JUDGE_MODES)
    if key.endswith("base_url"):
        return _address(value)
    if key == "timezone":
        return zone(value).key
    return value


def _names(key: str, value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise InputError(f'{key} must be a list of names, like ["one", "two"].')
    return tuple(items)


def _number(key: str, value: Any) -> float:
    low, high = _RANGES[key]
    number: float = int(value) if isinstance(value, str) and value.isdecimal() else value
    kinds = (int, float) if key == "timeout" else (int,)
    if type(number) not in kinds or not low <= number <= high:
        raise InputError(f"{key} must be a number from {low} to {high:,}.")
    return number


def _choice(what: str, written: str, choices: Collection[str]) -> str:
    name = re.sub(r"[-_ ]", "", written.lower())  # "Open WebUI" is a way to write a name.
    if choices and name not in choices:
        raise InputError(f"{what} must be one of {', '.join(choices)}.")
    return name


def _address(written: str) -> str:
    url, _, query = written.partition("?")
    # The address is recorded with the round, so nothing in it may be a secret.
    if "@" in url or (query and not _API_VERSION.fullmatch(query)):
        raise InputError(
            "the address must hold no password, and no query but api-version; "
            "set HARNESS_API_KEY instead."
        )
    if not _ADDRESS.fullmatch(url):
        raise InputError(f"{url!r} is not an address; write it like http://localhost:11434/v1.")
    url = url.rstrip("/").removesuffix("/chat/completions")
    return f"{url}?{query}" if query else url


def _sampler(value: Any) -> dict[str, Any]:
    try:
        table: dict[str, Any] = json.loads(json.dumps({**value}, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError("sampler must be a table of values, like temperature = 0.7.") from None
    if table.get("n", 1) != 1:
        raise InputError("a reply is one sample, so n must be 1; set samples above [sampler].")
    for key, item in table.items():
        if key == "stream":
            raise InputError("replies are streamed wherever the server allows it; remove stream.")
        if key in _OURS_TO_SEND or key in _KEYS or key.endswith("api_key"):
            raise InputError(f"{key} is not a sampler value; move it above [sampler].")
        # A number in quotes is meant as a number, unless it is the text to stop at.
        if key != "stop" and isinstance(item, str) and _DECIMAL.fullmatch(item):
            table[key] = float(item) if "." in item else int(item)
    return table
