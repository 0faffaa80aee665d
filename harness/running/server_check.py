"""Finding what stands in the way of a run, without recording anything."""

from collections.abc import Callable, Sequence
from types import ModuleType

from harness.backends.blocking import block_on
from harness.backends.table import kind_of
from harness.errors import HarnessError
from harness.records.settings import Settings
from harness.running.setups import wanted_setup
from harness.running.target import model_file, reach


def check_server(
    settings: Settings, say: Callable[[str], None], plugins: Sequence[ModuleType] = ()
) -> list[str]:
    """The problems with the server, if any. The embedded model is neither fetched nor started."""
    try:
        wanted = wanted_setup(settings, None, (), (), say)
        if kind_of(wanted.backend).starts_server:
            from harness.backends.embedded.server import MODEL, check_ready

            file = model_file(wanted, settings)
            check_ready(file)
            say(f"No server is used; a run asks the embedded model, {file or MODEL}.")
            return []
        with reach(wanted, (), settings, plugins, say) as target:
            block_on(target.backend.try_out(target.connect()))
    except HarnessError as error:
        return [str(error)]
    setup = target.setup
    tools = ", ".join(setup.tools or ()) or "none"
    say(f"{setup.server or 'The server'} at {setup.base_url} has {setup.model}. Tools: {tools}.")
    return []
