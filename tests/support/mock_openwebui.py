"""Open WebUI on loopback, replaying what a real one said (tests/data/open-webui).

Each question takes the next of `replies`, and the last one repeats. A reply is a stored message,
or a list of them: a turn that shows the next at each reading, and runs until one is `done`.
"""

import copy
import email
import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from paths import ROOT

DATA = ROOT / "tests" / "data/open-webui"
KEY = "sk-0123456789abcdef"
ZONE = "America/New_York"
SCORING = '## Scoring (1 point)\n\n### Facts (1)\n\n- (1) Says it. `said: contains("Thursday")`\n'


def captured(name):
    return json.loads((DATA / f"{name}.json").read_text("utf-8"))


def stored(case="ordinary"):
    """An assistant message as the server kept it."""
    if case == "ordinary":
        history = captured("export_single_chat")[0]["chat"]["history"]
        return history["messages"][history["currentId"]]
    return captured("stored_messages_edge_cases")[case]


class MockOpenWebUI(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        rows = captured("model_row")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = captured("api_models")["data"]
        self.row = rows["admin key: GET /api/v1/models/model?id=e19"]["body"]
        self.meta = next(model for model in self.models if model["id"] == "e19")["info"]["meta"]
        self.pages = {
            "/api/version": {"version": "0.12.4", "deployment_id": ""},
            "/api/v1/users/user/status": {
                "id": "me",
                "role": "user",
                "timezone": "America/New_York",
            },
            "/api/v1/notes/": [],
            "/api/v1/memories/": [],
            "/api/v1/users/user/settings": None,
            "/api/v1/users/permissions": {"chat": {"delete": True}},
            "/api/v1/configs/models": rows["admin key: GET /api/v1/configs/models"]["body"],
            "/api/v1/tools/id/net": rows["admin key: GET /api/v1/tools/id/net"]["body"],
        }
        self.replies = [stored()]
        # Another run's chat, which is in progress. Each chat is its messages, by id.
        self.chats = {"theirs": {"roundbook-1": {"role": "user", "content": "Hello"}}}
        self.listed = {}  # a chat's id -> its title, and whether it is pinned, archived or foldered
        self.running = {}
        self.asked = []  # the body of each question
        self.log = []  # "METHOD path" of each request
        self.faults = {}  # the start of "METHOD path" -> the statuses that it meets, in order
        self.fault_detail = "scripted"
        self.after_asking = lambda: None  # It may return a status, to be sent in place of the id.
        self.uploaded = []  # each file's name, type and content, and whether to process it
        self.files = set()  # the ids of those that are not deleted
        self.statuses = ["completed"]  # what each look at the processing finds; the last repeats
        self.after_upload = lambda: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def respond(self, request, query, body):
        method, path = request.split()
        chat_id = re.sub(r"/stop$", "", path).rpartition("/")[2]
        if path == "/api/models":
            return 200, {"data": self.models}
        if path in self.pages:
            return 200, self.pages[path]
        if path == "/api/v1/models/model" and query["id"] == ["e19"]:
            return 200, self.row
        if request == "POST /api/chat/completions":
            return self._ask(body)
        if path.startswith("/api/v1/files/"):
            return 200, self._file(method, path, query, body)
        if path.startswith("/api/tasks/chat/"):
            if method == "POST":
                self.running.pop(chat_id, None)
            return 200, {"task_ids": ["task"] if chat_id in self.running else []}
        if path in ("/api/v1/chats/", "/api/v1/chats/archived"):
            return 200, self._list(path.endswith("archived"), query)
        if request.startswith("GET /api/v1/chats/"):
            return self._read(chat_id)
        if method == "DELETE" and self.chats.pop(chat_id, None):
            return 200, True
        if path.startswith(("/api/v1/chats/", "/api/v1/models/", "/api/v1/tools/")):
            return 404, {"detail": "We could not find what you're looking for :/"}
        return 200, "<!doctype html>"

    def _file(self, method, path, query, body):
        if method == "POST":
            (form,) = body.get_payload()
            content = form.get_payload(decode=True)
            self.uploaded.append(
                (form.get_filename(), form.get_content_type(), content, *query["process"])
            )
            self.files.add(file_id := str(uuid.uuid4()))
            self.after_upload()
            return {"id": file_id, "filename": form.get_filename()}
        if method == "DELETE":
            self.files.remove(path.rpartition("/")[2])
            return {"message": "File deleted successfully"}
        if path.endswith("/process/status"):
            return {"status": self.statuses.pop(0) if self.statuses[1:] else self.statuses[0]}
        return {"data": {"status": "failed", "error": "no text was found"}}

    def _list(self, archived, query):
        chats = [
            {"id": name, "title": "New Chat"} | self.listed.get(name, {})
            for name in self.chats | self.listed
        ]
        hidden = [key for key in ("pinned", "folders") if query.get(f"include_{key}") != ["true"]]
        return [
            chat
            for chat in chats
            if chat.get("archived", False) == archived and not any(map(chat.get, hidden))
        ]

    def _ask(self, body):
        self.asked.append(body)
        reply = copy.deepcopy(self.replies[min(len(self.asked), len(self.replies)) - 1])
        chat_id = body.get("chat_id") or str(uuid.uuid4())
        self.chats.setdefault(chat_id, {})[body["id"]] = reply
        if isinstance(reply, list):
            self.running[chat_id] = body["id"], reply
        if status := self.after_asking():
            return status, {"detail": "scripted"}
        return 200, {"status": True, "task_ids": ["task"], "chat_id": chat_id}

    def _read(self, chat_id):
        if chat_id not in self.chats:
            return 401, {"detail": "We could not find what you're looking for :/"}
        if chat_id in self.running:
            message_id, states = self.running[chat_id]
            self.chats[chat_id][message_id] = states.pop(0) if states[1:] else states[0]
            if self.chats[chat_id][message_id].get("done"):
                del self.running[chat_id]
        return 200, {"id": chat_id, "chat": {"history": {"messages": self.chats[chat_id]}}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = f"{self.command} {path}"
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (kind := self.headers.get("Content-Type", "")).startswith("multipart/"):
            body = email.message_from_bytes(f"Content-Type: {kind}\n\n".encode() + data)
        else:
            body = json.loads(data or "null")
        self.server.log.append(request)
        faults = [left for start, left in self.server.faults.items() if request.startswith(start)]
        if faults and faults[0]:
            status, reply = faults[0].pop(0), {"detail": self.server.fault_detail}
        elif path != "/api/version" and self.headers["Authorization"] != f"Bearer {KEY}":
            status, reply = 401, {"detail": "Not authenticated"}
        else:
            status, reply = self.server.respond(request, parse_qs(query), body)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if type(reply) is str else "application/json")
        self.end_headers()
        self.wfile.write((reply if type(reply) is str else json.dumps(reply)).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
