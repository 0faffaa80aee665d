"""Install and start real servers on loopback, run a command beside them, and stop them.

All three serve the embedded model's GGUF file. Open WebUI stands in front of the other two, through
a relay that logs what it sends them. The command finds them in these variables:

    HARNESS_TEST_LLAMACPP, HARNESS_TEST_OLLAMA   OpenAI-style addresses, with the model "granite"
    HARNESS_TEST_OPENWEBUI                       its address, with the rows of MODEL_ROWS
    HARNESS_TEST_OPENWEBUI_KEY                   an administrator's key, for this run only
    HARNESS_TEST_OPENWEBUI_LOG                   the relay's log, one request a line
"""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
from filelock import FileLock

from harness.backends.embedded.weights import cache_folder, cached_model
from harness.backends.openwebui.built_ins import OTHER_GROUPS
from harness.errors import HarnessError

OPEN_WEBUI = os.environ.get("HARNESS_TEST_OPENWEBUI_VERSION", "0.12.4")
LLAMA_CPP = "9222"
CHANNEL = ("--override-channels", "-c", "conda-forge")
START_SECONDS = 300
DIMENSIONS = 512

# What only Open WebUI's own embedding, speech and OCR models need. It would bring torch.
HEAVY = "accelerate|(?:sentence-)?transformers|faster-whisper|rapidocr|opencv|einops|sentencepiece"
SYSTEM = "Today is {{CURRENT_WEEKDAY}}, {{CURRENT_DATE}} ({{CURRENT_TIMEZONE}})."
MODEL_ROWS = {
    "on-llamacpp": ("granite", SYSTEM),
    "on-ollama": ("granite:latest", SYSTEM),
    "undated": ("granite", "You are helpful."),  # Its first reply is the same on every day.
}
# Ollama does not use the GGUF's Jinja template.
TEMPLATE = """<|start_of_role|>system<|end_of_role|>{{ .System }}
{{- if .Tools }}

You may call these tools:
<tools>{{ range .Tools }}
{{ json . }}{{ end }}
</tools>
To call one, write:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|end_of_text|>
{{ range .Messages }}
{{- if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}
{{- end }}<|start_of_role|>assistant<|end_of_role|>"""

http = httpx.Client(trust_env=False, timeout=START_SECONDS)


def say(message):
    print(f".ci/servers: {message}", file=sys.stderr, flush=True)


def run(*command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        words = " ".join(map(str, command[:8]))
        raise HarnessError(f"{words} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def installed(name, version, install):
    """The bin folder of a program, which is installed once. A cut-off install is begun again."""
    folder = cache_folder() / "servers" / f"{name}-{version}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            say(f"installing {name} {version} in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            install(folder, name, version)
            (folder / "installed").touch()
    return folder / "bin"


def newest_on_conda(name):
    """Ollama's handling of long prompts and bad calls changes often, so it is not pinned."""
    found = json.loads(run("micromamba", "search", "--json", *CHANNEL, f"{name}=*=cpu*"))
    versions = [package["version"] for package in found["result"]["pkgs"]]
    return max(versions, key=lambda version: [int(n) for n in re.findall("[0-9]+", version)])


def from_conda(folder, name, version):
    run("micromamba", "create", "-y", "-p", folder, *CHANNEL, f"{name}={version}=cpu*")


def without_torch(folder, name, version):
    run("uv", "venv", "--no-project", "--python", ">=3.11,<3.13", folder)
    install = ("uv", "pip", "install", "--python", folder / "bin/python")
    run(*install, "--no-deps", f"{name}=={version}")
    metadata = next(folder.glob("lib/*/site-packages/open_webui-*/METADATA")).read_text("utf-8")
    needed = re.findall(rf"(?m)^Requires-Dist: (?!{HEAVY}|.*extra ==)(.*)", metadata)
    run(*install, *needed)


def embeddings(texts):
    """Counts of words, which stand in for an embedding model so that Open WebUI can search."""
    vectors = []
    for text in texts:
        vector = [0.0] * DIMENSIONS
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
        vectors.append(vector)
    return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}


class Relay(BaseHTTPRequestHandler):
    """Passes /<name>/... on to the server of that name, but makes embeddings itself.

    It is the servers' proxy too, and refuses whatever they try to send to another host.
    """

    def do_POST(self):
        name, _, path = self.path.removeprefix("/").partition("/")
        if name not in self.server.addresses:
            self.server.refused.add(self.path)
            self.send_error(403)
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path.endswith("embeddings"):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(embeddings(json.loads(body)["input"])).encode())
            return
        if path.endswith(("chat", "chat/completions")):
            with self.server.log.open("ab") as log:
                log.write(body + b"\n")
        address = f"{self.server.addresses[name]}/{path}"
        headers = {"Content-Type": "application/json"}
        with (
            suppress(OSError, httpx.HTTPError),
            http.stream(self.command, address, content=body, headers=headers) as reply,
        ):
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers.get("Content-Type", "text/plain"))
            self.end_headers()
            for chunk in reply.iter_bytes():
                self.wfile.write(chunk)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


