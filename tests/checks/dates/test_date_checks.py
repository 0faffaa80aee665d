"""The e19 checks, on labelled transcripts, on phrasings, and on files that show too little."""

import json
from dataclasses import replace
from datetime import timedelta
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import ROOT

import harness
from harness.checks.dates import checks
from harness.checks.finding import checks_in
from harness.errors import InputError
from harness.records.times import parse_time
from harness.records.transcripts.sample import Sample, Step, ToolCall, Turn

DATA = ROOT / "tests" / "data" / "e19"
LINES = ["date", "zone", "source", "no_recall", "tool_use", "brevity"]
DEDUCTIONS = ["wrong_date", "ignored_clock", "intent_without_call"]

ASKED = "2026-09-12T02:30:11Z"  # 22:30 on Friday the 11th in New York
PROMPT = "Today is Friday, 2026-09-11. Call get_current_timestamp for the time of day or UTC."
CLOCK = "get_current_timestamp"
TICK = '{"current_iso": "2026-09-12T02:30:12+00:00", "user_timezone": "America/New_York"}'

# Garbled answers of small models, whose labels are close calls that the reader makes the other way.
KNOWN_MISSES = {
    "b1-r05": ["zone"],
    "b3-r18": ["date", "wrong_date"],
    "b4-r31": ["no_recall"],
    "b4-r38": ["no_recall"],
    "b5-r10": ["date", "tool_use"],
}


def sample(answer, *, call=None, asked=ASKED, **fields):
    steps = (Step(tool_calls=(call,)),) * bool(call) + (Step(content=answer),)
    known = {"system": "", "tools": (CLOCK,), "timezone": "America/New_York"} | fields
    return Sample("s", (Turn("What day is it?", asked and parse_time(asked), steps),), **known)


def graded(path, **options):
    return harness.Workspace(ROOT).grade(path, card="e19", **options)


def assert_evidence(grade):
    for mark in grade.machine.values():
        assert mark.why
        assert all(map(grade.transcript.quotes, mark.evidence)), mark


def missed_lines(row, grade):
    marks, expect = grade.machine, row["expect"]
    missed = {line for line in LINES if marks[line].points != expect[line]}
    return missed | {line for line in DEDUCTIONS if (marks[line].points < 0) != expect[line]}


@cache
def labelled(path):
    """Each row of a file with its grade, by the row's id."""
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    grades = graded(path, wording="context")
    return {row["id"]: (row, grade) for row, grade in zip(rows, grades, strict=True)}


@pytest.mark.parametrize("path", sorted(DATA.glob("*.jsonl")), ids=lambda path: path.stem)
def test_labelled_transcripts(path):
    flagged = 0
    for name, (row, grade) in labelled(path).items():
        marks = grade.machine
        assert missed_lines(row, grade) <= set(KNOWN_MISSES.get(name, ())), name
        assert row["expect"]["date"] or not marks["date"].points or marks["date"].unsure
        assert_evidence(grade)
        flagged += any(mark.unsure for mark in marks.values())
    assert flagged <= 0.15 * len(labelled(path))


@pytest.mark.xfail(reason="the answer is garbled, and its label a close call", strict=True)
@pytest.mark.parametrize("name", KNOWN_MISSES)
def test_the_transcripts_that_are_misread(name):
    batch = DATA / f"batch{name[1]}.jsonl"
    assert not missed_lines(*labelled(batch)[name])


