"""A new workspace, from the bundled cards and notebooks."""

from pathlib import Path

from harness.errors import InputError
from harness.records.files import read_text, write_text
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


def make_workspace(root: Path, examples: bool) -> None:
    """Add what the folder lacks. Nothing that it already holds is touched."""
    if root.is_file():
        raise InputError("this is a file; name a folder.", root)
    store, shipped = Store(root), Store(bundled("rounds").parent)
    if examples and store.rounds() and not _holds_examples(store, shipped):
        problem = "this workspace has rounds of its own, which the examples would mix with"
        raise InputError(f"{problem}; put the examples in a new folder.", root)
    files = {root / "notebooks" / path.name: path for path in bundled("notebooks").glob("*.ipynb")}
    own = {name.lower() for name in store.card_names()}
    for name in (name for name in shipped.card_names() if examples or name not in own):
        sources = [shipped.folder / name / "card.md"]
        sources += (shipped.folder / name).glob("v*/*.*") if examples else []
        files |= {store.folder / path.relative_to(shipped.folder): path for path in sources}
    texts = {target: read_text(source) for target, source in files.items()}
    for target, text in (texts | {root / "harness.toml": _SETTINGS}).items():
        if not target.exists():
            write_text(target, text)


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
    if not path.exists():
        write_text(path, read_text(bundled("notebooks") / name))
    return path
