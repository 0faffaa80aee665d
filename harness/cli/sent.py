"""What each card sends to the model, as `harness check` shows it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.errors import InputError
from harness.records.number_format import counted

if TYPE_CHECKING:
    from harness.records.cards.card import Card
    from harness.records.cards.tools import CardTool
    from harness.records.settings import Settings


def sent_by(card: Card, settings: Settings) -> Iterator[str]:
    """Rows that give, whole, every message and tool that a new round would send for a card."""
    if card.table:
        with suppress(InputError):  # A bad table is named among the problems.
            yield f"  {counted(len(card.cases), 'case')}; the first is sent like this:"
            card = next(card.each_case())
    if card.system is not None:
        yield from _message("system prompt", card.system)
    elif settings.system is not None:
        yield from _message("system prompt (the round's)", settings.system)
    else:
        yield "  system prompt: the model's own, if it has one"
    yield from _message(
        "prompt (from the title)" if card.prompt_inferred else "prompt", card.prompt
    )
    for number, follow_up in enumerate(card.prompts[1:], 1):
        yield from _message(f"follow-up {number}", follow_up)
    if card.attachments:
        yield f"  attached: {', '.join(each.path for each in card.attachments)}"
    offered = _round_tools(settings)
    if card.tools is None:
        names = "those of the model in Open WebUI" if offered is None else ", ".join(offered)
        yield f"  tools (the round's): {names or 'none'}"
    else:
        yield from _own_tools(card.tools)
    is_known = offered is not None or card.tools is not None
    if is_known and (warning := card.missing_tools_warning(offered or ())):
        yield f"  Warning: {warning}"


def _message(name: str, text: str) -> Iterator[str]:
    """A bar before each row shows where the message starts and ends, and how it is indented."""
    if not text:
        yield f"  {name}: none"
        return
    yield f"  {name}:"
    for row in text.split("\n"):
        yield f"    | {row}" if row else "    |"


def _round_tools(settings: Settings) -> Sequence[str] | None:
    """The names of the round's tools. None where only the server knows them."""
    from harness.backends.tools import CLOCK

    if settings.tools is not None:
        return settings.tools
    return None if settings.backend == "openwebui" else [CLOCK]


def _own_tools(tools: Sequence[CardTool]) -> Iterator[str]:
    from harness.backends.tools import wire_name

    if not tools:
        yield "  tools: none"
    for tool in tools:
        if not tool.is_canned:
            yield f"  tool {tool.name}: built in, or from a plugin or an MCP server"
            continue
        sent_name = wire_name(tool.name)
        yield f"  tool {tool.name}" + (f", sent as {sent_name}:" if sent_name != tool.name else ":")
        yield f"    description: {tool.description or 'none'}"
        yield f"    arguments: {json.dumps(tool.parameters, ensure_ascii=False)}"
        for case in tool.cases:
            arguments = json.dumps(case.arguments, ensure_ascii=False)
            yield from (f"  {row}" for row in _message(f"result for {arguments}", case.result))
        if tool.result is not None:
            yield from (f"  {row}" for row in _message("result", tool.result))