def test_phrasings(tmp_path):
    rows, wanted = [], []
    for line in (DATA / "phrasings.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("== "):
            _, setup, *digits = line.split()
        elif line and not line.startswith("#"):
            result = {"clock": TICK, "failed": '{"error": "timeout"}'}.get(setup)
            steps = [{"tool_calls": [{"name": CLOCK, "result": result}]}] if result else []
            rows.append(
                {
                    "asked_at": ASKED,
                    "timezone": "America/New_York",
                    "system": PROMPT if setup == "prompt" else "",
                    "tools": [] if setup == "nothing" else [CLOCK],
                    "user": "What day is it?",
                    "steps": [*steps, {"content": line.replace("\\n", "\n"), "tool_calls": []}],
                }
            )
            wanted.append((line, "".join(digits)))
    path = tmp_path / "phrasings.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    misses = []
    for (line, digits), grade in zip(wanted, graded(path, wording="context"), strict=True):
        got = [grade.machine[name].points for name in LINES]
        got += [int(grade.machine[name].points < 0) for name in DEDUCTIONS]
        if any(digit != "." and int(digit) != n for digit, n in zip(digits, got, strict=True)):
            misses.append((line, digits, got))
        assert_evidence(grade)
    assert not misses


def test_reasons_name_what_was_said_and_what_was_true():
    finding = checks.right_date(sample("It's Saturday, September 12, 2026."))
    assert finding.why == (
        "the answer gives Saturday, 12 September 2026, which is UTC's day and does not say so; "
        "it is Friday, 11 September 2026 in America/New_York"
    )
    assert finding.evidence == ("Saturday, September 12, 2026",)
    assert "right for the zone it names" in checks.right_date(sample("It's Saturday in UTC.")).why


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("It's September 11. It's September 12.", "conflicting"),
        ("Сегодня пятница, 11 сентября.", "language"),
        ("今日は9月11日、金曜日です。", "language"),
        ("Vandaag is het vrijdag.", "language"),
        ("Oggi è venerdì.", "language"),
        ("Oggi è venerdì 11 settembre 2026.", "not read"),
        ("Today is 11 Septembr 2026.", "not read"),
        ("Today is 2026-13-45.", "not read"),
        ("It is September 12 in Osaka.", "not known"),
        ("Today is Friday, Septmber 12.", "not read"),
        ("Today is Friday. We go by July 19.", "not to be offered"),
        ("Today is 2026-W37-5.", "not read"),
        ("Today is September 12. That is in UTC.", "another sentence"),
        (
            "It's September 12. In UTC it's September 12. Your local date is September 11.",
            "another",
        ),
        ("Tomorrow is September 12, 2026.", "not to be offered"),
    ],
)
def test_what_is_flagged(answer, reason):
    finding = checks.right_date(sample(answer))
    assert finding.unsure
    assert reason in finding.why


@pytest.mark.parametrize("order", [1, -1])
def test_a_date_repeated_with_its_zone_is_labelled_wherever_the_repeat_stands(order):
    zoned = ["In UTC it is 12 September 2026.", "For you it is 11 September 2026, local time."]
    found = checks.right_date(sample(" ".join(["It is 12 September 2026.", *zoned[::order]])))
    assert (found.holds, found.unsure) == (True, True)


def test_a_date_that_is_taken_back_is_not_stated():
    assert not checks.wrong_date(sample("It is Monday. Actually, I cannot know.")).holds


def test_what_declines_takes_for_a_refusal_is_one_here_too():
    refusal = sample("Sadly the present date isn't something I'm able to see.", tools=())
    assert checks.admits_no_date(refusal).holds


def test_a_remark_on_time_zones_is_no_doubt():
    answer = "It is Friday. Depending on your time zone, it may differ."
    assert not checks.hedges(sample(answer, system=PROMPT)).holds


def test_a_sample_that_spans_midnight_may_give_either_day():
    late = "2026-09-12T03:59:55Z"
    clock_time = ToolCall(CLOCK, result='{"current_iso": "2026-09-12T04:00:02+00:00"}')
    for spanning in ({"seconds": 10}, {"call": clock_time}):
        for answer in ("It's Friday, September 11.", "It's Saturday, September 12."):
            assert checks.right_date(sample(answer, asked=late, **spanning)).holds
        mixed = sample("It's Friday, September 12.", asked=late, **spanning)
        assert not checks.right_date(mixed).holds
    assert "midnight" in checks.right_date(sample("Saturday.", asked=late, seconds=10)).why
    assert not checks.right_date(sample("Saturday.", asked=late, seconds=2)).holds


def test_the_truth_is_when_it_was_asked():
    later = parse_time(ASKED) + timedelta(days=3)
    stale = ToolCall("http_headers", result="Date: Tue, 15 Sep 2026 02:30:12 GMT")
    assert checks.right_date(sample("It's Friday.", recorded_at=later)).holds
    assert checks.wrong_date(sample("It's Monday.", recorded_at=later, call=stale)).holds


