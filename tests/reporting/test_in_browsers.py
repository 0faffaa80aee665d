"""Every kind of page, in Chromium and in Firefox, at the widths of a phone and of a desk."""

import json
import re
import shutil
import subprocess
from contextlib import closing
from itertools import count

import pytest
import websocket
from playwright.sync_api import sync_playwright
from rounds_for_reports import BOAST, HOSTILE, RIGHT, SOURCED, WRONG, Scratch

pytestmark = pytest.mark.browser

PHONE, DESK = (390, 844), (1440, 900)
PAGES = ("v2", "compare-v3", "trends", "index")
MODELS = {"v3": "small", "v4": "a-model-with-a-very-long-name:70b-instruct-q4", "v5": "large"}
# What a reader gets before unfolding anything, and the page's width once all is unfolded.
MEASURE = """(() => {
  const smallest = image => {
    const svg = atob(image.src.split(",")[1]);
    const sizes = [...svg.matchAll(/font(?:-size)?: [\\w ]*?([\\d.]+)px/g)].map(found => +found[1]);
    return Math.min(...sizes) * image.width / svg.match(/viewBox="0 0 ([\\d.]+)/)[1];
  };
  const found = {
    title: document.title,
    screens: document.documentElement.scrollHeight / innerHeight,
    opening: document.querySelector("header").innerText,
    contents: [...document.querySelectorAll("nav a")].filter(a => a.offsetHeight).length,
    headings: document.querySelectorAll("h2").length,
    chartText: [...document.images].map(image => image.naturalWidth && smallest(image)),
  };
  document.querySelectorAll("details").forEach(each => each.open = true);
  return JSON.stringify({...found, width: document.documentElement.scrollWidth});
})()"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Forty cards: a round, one with false sources and a broken card, and a trial of models."""
    scratch = Scratch(tmp_path_factory.mktemp("browsers"))
    variants = {round: {"model": model} for round, model in MODELS.items()}
    for number in range(40):
        card = f"card-{number}"
        scratch.card(card, SOURCED)
        scratch.record("v1", [RIGHT] * 6, card, score=False)
        answers = [BOAST, RIGHT, f"{RIGHT} {'x' * 200}"] * 2 if number else [HOSTILE] * 6
        scratch.record("v2", answers, card, score=False, note=HOSTILE)
        for (round, varied), other in zip(variants.items(), (WRONG, BOAST, RIGHT), strict=True):
            trial = {"trial": "v3", "varied": varied, "variants": variants}
            scratch.record(round, [RIGHT, other], card, score=False, **trial, **varied)
    scratch.open().report("v2", "v3")
    return scratch.root / "reports"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium")).new_page(offline=True)


@pytest.fixture
def chromium(tab):
    def measure(path, width, height):
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(path.as_uri())
        return tab.evaluate(MEASURE)

    return measure


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""
    profile = tmp_path_factory.mktemp("firefox")
    options = ["--headless", "--offline", "--profile", profile, "--remote-debugging-port=0"]
    process = subprocess.Popen(
        [program("firefox-esr"), *options], stderr=subprocess.PIPE, text=True
    )
    try:
        address = next(
            found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line))
        )
        connection = websocket.create_connection(f"{address}/session", 120, suppress_origin=True)
        with closing(connection):
            yield measuring_through(connection)
    finally:
        process.terminate()
        process.communicate()


def measuring_through(connection):
    numbers = count()

    def ask(method, **params):
        connection.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
        reply = json.loads(connection.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    ask("session.new", capabilities={})
    tab = ask("browsingContext.create", type="tab")

    def measure(path, width, height):
        ask("browsingContext.setViewport", **tab, viewport={"width": width, "height": height})
        ask("browsingContext.navigate", **tab, url=path.as_uri(), wait="complete")
        done = ask("script.evaluate", expression=MEASURE, target=tab, awaitPromise=False)
        return done["result"]["value"]

    return measure


@pytest.mark.parametrize("screen", [PHONE, DESK], ids=["phone", "desk"])
@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_a_page_is_short_legible_and_opens_in_plain_words(request, reports, browser, name, screen):
    page = json.loads(request.getfixturevalue(browser)(reports / f"{name}.html", *screen))
    assert page["title"].endswith("· Roundbook")
    assert page["width"] <= screen[0]
    assert page["screens"] < 10
    assert page["contents"] == page["headings"]
    assert bool(page["chartText"]) == (name != "index")
    assert all(pixels >= 11 for pixels in page["chartText"])
    assert not re.search(r"\bp\s[=<]|interval|harness |invented", page["opening"])


def test_a_section_takes_light_ink_from_a_dark_jupyter_theme(tab, tmp_path):
    scratch = Scratch(tmp_path)
    scratch.record("v1", [RIGHT, WRONG])
    section, _ = scratch.open().round_report().transcripts()._repr_html_()
    theme = "--jp-content-font-color1: #fff; --jp-layout-color0: #111"
    tab.goto("about:blank")
    tab.set_content(f'<body data-jp-theme-light="false" style="{theme}">{section}')
    inks = tab.eval_on_selector_all(".rb *", "all => all.map(e => getComputedStyle(e).color)")
    for ink in set(inks):
        full = 1 if ink.startswith("color(") else 255
        assert max(map(float, re.findall(r"[\d.]+", ink))) / full > 0.7, ink
