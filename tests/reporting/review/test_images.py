"""An attached image in the review queue, in a real JupyterLab."""

import pytest
from mock_server import MockServer, says
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_an_attached_image_is_drawn(lab, scratch):
    folder = scratch.root / "rounds/capital"
    Image.radial_gradient("L").save(folder / "map.png")
    with (folder / "card.md").open("a", encoding="utf-8") as card:
        card.write("\n## Attachments\n\n- map.png\n")
    with MockServer(says("It is Canberra.")) as server:
        scratch.open().run(base_url=server.url, samples=1, timezone="UTC")
    lab.open()
    expect(lab.queue.locator("img")).to_have_js_property("naturalWidth", 256)
