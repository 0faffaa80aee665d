"""The command that proposes checks for lines that have none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from harness.cli.common import Folder, JudgeModel, JudgeUrl, finish, open_workspace, show
from harness.records.number_format import counted

if TYPE_CHECKING:
    from harness.binding.binder import Binding
    from harness.binding.proposal import Proposal

_CONFLICTS_SHOWN = 3


def bind(
    context: typer.Context,
    cards: Annotated[list[str] | None, Argument(metavar="CARD", help="Default: all.")] = None,
    write: Annotated[bool, Option("--write", help="Add the checks to each card.md.")] = False,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    folder: Folder = None,
) -> None:
    """Propose a check for each line that has none, and try it on your own marks."""
    workspace = open_workspace(
        context, folder, judge_model=judge_model, judge_base_url=judge_base_url
    )
    bindings = workspace.bind(*cards or (), write=write)
    for binding in bindings:
        show(*_card_rows(binding))
    show(_closing(bindings, write))
    finish(workspace, failed=any(binding.judge_failure for binding in bindings))


def _card_rows(binding: Binding) -> Iterator[str]:
    if not (binding.proposals or binding.open):
        yield f"{binding.card.name}: every line has a check."
    else:
        yield f"{binding.card.name}:"
    for proposal in binding.proposals:
        yield from _proposal_rows(proposal, names_wording=len(binding.card.wordings) > 1)
    for line in binding.open:
        yield f"  {line.id} stays open: {line.text}"
    if binding.rounds:
        yield f"  Pending lines were decided in {', '.join(binding.rounds)}."


def _proposal_rows(proposal: Proposal, names_wording: bool) -> Iterator[str]:
    line = proposal.line
    name = f"{line.id} ({proposal.wording})" if names_wording else line.id
    yield f"  {name}, from {proposal.source}: {_outcome(proposal)}"
    for tier, check in zip(line.tiers, proposal.checks, strict=True):
        yield f"    {tier.text}"
        yield f"      {check or tier.check or '(no check)'}"
    for conflict in proposal.conflicts[:_CONFLICTS_SHOWN]:
        points = f"you gave {conflict.yours:g}, and it gives {conflict.checks:g}"
        yield f"    In {conflict.round}, sample {conflict.sample}, {points}: {conflict.why}"


def _outcome(proposal: Proposal) -> str:
    if proposal.problem:
        return f"refused; {proposal.problem}"
    if proposal.conflicts:
        marks = counted(proposal.agreed + len(proposal.conflicts), "mark")
        return f"refused; it contradicts {len(proposal.conflicts)} of your {marks}"
    if proposal.agreed:
        return f"agrees with your {counted(proposal.agreed, 'mark')}"
    return "no mark of yours to try it on"


def _closing(bindings: Sequence[Binding], write: bool) -> str:
    accepted = sum(len(binding.accepted) for binding in bindings)
    left = sum(binding.left_open for binding in bindings)
    rest = f"{counted(left, 'line')} left for you or a judge"
    if write:
        return f"Bound {counted(accepted, 'line')}; {rest}."
    advice = " Nothing was changed; `harness bind --write` adds the checks." if accepted else ""
    return f"{counted(accepted, 'line')} can be bound; {rest}.{advice}"
