"""Adding a language is adding a file."""

import shutil
import subprocess
import sys

from harness.text.phrases import FOLDER

ITALIAN = """
[language]
common_words = ["oggi", "non", "posso"]
[refusal]
declines = 'non posso'
[dates]
today = 'oggi'
"""
# The lists are read once for each process, so the new file needs a process of its own.
SCRIPT = """
import pathlib, sys
from harness.text import phrases
phrases.FOLDER = pathlib.Path(sys.argv[1])
from harness.checks.dates.reply import read_reply
from harness.checks.refusals import find_refusal
reading = read_reply("Oggi \\u00e8 venerd\\u00ec 11 settembre 2026.")
print(reading.final_claims[0].date, reading.ambiguities, find_refusal("Non posso aiutarti.").kind)
"""


def test_a_new_file_is_read_for_dates_and_refusals(tmp_path):
    for path in FOLDER.glob("*.toml"):
        shutil.copy(path, tmp_path)
    (tmp_path / "it.toml").write_text(ITALIAN, encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path], text=True)
    assert printed.strip() == "Friday, 11 September 2026 [] plain"
