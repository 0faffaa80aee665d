"""Ways of filling in a card's skeleton. Each takes a Filled and gives a worksheet's text."""

from dataclasses import dataclass
from itertools import groupby

from harness.records.cards.rubric import Wording

STYLES = []


def style(function):
    STYLES.append(function)
    return function


@dataclass
class Filled:
    wording: Wording
    points: dict
    comment: str = "said 3 things, was right in v1"

    @property
    def total(self):
        if any(self.points[line.id] for line in self.wording.lines if line.kind == "fail"):
            return 0
        return max(0, sum(self.points.values()))

    @property
    def sections(self):
        earning = [line for line in self.wording.lines if line.kind == "points"]
        return [(name, list(lines)) for name, lines in groupby(earning, lambda x: x.section)]

    @property
    def deductions(self):
        return [line for line in self.wording.lines if line.kind != "points"]

    @property
    def taken(self):
        return [line for line in self.deductions if self.points[line.id]]

    def got(self, *lines):
        return sum(self.points[line.id] for line in lines)

    def tier(self, line):
        return next((t for t in line.tiers if t.points == self.got(line)), line.tiers[0])

    def why(self, line, before=" — "):
        return before + self.comment if self.got(line) < line.best else ""


def best(lines):
    return sum(line.best for line in lines)


def penalty(line):
    return f"automatic fail: {line.text}" if line.kind == "fail" else f"−{-line.worst} {line.text}"


def short(text, count=4):
    return " ".join(text.replace("`", "").split()[:count]).lower().rstrip(",")


def skeleton(sheet, heading, plain, tier, deduction, total):
    rows = ["# Grade", "Model: qwen3.8:latest · 2026-09-10 · Change 51: temperature 0.6", ""]
    for name, lines in sheet.sections:
        rows += ["", heading(name, lines), ""]
        for line in lines:
            if len(line.tiers) == 1:
                rows.append(plain(line))
            else:
                rows += filter(None, (tier(t, t is sheet.tier(line)) for t in line.tiers))
    rows += ["", "Automatic deductions", ""]
    rows += list(filter(None, map(deduction, sheet.deductions))) or ["None."]
    return "\n".join([*rows, "", total, "", "Notes: was 9/10 in v1; 2 of 3 runs were slow."])


def worth_heading(name, lines):
    return f"{name} ({best(lines)})" + (" — one of:" if len(lines[0].tiers) > 1 else "")


@style
def fractions_after(s):
    return skeleton(
        s,
        lambda name, lines: "### " + worth_heading(name, lines),
        lambda x: f"- ({x.best}) {x.text} — **{s.got(x)}/{x.best}**{s.why(x)}",
        lambda t, on: f"- [{'x' if on else ' '}] ({t.points}) {t.text}",
        lambda x: f"- [{'x' if s.got(x) else ' '}] {penalty(x)}",
        f"**Total: {s.total}/10**",
    )


@style
def brackets_before(s):
    return skeleton(
        s,
        lambda name, lines: f"**{name}: {s.got(*lines)}/{best(lines)}**",
        lambda x: f"[{s.got(x)}/{x.best}] {x.text}{s.why(x, ' -- ')}",
        lambda t, on: on and f"[{t.points}/2] {t.text}",
        lambda x: s.got(x) and penalty(x),
        f"Score: {s.total} out of 10 (down from 9/10)",
    )


@style
def arrows_after(s):
    return skeleton(
        s,
        lambda name, lines: f"{worth_heading(name, lines)} → {s.got(*lines)}",
        lambda x: f"({x.best}) {x.text} → {s.got(x)}{s.why(x, ', ')}",
        lambda t, on: f"({t.points}) {t.text}" + (" ← this one" if on else ""),
        lambda x: f"{penalty(x)} → {'applied' if s.got(x) else 'n/a'}",
        f"TOTAL → {s.total}",
    )


@style
def arrows_before(s):
    return skeleton(
        s,
        worth_heading,
        lambda x: f"→ {s.got(x)} ({x.best}) {x.text}{s.why(x)}",
        lambda t, on: ("→ " if on else "  ") + f"({t.points}) {t.text}",
        lambda x: ("→ " if s.got(x) else "") + penalty(x),
        f"## Total\n\n{s.total} / 10",
    )


@style
def ticks_for_what_went_well(s):
    return skeleton(
        s,
        worth_heading,
        lambda x: f"- {tick(s, x, '✅', '❌')} ({x.best}) {x.text}{s.why(x)}",
        lambda t, on: f"- {'✅' if on else ''} ({t.points}) {t.text}",
        lambda x: f"- {'❌' if s.got(x) else '✅'} {penalty(x)}{s.why(x)}",
        f"Final: {s.total}/10",
    )


