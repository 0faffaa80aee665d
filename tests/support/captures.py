"""Replies that real servers gave, ready for the mock to give again."""

import re

from mock_server import Response
from paths import ROOT

CAPTURES = ROOT / "tests" / "data" / "model-servers"


def captured(name):
    head, _, body = (CAPTURES / f"{name}.txt").read_text("utf-8").partition("\n\n")
    status = re.search(r"^(?:<|HTTP/1.1) (\d+)", head, re.M)[1]
    kind = re.search(r"content-type: (.*)", head, re.I)[1]
    return Response([body], int(status), {"Content-Type": kind})
