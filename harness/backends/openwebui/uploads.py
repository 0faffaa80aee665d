"""A sample's files in Open WebUI, uploaded as its browser client does and deleted afterwards."""

import asyncio
import mimetypes
import time
from collections.abc import Callable
from functools import partial
from typing import Self
from urllib.parse import quote

from harness.backends.connection import Connection, Upload, retrying
from harness.backends.openai.server_info import field_of
from harness.backends.openwebui.saved_chat import CLEANING_SECONDS, pauses, to_the_end
from harness.errors import ServerError, ServerFault
from harness.records.attached import File
from harness.records.images import image_type
from harness.records.json_records import Object
from harness.records.settings import Settings

FILES = "/api/v1/files/"


class Uploads:
    """The files that one conversation has uploaded, which are deleted when the context ends."""

    def __init__(
        self, connection: Connection, settings: Settings, say: Callable[[str], None]
    ) -> None:
        self._connection = connection
        self._settings = settings
        self._say = say
        self._posts: list[asyncio.Task[Object]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await to_the_end(self._delete_all())

    async def _delete_all(self) -> None:
        for post in self._posts:
            try:
                async with asyncio.timeout(CLEANING_SECONDS):
                    (stored,) = await asyncio.gather(post, return_exceptions=True)
                    if isinstance(stored, dict):
                        await self._request("DELETE", _path(stored), 404)
            except (ServerError, TimeoutError) as error:
                why = str(error).rstrip(".") or "no reply"
                self._say(f"{post.get_name()} may be left in Open WebUI ({why}); delete it there.")

    async def add(self, file: File) -> Object:
        """Upload a file, wait until it is processed, and return it as a message lists it."""
        data = file.read()
        media_type = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
        if file.kind == "image":
            media_type = f"image/{image_type(data)}"
        posting = asyncio.create_task(self._post(file, data, media_type), name=file.name)
        self._posts.append(posting)
        # Only the reply tells the file's id, so Ctrl-C must not cut it off.
        stored = await asyncio.shield(posting)
        if file.kind != "image":
            await self._wait(stored, file.name)
        return {
            "type": "file",
            "id": stored["id"],
            "url": stored["id"],
            "name": file.name,
            "size": len(data),
            "content_type": media_type,
            "status": "uploaded",
            "file": stored,
        }

    async def _post(self, file: File, data: bytes, media_type: str) -> Object:
        path = f"{FILES}?process={'false' if file.kind == 'image' else 'true'}"
        stored = await self._connection.json("POST", path, Upload(file.name, data, media_type))
        if not isinstance(stored, dict) or not stored.get("id"):
            raise ServerFault(f"Open WebUI did not keep {file.name}", passing=False)
        return stored

    async def _wait(self, stored: Object, name: str) -> None:
        """A question about a file that is not yet indexed would find nothing in it."""
        deadline = time.monotonic() + self._settings.timeout
        for pause in pauses():
            progress = await self._request("GET", f"{_path(stored)}/process/status")
            status = field_of(progress, "status", str)
            if status == "completed":
                return
            if status == "failed":
                details = field_of(await self._request("GET", _path(stored)), "data", dict)
                said = self._connection.failure(None, details.get("error") or status).said
                raise ServerFault(f"Open WebUI could not process {name} ({said})", passing=False)
            if time.monotonic() > deadline:
                problem = f"Open WebUI was still processing {name} at the timeout"
                raise ServerFault(problem, passing=False)
            await asyncio.sleep(pause)

    async def _request(self, method: str, path: str, *tolerate: int) -> object:
        request = partial(self._connection.json, method, path, tolerate=tolerate)
        return await retrying(request, self._settings.retries)


def _path(stored: Object) -> str:
    return FILES + quote(str(stored["id"]), safe="")
