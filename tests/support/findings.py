"""Small samples for trying a check, and its finding in a word."""

from harness.records.transcripts.sample import Sample, Step, Turn


def said(answer, *calls, thinking="", user="Well?", **keys):
    steps = (Step(tool_calls=calls),) * bool(calls) + (Step(thinking, answer),)
    return Sample("s", (Turn(user, None, steps),), **keys)


def verdict(check, sample, *given, **named):
    """Whether a check holds, with a question mark where it is unsure."""
    found = check(sample, *given, **named)
    assert found.why
    assert all(map(sample.quotes, found.evidence))
    return {True: "yes", False: "no", None: "pending"}[found.holds] + "?" * found.unsure
