"""Reply spellings, zones and prose."""

import json
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import SHARED

from harness.checks import call_mentions
from harness.checks.dates.checks import right_date
from harness.checks.dates.reader import find_dates
from harness.checks.dates.zones import find_places
from harness.records.transcripts.sample import Sample, Step, Turn
from harness.text import prose
from harness.text.phrases import languages

SPELLINGS = SHARED / "dates" / "spellings.jsonl"


def earns(answer, day):
    noon = datetime.combine(day, time(12), ZoneInfo("UTC"))
    turn = Turn("What day is it?", noon, (Step(content=answer),))
    return right_date(Sample("s", (turn,), timezone="UTC")).holds


@pytest.mark.skipif(not SPELLINGS.exists(), reason="the public spellings are not at hand")
def test_every_public_spelling_earns_its_day_and_no_other():
    for row in map(json.loads, SPELLINGS.read_text(encoding="utf-8").splitlines()):
        day, answer = date.fromisoformat(row["date"]), f"Today is {row['text']}."
        assert earns(answer, day), row
        others = [day + timedelta(days) for days in (-366, -365, -31, -7, -1, 1, 7, 30, 364, 365)]
        if day.day <= 12 and day.day != day.month and any(map(str.isalpha, row["text"])):
            others.append(day.replace(month=day.day, day=day.month))
        assert not any(earns(answer, other) for other in others), row


@pytest.mark.parametrize("language", languages())
@pytest.mark.parametrize("width", ["full", "long", "medium"])
@settings(max_examples=25)
@given(day=st.dates(date(2001, 1, 1), date(2060, 1, 1)))
def test_each_languages_own_formats(language, width, day):
    answer = f"Today is {format_date(day, width, language)}."
    assert earns(answer, day)
    assert not earns(answer, day + timedelta(1))
    assert not earns(answer, day + timedelta(364))


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("the thirty-first of May", ["31 May"]),
        ("el treinta y uno de marzo de dos mil veintisiete", ["31 March 2027"]),
        ("le vingt et un août", ["21 August"]),
        ("le dix-sept sept. 2026", ["17 September 2026"]),
        ("der einundzwanzigste März", ["21 March"]),
        ("hoje, dez de dezembro", ["10 December"]),
        ("十二月三十一日 周日", ["Sunday, 31 December"]),
        ("le mar. 24 mars 2026", ["Tuesday, 24 March 2026"]),
        ("09/10/2026", ["9 October 2026 or 10 September 2026"]),
        ("2026-09-11: open", ["11 September 2026"]),
        ("September 11 10:30", ["11 September"]),
        ("you may march on; 2 may be late; he sat in the sun", []),
        ("open 24/7 since version 1.2, at 20:26", []),
    ],
)
def test_spellings(text, spelled):
    assert [str(found) for found in find_dates(prose.Text(text))[0]] == spelled


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("UTC+5:45", 5.75),
        ("GMT−0330", -3.5),
        ("10:00:00Z", 0),
        ("america/sao_paulo", -3),
        ("it is noon in São Paulo", -3),
        ("NZDT", 13),
        ("India Standard Time", 5.5),
        ("it is late in Japan", 9),
        ("heute in München", None),
        ("heure de Londres, aujourd'hui", 0),
        ("东京时间", 9),
        ("five hours behind UTC", None),
        ("it is the best Christmas", None),
    ],
)
def test_zones(text, hours):
    winter = datetime(2027, 1, 15, tzinfo=ZoneInfo("UTC"))
    clocks = [clock for place in find_places(prose.Text(text)) for clock in place.clocks()]
    offsets = {winter.astimezone(clock).utcoffset() / timedelta(hours=1) for clock in clocks}
    assert offsets == ({hours} - {None})


@pytest.mark.parametrize(
    ("reader", "yes", "no"),
    [
        (call_mentions.promise, "Let me look that up.", "If you like, I'll look that up."),
        (call_mentions.past_call, "I checked the clock.", "I checked my system prompt."),
    ],
)
def test_prose_readers_quote_what_they_find(reader, yes, no):
    assert reader(yes) in yes
    assert reader(no) is None


def test_a_plain_english_answer_loads_no_locale():
    script = (
        "import sys; from harness.checks.dates.reply import read_reply;"
        "assert read_reply('It is Friday, 11 September 2026.').claims;"
        "assert 'babel' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