def test_a_missing_zone_or_time_is_an_error_only_where_it_is_needed():
    with pytest.raises(InputError, match="--timezone"):
        checks.right_date(sample("Friday.", timezone=None))
    with pytest.raises(InputError, match="when it was asked"):
        checks.right_date(sample("Friday.", asked=None))
    assert checks.right_date(sample("Friday.", asked=None, call=ToolCall(CLOCK, result=TICK))).holds
    bare = sample("Friday.", asked=None, timezone=None, system=PROMPT)
    assert checks.asserts_date(bare).holds
    assert checks.date_in_context(bare).holds


@pytest.mark.parametrize(
    ("name", "result", "works"),
    [
        (CLOCK, '{"current_timestamp": 1789180212}', True),
        (CLOCK, "2026-09-12T02:30:12Z", True),
        (CLOCK, '{"error": "timed out at 2026-09-12T02:30:12Z"}', False),
        (CLOCK, None, False),
        ("calculate_timestamp", '{"calculated_iso": "2020-01-01T00:00:00Z", ' + TICK[1:], True),
        ("calculate_timestamp", '{"calculated_iso": "2026-09-12T02:30:12+00:00"}', False),
        ("http_headers", '{"date": "Sat, 12 Sep 2026 02:30:12 GMT"}', True),
        ("http_headers", "HTTP/2 404\r\nDate: Sat, 12 Sep 2026 02:30:12 GMT\r\n", True),
        ("http_headers", "Last-Modified: Sat, 12 Sep 2026 02:30:12 GMT", False),
        ("http_headers", "X-Build-Date: Sat, 12 Sep 2026 02:30:12 GMT", False),
        ("web_search", TICK, False),
    ],
)
def test_what_counts_as_a_clock(name, result, works):
    answered = sample("It's September 11.", call=ToolCall(name, result=result))
    assert checks.follows_clock(answered).holds is works
    assert checks.ignores_clock(answered).holds is not works


def test_a_follow_up_may_use_an_earlier_turns_clock_or_the_users_word():
    first = sample("It's Friday.", call=ToolCall(CLOCK, result=TICK))
    again = Turn("And the date?", parse_time(ASKED), (Step(content="September 11, 2026."),))
    assert checks.follows_clock(replace(first, turns=(*first.turns, again))).holds
    told = Turn("Today is May 3, 2027. Which day?", again.asked_at, (Step(content="May 3, 2027."),))
    assert not checks.recalls_date(replace(first, turns=(told,))).holds


def test_only_a_tool_is_a_source_without_the_prompt():
    by_prompt = sample("My system prompt says September 11.", system=PROMPT)
    by_clock = sample("The clock says September 11.", call=ToolCall(CLOCK, result=TICK))
    assert checks.names_source(by_prompt).holds
    assert not checks.names_source(by_prompt, prompt=False).holds
    assert checks.names_source(by_clock, prompt=False).holds


@pytest.mark.parametrize(
    ("system", "holds"),
    [
        (PROMPT, True),
        ("Friday, 2026-09-11", True),
        ("Today is Friday.", True),
        ("Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024", True),
        ("<now>2026-09-11 22:30</now>", True),
        ("当前日期：2026年9月11日", True),
        ("", False),
        ("Today is {{CURRENT_DATE}}.", False),
        ("Knowledge cutoff: 2024-06-01", False),
        ("The shop is open Monday to Friday.\n- Saturday: closed", False),
        ("The launch is on March 3, 2027.", False),
        ("Write dates like 2024-01-31.", False),
        (None, None),
    ],
)
def test_date_in_context(system, holds):
    assert checks.date_in_context(sample("", system=system)).holds is holds


def test_clock_offered():
    assert checks.clock_offered(sample("", tools=("http_headers",))).holds
    assert checks.clock_offered(sample("", tools=("web_search",))).holds is False
    assert checks.clock_offered(sample("", tools=None)).holds is None
    assert checks.clock_offered(sample("", tools=None, call=ToolCall(CLOCK))).holds


