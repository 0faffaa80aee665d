"""Reading a person's own grade.md once, and again only when the file changes."""

import hashlib
from dataclasses import replace

from harness.grading.result import Result
from harness.records.number_format import counted
from harness.records.worksheets import markdown as md
from harness.records.worksheets.history import PERSON
from harness.records.worksheets.own import OwnWorksheet
from harness.records.worksheets.reader import stored_summary
from harness.records.worksheets.worksheet import points_text

_DIGEST_LENGTH = 12


def with_own_read(result: Result) -> Result:
    """The result with the person's grade.md as it is now. An unchanged file is not read."""
    text = result.own_text  # Its line endings are already alike.
    digest = "" if text is None else hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
    if digest == result.sheet.own.digest:
        return result
    own = OwnWorksheet()
    if text is not None:
        from harness.importing.worksheets.reader import read_own  # Its patterns take a while.

        answers = "\n".join(sample.answer for sample in result.transcript.samples)
        own = replace(read_own(text, result.wording, result.round, answers), digest=digest)
    return replace(result, sheet=replace(result.sheet, own=own, outdated=True))


def log_reading(before: Result, after: Result) -> str:
    """Put a grade that a new reading replaces in the history. Returns what to tell the person."""
    if after is before or after.sheet.own_copied:  # Once copied, the file no longer counts.
        return ""
    if before.sheet.own.digest:
        return _log_change(after, before.sheet.own)
    return _log_first(after, before) if after.own_sample else ""


def _log_change(result: Result, earlier: OwnWorksheet) -> str:
    own = result.sheet.own
    if (own.total, own.marks) == (earlier.total, earlier.marks):
        return ""
    title = "your own grade.md " + ("has changed" if own.digest else "was removed")
    change = f"It gave {_contents(earlier)}, and now gives {_contents(own)}."
    marks = [
        f"- {line} was {points_text(mark.points)}. {md.escape(mark.why)}".rstrip()
        for line, mark in earlier.marks.items()
        if mark != own.marks.get(line)
    ]
    result.sheet.log(PERSON, title, change, marks)
    return f"{title}. {change} grade.harness.md keeps the earlier grade."


def _log_first(result: Result, unread: Result) -> str:
    news = f"read {_contents(result.sheet.own)} from your own grade.md."
    if not (result.files and result.files.data):
        return news
    # Earlier releases stored no reading. At most, the mean in the worksheet's head shows theirs.
    shown = stored_summary(result.files.text)
    if result.summary.startswith(shown) or unread.summary.startswith(shown):
        return f"{news} No earlier reading was stored, so check that this is the grade you gave."
    change = f"grade.harness.md showed “{shown}”, and the grade is now “{result.summary}”."
    result.sheet.log(PERSON, "your own grade.md was read and stored", change, [])
    return f"{news} {change}"


def _contents(own: OwnWorksheet) -> str:
    """What was read, like "a total of 4 and 2 marks (city 4, brief 0)"."""
    total = "no total" if own.total is None else f"a total of {own.total:g}"
    marks = ", ".join(f"{line} {points_text(mark.points)}" for line, mark in own.marks.items())
    return f"{total} and {counted(len(own.marks), 'mark')} ({marks})" if marks else total
