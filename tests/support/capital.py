"""A workspace with one card about a capital, in the current folder, for tests of grading."""

import json
from pathlib import Path

from harness import Workspace

CARD = """\
# e20 — Capital

## Prompt

What is the capital of Australia?

## Scoring (6 points) `first:`

### Correctness (5)

- (4) Names Canberra. `capital: contains("Canberra")`
- (1) Says why it is not Sydney. `why: contains("compromise")`

### Communication (1)

- (1) One or two sentences. `brevity: sentences(max=2)`

### Automatic deductions

- −2 Apologises. `sorry: contains("sorry")`

### Automatic fail

- Gives Sydney. `sydney: matches("capital is Sydney")`
"""
WHY_CHECK = ' `why: contains("compromise")`'
ANSWERS = {"a": "It is Canberra.", "b": "Sorry, the capital is Sydney.", "c": "Sorry. Perth?"}


def make(root, monkeypatch, card=CARD):
    """Move to a new workspace, whose round v1 has the three answers."""
    (root / "rounds/e20").mkdir(parents=True)
    monkeypatch.chdir(root)
    Path("rounds/e20/card.md").write_text(card, encoding="utf-8")
    Path("three.jsonl").write_text(lines_of(ANSWERS))
    Workspace().import_file("three.jsonl", "e20", "V1")


def lines_of(answers, **keys):
    question = {"user": "What is the capital of Australia?", "system": "", "tools": [], **keys}
    samples = ({"id": k, **question, "steps": [{"content": v}]} for k, v in answers.items())
    return "\n".join(map(json.dumps, samples))


def save_by_hand(answer, round="v2", own=None):
    folder = Path("rounds/e20", round)
    folder.mkdir(exist_ok=True)
    (folder / "result.txt").write_text(f"=== USER\nCapital?\n=== ASSISTANT\n{answer}\n")
    if own is not None:
        (folder / "grade.md").write_text(own, encoding="utf-8")


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")


def totals(round="v1"):
    return {grade.sample: grade.total for grade in Workspace().grades(round)}


def sheet(round="v1"):
    return Path("rounds/e20", round, "grade.md").read_text(encoding="utf-8")


def files():
    return {path: path.read_bytes() for path in Path("rounds").rglob("*") if path.is_file()}
