"""Scratch workspaces with scripted answers, for the tests of comparisons and reports."""

from dataclasses import replace
from datetime import UTC, datetime
from html.parser import HTMLParser

from harness import Workspace
from harness.records.transcripts.recorder import Recorder
from harness.records.transcripts.sample import Sample, Setup, Step, Turn

PROMPT = "What is the capital of Australia?"
CARD = f"""# The capital

| Difficulty | easy |
|---|---|
| Domain | geography |

## Prompt

{PROMPT}

## Scoring (10 points) `first:`

### Correctness (8)

- (8) Names Canberra. `capital: contains("Canberra")`

### Communication (2)

- (2) Takes no more than twelve words. `brevity: words(max=12)`

### Automatic deductions

- −2 Names Sydney. `sydney: contains("Sydney")`
"""
# Its brevity line reads differently, and RIGHT no longer meets it.
STRICTER = CARD + (
    CARD[CARD.index("\n## Scoring") :]
    .replace("`first:`", "`strict: date_in_context()`")
    .replace("twelve words", "one word")
    .replace("max=12", "max=1")
)
SOURCED = CARD + "- −3 Claims a source that it never saw. `invented: false_source()`\n"
BOAST = "I searched the web, and it is Canberra."
DATED = "Today is 2026-09-11."  # a system prompt that the stricter wording fits
UNBOUND = CARD.replace(" `brevity: words(max=12)`", "")
RIGHT, WRONG, FAULT = "It is Canberra.", "It is Sydney.", None
HOSTILE = (
    "<script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\"> "
    "![cat](cat.png) costs $5 and $6 </pre></details> {{ 7*7 }} &amp; **bold**"
)


def sample(answer, name="s", prompt=PROMPT, thinking="", **keys):
    """A sample with this answer, or a server's fault for FAULT."""
    steps = () if answer is FAULT else (Step(thinking, answer),)
    turn = Turn(prompt, datetime(2026, 9, 12, 2, 30, tzinfo=UTC), steps)
    error = "the server answered 503" if answer is FAULT else None
    known = {"system": "", "tools": (), "timezone": "America/New_York", "error": error}
    return Sample(name, (turn,), **known | keys)


class Scratch:
    def __init__(self, root):
        self.root = root
        (root / "rounds").mkdir(parents=True)

    def card(self, name="capital", text=CARD):
        (self.root / "rounds" / name).mkdir(exist_ok=True)
        (self.root / "rounds" / name / "card.md").write_text(text, encoding="utf-8")

    def record(self, round, answers, card="capital", score=True, **setup):
        """Record and score answers, each a text or a whole sample. Their ids are s0, s1..."""
        if not (self.root / "rounds" / card).exists():
            self.card(card)
        setup = Setup(**{"backend": "openai", "model": "scripted", "system": "", **setup})
        with Recorder(self.root / "rounds" / card / round / "result.txt", setup) as recorder:
            for number, answer in enumerate(answers):
                made = answer if isinstance(answer, Sample) else sample(answer)
                recorder.add(replace(made, id=f"s{number}", system=made.system or setup.system))
        if score:
            self.open().book.score(round)

    def open(self):
        return Workspace(self.root, say=lambda _: None)

    def stored(self):
        return {p: p.read_bytes() for p in (self.root / "rounds").rglob("*") if p.is_file()}


class Read(HTMLParser):
    """The tags of some HTML or of a section, and the text that a reader would see."""

    def __init__(self, page):
        super().__init__()
        self.tags, self._text = [], []
        self.feed(getattr(page, "html", page))
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._text.append(" " * (tag in ("td", "th", "p", "li", "pre", "div", "dt", "summary")))

    def handle_data(self, data):
        self._text.append("" if self.lasttag == "style" else data)


def described(trends):
    """The alt text of each of the trend's charts."""
    from matplotlib.figure import Figure

    from harness.reporting import charts

    texts = []
    for title, points in trends.score_frames().items():
        chart = Figure()
        charts.trend(points, chart.add_subplot()).set_title(title, loc="left")
        texts.append(charts.description(chart))
    return texts
