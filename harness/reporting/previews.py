"""An attached image, small enough to stand in a page many times."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path

from harness.records.images import data_url, read_stored
from harness.records.store import Stamp, stamp_of

_KEPT_AS_IT_IS = 50_000  # bytes
_LARGEST = 800, 800  # pixels


def preview(path: Path) -> str:
    """A data URL for a stored image, or nothing if it is gone or cannot be drawn."""
    return _preview(path, stamp_of(path))


@lru_cache(maxsize=256)
def _preview(path: Path, _: Stamp) -> str:
    from PIL import Image, ImageOps

    data = read_stored(path)
    if data is None:
        return ""
    if len(data) <= _KEPT_AS_IT_IS:
        return data_url(data)
    smaller = BytesIO()
    try:
        image = ImageOps.exif_transpose(Image.open(BytesIO(data)))
        image.thumbnail(_LARGEST)
        image.save(smaller, "webp")
    except (OSError, ValueError, Image.DecompressionBombError):
        return ""
    return data_url(smaller.getvalue())
