"""Which API key a server gets. Keys come from the environment alone."""

import os
import re

import httpx

from harness.errors import InputError
from harness.records.settings import Settings

RUN_KEY = "HARNESS_API_KEY"
JUDGE_KEY = "HARNESS_JUDGE_API_KEY"

# The endings that a backend adds to an address or cuts from it. Any other path is part of the
# server's name, since a gateway keeps its providers and its customers apart by path.
_API_PATH = re.compile(r"(?:/api|/v1|/chat|/c/[\w-]+)*/?$")
# A hyphen is spelled unlike a dot, or api-example.com would get the key of api.example.com.
_SPELLINGS = {"://": "_", ".": "_", ":": "_", "-": "__"}


def key_for(address: str, settings: Settings, judge: bool = False) -> tuple[str, str]:
    """The key to send to `address`, which may be empty, and the variable that is meant for it.

    A server's own variable beats HARNESS_API_KEY, which belongs to the server that the user names
    in `base_url`. An address from a stored round or from `--vary` has no claim to that one.
    """
    own = server_variable(address)
    variables = [JUDGE_KEY, own] if judge else [own]
    advised = variables[0]
    if settings.named_url and server_variable(settings.named_url) == own:
        variables.append(RUN_KEY)
        advised = RUN_KEY
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                problem = f"{variable} holds a character that no key has"
                raise InputError(f"{problem}; copy the key again.")
            return key, variable
    return "", advised


def server_variable(address: str) -> str:
    """The variable for one server's key, like HARNESS_API_KEY_HTTPS_API_OPENAI_COM."""
    try:
        url = httpx.URL(address)  # It is read as the request will read it.
    except httpx.InvalidURL:
        raise InputError(f"{address[:200]!r} is not an address; give --base-url.") from None
    server = f"{url.scheme}://{url.netloc.decode()}{_API_PATH.sub('', url.path)}"
    spelled = re.sub(r"://|[^A-Za-z0-9]", lambda sign: _SPELLINGS.get(sign[0], "___"), server)
    return f"{RUN_KEY}_{spelled.upper()}"
