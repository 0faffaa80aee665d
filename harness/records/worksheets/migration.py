"""Reading the worksheets of the first release, which kept some facts only inside its sentences.

They are migrated in memory on each reading, so that an upgrade rewrites no file.
"""

import re

from harness.records.times import stamp
from harness.records.transcripts.sample import Sample

PENDING_TOTAL = "pending"  # It wrote no range after this word.

_JUDGE = re.compile(r" \((?P<name>[^()]+)\)\Z")
_TRUTH = re.compile(r"asked at (?P<instant>\S+), which is .* in (?P<zone>\S+)")


def judge_in(reason: str) -> str | None:
    """The judge's name, which stood in brackets at the end of its reason."""
    found = _JUDGE.search(reason)
    return found["name"] if found else None


def zone_in(truth: str) -> str | None:
    """The zone that a sample was graded in, which stood only in the sentence on its truth."""
    found = _TRUTH.fullmatch(truth)
    return found["zone"] if found else None


def is_about(sample: Sample, truth: str, excerpt: str, length: int) -> bool:
    """Whether an entry is the sample's. It had no digest, only a time and the start of the answer.

    Args:
        sample: A hand-saved sample, whose white space may have been tidied since.
        truth: The entry's sentence on the truth.
        excerpt: The entry's answer.
        length: Where a longer answer was cut.
    """
    found, asked = _TRUTH.fullmatch(truth), sample.asked_at
    if found and asked and found["instant"] != stamp(asked.replace(microsecond=0)):
        return False
    answer, start = "".join(sample.answer.split()), "".join(excerpt[:length].split())
    return answer.startswith(start) if len(excerpt) > length else answer == start


def is_rescore(title: str) -> bool:
    """Events had no kind. One that was no re-score was a change to a person's mark."""
    return title.startswith("re-scored")
