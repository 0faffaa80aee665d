"""A new workspace, from the bundled cards and notebooks."""

from pathlib import Path

from harness.errors import InputError
from harness.records.files import read_bytes, replace_bytes
from harness.records.store import Store, bundled

_SETTINGS = """\
# Flags beat HARNESS_* variables, which beat this file. A key goes in HARNESS_API_KEY, never here.
# With no server set, the harness asks its small embedded model.

# base_url = "http://localhost:11434/v1"   # Ollama, llama.cpp, vLLM or any OpenAI-compatible API
# backend = "openwebui"                    # if base_url is an Open WebUI
# model = "qwen3"
# timezone = "America/New_York"
# system = "{{CURRENT_WEEKDAY}}, {{CURRENT_DATE}}"
# samples = 5
"""


def make_workspace(root: Path, examples: bool, starter_cards: bool = False) -> None:
    """Add what the folder `root` lacks. Nothing that it already holds is touched.

    `examples` adds the bundled cards with their recorded rounds. Without it, a folder that has
    cards gets the bundled ones only if `starter_cards` is set.
    """
    if root.is_file():
        raise InputError("this is a file; name a folder.", root)
    store, shipped = Store(root), Store(bundled("rounds").parent)
    if examples and store.rounds() and not _holds_examples(store, shipped):
        problem = "this workspace has rounds of its own, which the examples would mix with"
        raise InputError(f"{problem}; put the examples in a new folder.", root)
    for notebook in bundled("notebooks").glob("*.ipynb"):
        own_notebook(root, notebook.name)
    if examples or starter_cards or not store.card_names():
        _add_cards(store, shipped, with_rounds=examples)
    _write_if_absent(root / "harness.toml", _SETTINGS.encode())


def _add_cards(store: Store, shipped: Store, with_rounds: bool) -> None:
    own = {name.lower() for name in store.card_names()}
    for name in shipped.card_names():
        if name in own and not with_rounds:
            continue
        sources = [file for file in (shipped.folder / name).glob("[!.]*") if file.is_file()]
        if with_rounds:
            sources += (file for file in (shipped.folder / name).glob("v*/**/*") if file.is_file())
        for source in sources:
            _write_if_absent(store.folder / source.relative_to(shipped.folder), read_bytes(source))


def _write_if_absent(path: Path, data: bytes) -> None:
    if not path.exists():
        replace_bytes(path, None, data)


def _holds_examples(store: Store, shipped: Store) -> bool:
    """Whether every round here that an example would join is that example."""
    return all(
        card in shipped.card_names()
        and store.transcript(card, round) == shipped.transcript(card, round)
        for round in shipped.rounds()
        for card in store.cards_in(round)
    )


def own_notebook(root: Path, name: str) -> Path:
    """The workspace's copy of a bundled notebook, which is made if it has none."""
    path = root / "notebooks" / name
    _write_if_absent(path, read_bytes(bundled("notebooks") / name))
    return path
