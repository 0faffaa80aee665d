"""Download the embedded model, convert it and keep it, once for each user."""

import errno
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from harness.errors import HarnessError
from harness.records.files import when_free

MODEL = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
FILES = ("config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors")
ROOM_NEEDED = 1_100_000_000


def cache_folder() -> Path:
    """HARNESS_CACHE, or else the platform's usual place for a user's caches."""
    usual = user_cache_path("roundbook", appauthor=False, opinion=False)
    return Path(os.environ.get("HARNESS_CACHE") or usual).expanduser()


def cached_model(say: Callable[[str], None]) -> Path:
    """The model's GGUF file. Only the call that has to make it uses the network."""
    folder = cache_folder()
    model = folder / f"{MODEL.partition('/')[2]}-{REVISION[:8]}-q8_0.gguf"
    try:
        if model.is_file():
            return model
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(model.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say("Waiting for another run, which is preparing the model.")
            lock.acquire()
        try:
            if not model.is_file():
                _build(model, say)
        finally:
            lock.release()
    except OSError as error:
        raise HarnessError(
            f"Could not store the model in {folder} ({error.strerror or error}); it needs a "
            "writable folder with 1.1 GB free, so make room or set HARNESS_CACHE to another."
        ) from error
    return model


def _build(model: Path, say: Callable[[str], None]) -> None:
    """Work in a scratch folder, so that the model's name only ever holds a whole file."""
    from harness.backends.embedded.convert import convert

    scratch = model.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)  # What a killed run left.
    if shutil.disk_usage(model.parent).free < ROOM_NEEDED:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    scratch.mkdir(exist_ok=True)
    try:
        say(f"Downloading {MODEL} (710 MB) from huggingface.co. This happens once.")
        _download(scratch)
        say(f"Converting it for llama.cpp, into {model} (380 MB).")
        draft = scratch / "draft"
        try:
            convert(scratch, draft)
        except (KeyError, ValueError) as error:
            raise HarnessError(
                f"The download of {MODEL} is damaged ({error}); run again to fetch it afresh."
            ) from error
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        when_free(lambda: draft.replace(model))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _download(folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The library reads it on import.
    from huggingface_hub import hf_hub_download

    from harness.backends.network import certificate_advice

    try:
        for name in FILES:
            hf_hub_download(MODEL, name, revision=REVISION, local_dir=folder, token=False)
    # The library's errors come from whichever HTTP client and transfer backend its release uses.
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        reason = _reason(error)
        advice = certificate_advice(reason) or "check the connection and any proxy"
        raise HarnessError(
            f"Could not download {MODEL} from huggingface.co ({reason}); {advice} "
            "and run again, or use a server or a GGUF file of your own."
        ) from error


def _reason(error: BaseException) -> str:
    """The root of a failure in a few words, which the library wraps in paragraphs of advice."""
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        return "HF_HUB_OFFLINE is set"
    while error.__cause__:
        error = error.__cause__
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP {status}"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
