"""The process that holds llama.cpp's server.

It reads one line of JSON settings, prints its address once the model is loaded, and ends when
stdin closes, which happens however its parent ends.
"""

import json
import os
import sys
import threading


def _end_with_stdin() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    import xllamacpp

    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_end_with_stdin, daemon=True)
    watcher.start()

    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    params.model_alias = {settings["model"]}
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    # The server allows every origin, so without a key any web page could use it.
    params.api_keys = [settings["key"]]
    params.n_ctx = settings["context"]
    params.n_parallel = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.cache_ram_mib = 0
    params.ui = False
    params.offline = True
    params.verbosity = 1
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        os._exit(1)  # The exception says nothing; llama.cpp has put the cause on stderr.
    print(server.listening_address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody drains the pipe from here on.
    watcher.join()


if __name__ == "__main__":
    main()