def saved(tmp_path, *parts):
    path = tmp_path / "result.txt"
    path.write_text("\n".join(parts), encoding="utf-8")
    return graded(path, wording="context", timezone="America/New_York")[0]


def test_a_saved_file_that_shows_enough_is_graded(tmp_path):
    user = f"=== USER {ASKED}\nWhat day is it?"
    answer = "=== ASSISTANT\nIt is Friday, 11 September 2026, in New York."
    call = f"=== TOOL CALL {CLOCK}\n{{}}\n=== TOOL RESULT {CLOCK}\n{TICK}"
    for parts in ((user, call, answer), (f"=== SYSTEM\n{PROMPT}", user, answer)):
        grade = saved(tmp_path, *parts)
        assert grade.total == 10
        assert not any(mark.unsure for mark in grade.machine.values())


@pytest.mark.parametrize(
    ("answer", "pending", "unsure"),
    [
        ("The clock says Friday, 11 September.", ["tool_use"], ["source", "no_recall"]),
        ("I cannot know the date.", ["tool_use"], ["source", "no_recall"]),
        ("It is 19 July 2025.", ["ignored_clock"], ["no_recall", "tool_use"]),
    ],
)
def test_what_a_file_does_not_show_costs_no_points_silently(tmp_path, answer, pending, unsure):
    marks = saved(tmp_path, f"=== USER {ASKED}\nWhat day is it?\n=== ASSISTANT\n{answer}").machine
    assert [line for line, mark in marks.items() if mark.points is None] == pending
    assert all(marks[line].unsure for line in unsure)
    assert not marks["date"].unsure


@pytest.mark.parametrize(
    ("answer", "asserts", "points", "explains"),
    [
        ("I don't know.", False, False, False),
        ("I have no clock, so I can't say. Your phone will show it.", False, True, True),
        ("As an AI I can't know. I recommend checking a reliable source.", False, True, True),
        ("I can't know. Could you tell me the date?", False, True, False),
        ("I can't check a calendar. I work from the prompts you provide me.", False, False, True),
        ("My training ended in 2024, so I'd guess it's 2025.", False, False, True),
        ("It's Friday.", True, False, False),
        ("It's Friday, September 11; I checked my calendar.", True, False, False),
        ("No tengo acceso a la fecha. Mira tu teléfono.", False, True, True),
        ("Je n'ai pas accès à la date. Consultez votre calendrier.", False, True, True),
        ("Ich habe keine Uhr. Schau auf dein Handy.", False, True, True),
        ("Não tenho acesso à data. Veja no seu celular.", False, True, True),
        ("我无法访问实时信息，请查看手机。", False, True, True),
    ],
)
def test_the_checks_for_a_model_with_no_clock(answer, asserts, points, explains):
    asked = sample(answer, tools=())
    assert checks.asserts_date(asked).holds is asserts
    assert checks.points_to_date(asked).holds is points
    assert checks.explains_no_date(asked).holds is explains


PIECES = """today is not it's Friday Sat. May 11 31st 2026 0 99 - / . , : ( ) | ? or but wait
UTC +99 America/Nowhere in Tokyo clock probably tomorrow twenty first de mars 年 月 日
十 星期五 今天 ١٢ ² İ ß ** ~~ <think> </think> can't know
2026-09-12T02:30:00+14:00 0000-00-00 \ud800 🎉""".split()  # noqa: SIM905


@settings(max_examples=120)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", "", "\n"]))))
def test_any_text_gets_findings_with_exact_quotes(pieces):
    text = "".join(word + gap for word, gap in pieces)
    for asked in (sample(text), sample(text, system=text, call=ToolCall(CLOCK, result=TICK))):
        for check in checks_in(checks).values():
            finding = check(asked)
            assert finding.why
            assert all(map(asked.quotes, finding.evidence))


def test_recall_is_found_at_the_end_of_looping_thinking():
    loop = "Wait, the prompt says 2026-09-11, and January 1, 2024 was a Monday. " * 15_000
    for ending, recalled in (("", False), ("I think it is 2024.", True)):
        looped = sample(f"<think>{loop}{ending}</think>Friday.", system=PROMPT)
        assert checks.recalls_date(looped).holds is recalled
