"""A scripted OpenAI-compatible server on loopback, which can be as faulty as a test likes.

    with MockServer() as server:                      # calls the clock, then tells the date
    with MockServer(says("Canberra.")) as server:     # the same answer every time
    with MockServer(error(503), calls("look_up", '{"city": "Oslo"}'), says("Cold.")) as server:

Chat requests take the replies in order, and the last one repeats. A reply is a Response, or a
function from the request's body to one. `server.url` is the base address and `server.requests`
holds the chat bodies. `server.routes` maps any other path to a reply.
"""

import json
import random
import re
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CLOCK = "get_current_timestamp"
USAGE = {"prompt_tokens": 20, "completion_tokens": 4}


@dataclass(frozen=True)
class Response:
    pieces: Iterable[str | bytes | float] = ()  # each is one HTTP chunk; a number is a pause
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})
    broken: bool = False  # The connection drops before the body has ended.


def document(value, status=200, **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    return Response([json.dumps(value)], status, {"Content-Type": "application/json", **headers})


def error(status, message="something went wrong", **headers):
    return document({"error": {"message": message}}, status, **headers)


def page(status=200):
    html = "<!doctype html>\n<html><body>Sign in</body></html>"
    return Response([html], status, {"Content-Type": "text/html"})


def event(value):
    return f"data: {json.dumps(value)}\n\n"


def chunk(delta, finish=None, model="mock"):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return event(
        {"id": "c1", "object": "chat.completion.chunk", "model": model, "choices": [choice]}
    )


def stream(*deltas, finish="stop", model="mock", usage=USAGE):
    chunks = [chunk(delta, None, model) for delta in ({"role": "assistant"}, *deltas)]
    ending = [chunk({}, finish, model), event({"choices": [], "usage": usage}), "data: [DONE]\n\n"]
    return Response(chunks + ending)


def says(text, thinking="", **options):
    thoughts = [{"reasoning_content": thinking}] if thinking else []
    words = [{"content": word} for word in re.findall(r"\s*\S+|\s+", text)]
    return stream(*thoughts, *words, **options)


def calls(name=CLOCK, arguments="{}", **options):
    function = {"name": name, "arguments": arguments}
    call = {"index": 0, "id": "call_1", "type": "function", "function": function}
    return stream({"tool_calls": [call]}, **{"finish": "tool_calls", **options})


def cut(response, keep=2, broken=True):
    """The start of a response, after which the connection drops or the body just ends."""
    return replace(response, pieces=list(response.pieces)[:keep], broken=broken)


def tells_the_date(body):
    """A good model: it calls the clock if it has one, and says what it read."""
    last, model = body["messages"][-1], body.get("model", "mock")
    if last["role"] != "tool":
        if any(tool["function"]["name"] == CLOCK for tool in body.get("tools") or ()):
            return calls(model=model)
        return says("I cannot know the date, as I have no clock. Check your phone.", model=model)
    clock = json.loads(last["content"])
    if not (moment := clock.get("user_local_iso") or clock.get("current_iso")):
        return says("The clock failed, so I cannot tell you the date.", model=model)
    day = datetime.fromisoformat(moment)
    return says(f"According to the clock, it is {day:%A}, {day.day} {day:%B %Y}.", model=model)


def faulty(reply=tells_the_date, rate=0.3, seed=0, pause=0.0):
    """`reply`, except that this share of the requests meets one of the usual faults."""
    dice = random.Random(seed)
    started = says("TORN half of an answer")
    faults = [
        error(429, Retry_After="0"),
        error(500, Retry_After="0"),
        page(502),
        cut(started),
        cut(started, broken=False),
        Response([*started.pieces[:2], event({"error": {"message": "lost"}}), "data: [DONE]\n\n"]),
    ]

    def answer(body):
        time.sleep(pause)
        response = dice.choice(faults) if dice.random() < rate else reply
        return response(body) if callable(response) else response

    return answer


class MockServer:
    def __init__(self, *replies, models=("mock",), key=None, routes=None):
        self.replies = list(replies) or [tells_the_date]
        self.key = key
        self.requests = []
        self.seen = []  # (method, path, headers) of every request
        self.connections = 0
        listing = document({"object": "list", "data": [{"id": name} for name in models]})
        self.routes = {"/v1/models": listing, **(routes or {})}
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def respond(self, method, path, headers, body):
        with self._lock:
            self.seen.append((method, path, headers))
            if self.key and headers.get("Authorization") != f"Bearer {self.key}":
                reply = error(401, f"Incorrect API key provided: {headers.get('Authorization')}")
            elif path == "/v1/chat/completions" and path not in self.routes:
                self.requests.append(body)
                reply = self.replies.pop(0) if self.replies[1:] else self.replies[0]
            else:
                reply = self.routes.get(path, error(404, "no such path"))
        return reply(body) if callable(reply) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A client may hang up.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.mock.connections += 1

    def do_GET(self):
        size = int(self.headers.get("Content-Length", 0))
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionError
        body = json.loads(data) if data else None
        response = self.server.mock.respond(self.command, self.path, self.headers, body)
        self.send_response(response.status)
        for name, value in {**response.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        for piece in response.pieces:
            if isinstance(piece, int | float):
                time.sleep(piece)
            elif data := piece.encode() if isinstance(piece, str) else piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.close_connection |= response.broken
        self.wfile.write(b"" if response.broken else b"0\r\n\r\n")

    do_POST = do_HEAD = do_DELETE = do_GET

    def log_message(self, *_):
        pass
