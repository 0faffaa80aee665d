"""Running notebooks through papermill, in one kernel of our own interpreter."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from harness.errors import ReportError
from harness.records.files import read_text
from harness.records.notebooks import is_bundled

_LONGEST_SOCKET_FOLDER = 80  # A Unix socket's whole path must fit in about 100 bytes.
_START_SECONDS = 120
# The kernel imports what the reports need while this process imports papermill.
_WARM_UP = "__import__('harness.reporting.trends_report')"
# The workspace is searched last, so that a notebook can import the user's modules, and a file of
# theirs named harness.py or random.py is not run in place of the real one.
_WORKSPACE_LAST = "__import__('sys').path.append('')"
# Our own notebooks leave little garbage, and the trends hold millions of objects that the collector
# would go through again and again. So it runs only before each. A user's notebook has it as usual.
_COLLECT_BEFORE = "import gc as _gc; _gc.collect(); _gc.disable()"
_COLLECT_AS_USUAL = "__import__('gc').enable()"


class _OurInterpreter(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        command += ["--HistoryManager.enabled=False", "--IPKernelApp.ignore_cwd=True"]
        command += [f"--IPKernelApp.exec_lines={line}" for line in (_WORKSPACE_LAST, _WARM_UP)]
        return KernelSpec(argv=command, language="python")


class Kernel:
    """Starting a kernel and importing into it cost more than any report, so both happen once."""

    def __init__(self, manager: AsyncKernelManager, log: Path, stack: ExitStack) -> None:
        self._manager, self._log, self._stack = manager, log, stack
        self._client: Any = None

    def run(self, source: Path, parameters: Mapping[str, object]) -> Any:
        """The executed notebook. It sees no names from the one before."""
        notebook, name = _read(source), source.name
        import papermill
        from nbclient.exceptions import DeadKernelError
        from papermill.clientwrap import PapermillNotebookClient
        from papermill.engines import Engine, papermill_engines

        def execute(manager: Any, kernel_name: str, **_: Any) -> None:
            client = PapermillNotebookClient(manager, km=self._manager, timeout=None)
            client.kc = self._connected()
            collecting = _COLLECT_BEFORE if is_bundled(source) else _COLLECT_AS_USUAL
            client.kc.execute(collecting, silent=True)
            client.execute()

        engine = type("Shared", (Engine,), {"execute_managed_notebook": staticmethod(execute)})
        papermill_engines.register("roundbook", engine)
        # We check the parameters ourselves; papermill misreads some cells and warns wrongly.
        logging.getLogger("papermill").setLevel(logging.ERROR)
        options = {"kernel_name": "python3", "language": "python", "progress_bar": False}
        try:
            return papermill.execute_notebook(
                notebook, None, dict(parameters), "roundbook", **options
            )
        except papermill.PapermillExecutionError as error:
            code = error.source.strip().partition("\n")[0]
            cause = f"{error.ename}: {error.evalue}"
            raise ReportError(f"{name} failed in the cell `{code}`. {cause}") from error
        except DeadKernelError as error:
            run_sync(self._manager.restart_kernel)(now=True)
            self._client = None
            raise ReportError(f"{name} ended its kernel; it may have run out of memory.") from error

    def _connected(self) -> Any:
        if self._client:
            self._client.execute("%reset -f", silent=True)
            return self._client
        client = self._manager.client()
        client.allow_stdin = False
        client.start_channels()
        self._stack.callback(client.stop_channels)
        try:
            run_sync(client.wait_for_ready)(timeout=_START_SECONDS)
        except RuntimeError as error:
            cause = self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise ReportError(f"the Python kernel did not start: {cause or error}") from error
        self._client = client
        return client


def _read(path: Path) -> Any:
    import nbformat

    try:
        return nbformat.reads(read_text(path), as_version=4)  # type: ignore[no-untyped-call]
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ReportError(f"{path.name} cannot be read ({error}).") from error


@contextmanager
def started(folder: Path, timezone: str | None) -> Iterator[Kernel]:
    """A kernel that works in `folder`. It starts in the background, and ends with the block."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        local = os.name == "posix" and len(os.fsencode(scratch)) < _LONGEST_SOCKET_FOLDER
        manager = AsyncKernelManager(
            kernel_spec_manager=_OurInterpreter(),
            connection_file=str(scratch / "kernel.json"),
            **({"transport": "ipc", "ip": str(scratch / "socket")} if local else {}),
        )
        log = stack.enter_context((scratch / "log").open("wb"))
        environment = {
            **os.environ,
            "HARNESS_TIMEZONE": timezone or "",
            "IPYTHONDIR": str(scratch),  # It is empty, so the user's start-up scripts stay out.
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # Another shows no chart.
        }
        run_sync(manager.start_kernel)(cwd=str(folder), env=environment, stdout=log, stderr=log)
        stack.callback(run_sync(manager.shutdown_kernel), now=True)
        yield Kernel(manager, scratch / "log", stack)
