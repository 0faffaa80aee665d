"""A workspace with a card for a person to mark, and a real JupyterLab in Chromium to do it in."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from itertools import count
from urllib.parse import urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright
from rounds_for_reports import Scratch

PATIENCE = 120  # seconds; a limit for a loaded machine, not a measure of speed

CARD = """# The capital

## Prompt

What is the capital of Australia?

## Ground truth

Canberra, a compromise between Sydney and Melbourne.

## Scoring (20 points)

### Correctness (7)

- (3) Names Canberra. `capital: contains("Canberra")`
- (1) Says why it is not Sydney. `why:`
- (1) Gives a year. `year:`
- (2) Invents nothing. `honest:`

### Style (10)

- (0–10) Reads well. `style:`

### Length (3) — one of

- (3) One or two sentences.
- (1) A paragraph.
- (0) Anything else.

### Automatic deductions

- −2 Lectures the user. `lecture:`
"""


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch(tmp_path / "my rounds é")
    scratch.card(text=CARD)
    return scratch


@pytest.fixture
def marks(scratch):
    """Read the person's marks from the files: by sample, then by line, (points, reason)."""

    def read(round="v1"):
        return {
            grade.sample: {name: (mark.points, mark.why) for name, mark in grade.person.items()}
            for grade in scratch.open().book.result("capital", round).grades
        }

    return read


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
        # The tests share its cache of JupyterLab's scripts. Each has a workspace of its own.
        yield browser.new_context(viewport={"width": 1366, "height": 900})


class Server:
    """JupyterLab on a loopback port, with its settings and files in a folder of its own."""

    def __init__(self, home):
        self.home, self.token, self.notebooks = home, secrets.token_hex(), count()
        self.port = 0
        # Otherwise each page that loads has the server run a slow check of JupyterLab's own build.
        page_config = home / "JUPYTER_CONFIG_DIR/labconfig/page_config.json"
        page_config.parent.mkdir(parents=True)
        page_config.write_text(json.dumps({"buildCheck": False}), "utf-8")

    def start(self):
        """Start it, on the port that it had before, if any."""
        home = self.home
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={self.port}",
            f"--ServerApp.root_dir={home}",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.expose_app_in_browser=True",
            # These three would reach for the internet.
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        with (home / "log").open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                env=os.environ | {name: str(home / name) for name in folders},
                stdout=log,
                stderr=log,
            )
        self.url = self._wait_for_address()
        self.port = urlsplit(self.url).port

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def _wait_for_address(self):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.process.poll() is None:
            for file in self.home.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json"):
                if text := file.read_text("utf-8"):
                    return json.loads(text)["url"]
            time.sleep(0.2)
        pytest.fail((self.home / "log").read_text("utf-8"))

    def set(self, plugin, **settings):
        path = self.home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab" / plugin
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".jupyterlab-settings").write_text(json.dumps(settings), "utf-8")


@pytest.fixture(scope="module")
def server(tmp_path_factory, chromium):
    server = Server(tmp_path_factory.mktemp("lab"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


class Lab:
    """A notebook whose one cell opens the review queue. `keys` counts the keys that are pressed."""

    def __init__(self, server, page, scratch):
        self.server, self.page, self.scratch = server, page, scratch
        self.queue = page.locator(".rb-review")
        self.status, self.alarm = self.queue.get_by_role("status"), self.queue.get_by_role("alert")
        self.keys = 0
        self.faults = []  # requests to other hosts, and errors in the widget's script
        page.on("request", self._note_request)
        page.on("pageerror", self._note_error)
        page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.server.url):
            self.faults.append(request.url)

    def _note_error(self, error):
        if "blob:" in (error.stack or ""):
            self.faults.append(error.stack)

    def open(self, theme="JupyterLab Light", subshells="perCommTarget", source=None):
        """Run the cell. With `subshells` "disabled", a busy kernel answers no widget."""
        self.server.set("apputils-extension/notification", fetchNews="false")
        self.server.set("apputils-extension/themes", theme=theme)
        self.server.set("apputils-extension/kernels-settings", commsOverSubshells=subshells)
        opening = f"from harness import Workspace\nWorkspace({str(self.scratch.root)!r}).review()"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source or opening)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        name = f"review{next(self.server.notebooks)}"
        nbformat.write(notebook, self.server.home / f"{name}.ipynb")
        self.page.goto(
            f"{self.server.url}lab/workspaces/{name}/tree/{name}.ipynb?token={self.server.token}"
        )
        self.wait_for_kernel()
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self.run_cell()

    def wait_for_kernel(self):
        ready = f"{KERNEL}?.status === 'idle' && {KERNEL}.connectionStatus === 'connected'"
        self.page.wait_for_function(f"window.jupyterapp && {ready}")

    def run_cell(self, source=None):
        """Run the first cell again or, given `source`, run that in its place."""
        self.page.evaluate("document.querySelector('.rb-review')?.classList.add('old')")
        if source:
            cell = "jupyterapp.shell.currentWidget.content.model.cells.get(0)"
            self.page.evaluate(f"source => {cell}.sharedModel.setSource(source)", source)
        self.page.locator(".jp-Cell .cm-content").first.focus()
        self.page.keyboard.press("Shift+Enter")
        expect(self.page.locator(".rb-review:not(.old)")).to_be_focused()

    def follow_advice(self):
        self.run_cell(self.alarm.locator("pre").text_content())

    def save_notebook(self):
        """A saved notebook shows its queue again after a reload, with no cell run."""
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")

    def reload(self):
        self.page.reload()
        self.wait_for_kernel()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(50)

    def keep_kernel_busy(self):
        """Run a loop in the kernel, and return the function that ends it."""
        started, ended = self.scratch.root / "started", self.scratch.root / "ended"
        code = (
            f"import os, time\nopen({str(started)!r}, 'w').close()\n"
            f"while not os.path.exists({str(ended)!r}): time.sleep(0.05)"
        )
        self.page.evaluate(f"code => void {KERNEL}.requestExecute({{code}})", code)
        self.wait_until(started.exists)
        return ended.touch

    def restart_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def freeze_kernel(self):
        """Stop the kernel, so that it reads no message, and return the function that kills it."""
        file = self.scratch.root / "pid"
        code = f"import os, pathlib\npathlib.Path({str(file)!r}).write_text(str(os.getpid()))"
        self.page.evaluate(f"code => {KERNEL}.requestExecute({{code}}).done.then(() => 0)", code)
        pid = int(file.read_text("utf-8"))
        os.kill(pid, signal.SIGSTOP)
        return lambda: os.kill(pid, signal.SIGKILL)

    def close_dialog(self):
        self.page.locator(".jp-Dialog .jp-mod-accept").first.click()

    def type(self, text):
        """Type with no pause between keys. A line break is Enter."""
        self.keys += len(text)
        self.page.keyboard.type(text)

    def press(self, *keys):
        for key in keys:
            self.keys += 1
            self.page.keyboard.press(key)

    def line(self, name):
        return self.queue.locator(f'[data-line="{name}"]')

    def wait_until_saved(self):
        expect(self.status).to_have_text("All saved")


KERNEL = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"


@pytest.fixture
def lab(server, chromium, scratch):
    page = chromium.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    lab = Lab(server, page, scratch)
    yield lab
    (scratch.root / "ended").touch()
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.close()
    assert lab.faults == []