@style
def ticks_for_what_is_so(s):
    return skeleton(
        s,
        worth_heading,
        lambda x: f"({x.best}) {x.text} {tick(s, x, '✓', '✗')}{s.why(x, ' ')}",
        lambda t, on: f"({t.points}) {t.text} {'✓' if on else '✗'}",
        lambda x: f"{penalty(x)} {'✓' if s.got(x) else '✗'}{s.why(x, ' ')}",
        f"= {s.total}/10",
    )


def tick(sheet, line, yes, no):
    return {line.best: yes, 0: no}.get(sheet.got(line), f"{sheet.got(line)}/{line.best}")


@style
def words(s):
    return skeleton(
        s,
        lambda name, lines: "## " + name.upper(),
        lambda x: f"* {x.text} ({x.best} pts): {tick(s, x, 'PASS', 'FAIL')}{s.why(x, '. ')}",
        lambda t, on: f"* **({t.points}) {t.text}**" if on else f"* ~~({t.points}) {t.text}~~",
        lambda x: f"* {penalty(x)}: {'yes' if s.got(x) else 'no'}",
        f"Total (10 points): ~~9~~ {s.total}",
    )


@style
def score_on_the_next_row(s):
    return skeleton(
        s,
        worth_heading,
        lambda x: f"- ({x.best}) {x.text}\n  - Score: {s.got(x)}{s.why(x, chr(10) + '  - ')}",
        lambda t, on: on and f"- ({t.points}) {t.text}\n  - Score: {t.points}",
        lambda x: f"- {penalty(x)}\n  - Score: {s.got(x)}",
        f"Subtotal: 9/10\nTotal after deductions: {s.total}/10",
    )


@style
def worth_overwritten(s):
    return skeleton(
        s,
        lambda name, lines: f"{name} ({s.got(*lines)}/{best(lines)})",
        lambda x: f"({s.got(x)}) {x.text}{s.why(x)}",
        lambda t, on: on and f"({t.points}) {t.text}",
        lambda x: s.got(x) and penalty(x),
        f"Total {s.total}/10",
    )


@style
def shortened(s):
    return skeleton(
        s,
        lambda name, lines: f"{name.split()[0]} {s.got(*lines)}/{best(lines)}",
        lambda x: f"  {short(x.text)}: {s.got(x)}{s.why(x)}",
        lambda t, on: on and f"  {short(t.text)}: {t.points}",
        lambda x: s.got(x) and f"  {short(penalty(x), 5)}",
        f"total: {s.total}",
    )


@style
def figure_first(s):
    return skeleton(
        s,
        lambda name, lines: name,
        lambda x: f"+{s.got(x)}  {short(x.text)}{s.why(x)}",
        lambda t, on: on and f"+{t.points}  {short(t.text)}",
        lambda x: s.got(x) and short(penalty(x), 5),
        f"{s.total}/10",
    )


@style
def one_row_a_section(s):
    rows = [f"# v2 — {s.total}/10"]
    for name, lines in s.sections:
        parts = [f"{short(s.tier(x).text, 3)} {s.got(x)}/{x.best}" for x in lines]
        rows.append(f"- **{name}:** {'; '.join(parts)}")
    rows.append("- **Deductions:** " + ("; ".join(short(penalty(x), 5) for x in s.taken) or "none"))
    return "\n".join(rows)


@style
def table(s):
    rows = ["| Line | Max | Score | Notes |", "|---|---:|---:|---|"]
    for name, lines in s.sections:
        rows.append(f"| **{name}** | {best(lines)} | {s.got(*lines)} | |")
        rows += [f"| {s.tier(x).text} | {x.best} | {s.got(x)} | {s.why(x, '')} |" for x in lines]
    rows += [f"| {penalty(x)} | | {s.got(x) or '—'} | |" for x in s.deductions]
    return "\n".join([*rows, f"| **Total** | **10** | **{s.total}** | was 9/10 in v1 |"])


@style
def table_with_sections_and_rounds(s):
    rows = ["| # | Section | Criterion | v1 | v2 | Pts |", "|-|-|-|-|-|-|"]
    for name, lines in s.sections:
        for x in lines:
            label = "one of" if len(x.tiers) > 1 else short(x.text)
            rows.append(f"| {len(rows)} | {name} | {label} | {x.best} | {s.got(x)} | {x.best} |")
    rows += [f"| | Deduction | {short(x.text)} | 0 | {s.got(x)} | {x.worst} |" for x in s.taken]
    return "\n".join([*rows, f"| | Total | | 10 | {s.total} | 10 |"])


@style
def aligned_columns(s):
    rows = [f"{'line':40}  max  got", "-" * 50]
    for _, lines in s.sections:
        rows += [f"{short(s.tier(x).text):40}  {x.best:3}  {s.got(x):3}" for x in lines]
    rows += [f"{short(x.text):40}       {s.got(x):3}" for x in s.taken]
    return "\n".join([*rows, f"{'TOTAL':40}   10  {s.total:3}"])