class Servers:
    def __init__(self, stack):
        self.stack = stack
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="servers-")))
        self.processes = {}
        self.addresses = {}
        self.relay = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        self.relay.addresses, self.relay.refused = self.addresses, set()
        self.relay.log = self.scratch / "requests.jsonl"
        self.relay.log.touch()
        threading.Thread(target=self.relay.serve_forever, daemon=True).start()
        stack.callback(self.relay.shutdown)
        self.relay_address = f"http://127.0.0.1:{self.relay.server_port}"
        # Nothing else is inherited, so no key or setting of the user's reaches a server.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch),
            "TZ": "UTC",
            "DO_NOT_TRACK": "true",
            "http_proxy": self.relay_address,
            "https_proxy": self.relay_address,
            "no_proxy": "127.0.0.1,localhost",
        }

    def port(self, name):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.addresses[name] = f"http://127.0.0.1:{port}"
        return str(port)

    def start(self, name, command, ready, **settings):
        with (self.scratch / f"{name}.log").open("wb") as log:
            process = self.processes[name] = subprocess.Popen(
                command,
                env=self.environment | settings,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.stack.callback(stop, process)
        began = time.monotonic()
        while process.poll() is None and time.monotonic() - began < START_SECONDS:
            with suppress(httpx.HTTPError):
                if http.get(self.addresses[name] + ready, timeout=5).is_success:
                    say(f"{name} is up after {time.monotonic() - began:.0f} s")
                    return
            time.sleep(0.2)
        raise HarnessError(f"{name} did not start.")

    def show_logs(self):
        for name in self.processes:
            lines = (self.scratch / f"{name}.log").read_text(errors="replace").splitlines()
            say("\n".join([f"the end of {name}'s log:", *lines[-25:]]))


def stop(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def start_llama_cpp(servers, gguf):
    program = installed("llama.cpp", LLAMA_CPP, from_conda) / "llama-server"
    options = "--alias granite --host 127.0.0.1 -c 4096 -np 1 -t 1 -cram 0 --no-webui --offline"
    command = [program, "-m", gguf, "--port", servers.port("llama.cpp"), *options.split()]
    servers.start("llama.cpp", command, "/health")


def start_ollama(servers, gguf):
    program = installed("ollama", newest_on_conda("ollama"), from_conda) / "ollama"
    settings = {"OLLAMA_HOST": f"127.0.0.1:{servers.port('ollama')}", "OLLAMA_NO_CLOUD": "1"}
    servers.start("ollama", [program, "serve"], "/api/version", **settings)
    modelfile = servers.scratch / "Modelfile"
    modelfile.write_text(f'FROM "{gguf}"\nPARAMETER num_thread 1\nTEMPLATE """{TEMPLATE}"""\n')
    run(program, "create", "granite", "-f", modelfile, env=servers.environment | settings)


def start_open_webui(servers):
    """Start it with a new database, and return its administrator's key."""
    program = installed("open-webui", OPEN_WEBUI, without_torch) / "open-webui"
    account = {"email": "admin@example.test", "password": secrets.token_hex(16)}
    servers.start(
        "open-webui",
        [program, "serve", "--host", "127.0.0.1", "--port", servers.port("open-webui")],
        "/ready",
        DATA_DIR=tempfile.mkdtemp(dir=servers.scratch),
        WEBUI_SECRET_KEY=secrets.token_hex(32),
        WEBUI_ADMIN_EMAIL=account["email"],
        WEBUI_ADMIN_PASSWORD=account["password"],
        ENABLE_API_KEYS="true",
        OPENAI_API_BASE_URL=f"{servers.relay_address}/llama.cpp/v1",
        OPENAI_API_KEY="none",
        OLLAMA_BASE_URL=f"{servers.relay_address}/ollama",
        RAG_EMBEDDING_ENGINE="openai",
        RAG_OPENAI_API_BASE_URL=f"{servers.relay_address}/llama.cpp/v1",
        OFFLINE_MODE="true",
        ENABLE_VERSION_UPDATE_CHECK="false",
        ENABLE_COMMUNITY_SHARING="false",
        ANONYMIZED_TELEMETRY="false",
        SCARF_NO_ANALYTICS="true",
    )

    def post(path, body=None, token="none"):
        address = f"{servers.addresses['open-webui']}/api/v1/{path}"
        reply = http.post(address, json=body, headers={"Authorization": f"Bearer {token}"})
        return reply.raise_for_status().json()

    token = post("auths/signin", account)["token"]
    # Only the clock is left on. The model would take minutes to read the other built-in tools.
    meta = {"capabilities": {"usage": True}, "builtinTools": dict.fromkeys(OTHER_GROUPS, False)}
    for name, (base, system) in MODEL_ROWS.items():
        row = {"id": name, "name": name, "base_model_id": base, "access_grants": [], "meta": meta}
        post("models/create", row | {"params": {"system": system}}, token)
    return post("auths/api_key", None, token)["api_key"]


def main(command):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with ExitStack() as stack:
        servers = Servers(stack)
        try:
            gguf = cached_model(say)
            start_llama_cpp(servers, gguf)
            start_ollama(servers, gguf)
            key = start_open_webui(servers)
            found = {
                "HARNESS_TEST_LLAMACPP": f"{servers.addresses['llama.cpp']}/v1",
                "HARNESS_TEST_OLLAMA": f"{servers.addresses['ollama']}/v1",
                "HARNESS_TEST_OPENWEBUI": servers.addresses["open-webui"],
                "HARNESS_TEST_OPENWEBUI_KEY": key,
                "HARNESS_TEST_OPENWEBUI_LOG": str(servers.relay.log),
            }
            child = subprocess.Popen(command, env=os.environ | found)
            stack.callback(stop, child)
            status = child.wait()
        except (HarnessError, httpx.HTTPError, OSError) as error:
            say(error)
            status = 2
        except KeyboardInterrupt:
            return 130
        if status:
            servers.show_logs()
        for address in sorted(servers.relay.refused):
            say(f"a server tried to reach {address}, and was refused")
        return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
