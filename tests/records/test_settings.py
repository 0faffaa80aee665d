"""harness.toml and the environment."""

import pytest

from harness.errors import InputError
from harness.records.settings import Settings, read_settings

CLEAN = 'model = "qwen3"\nsamples = 8\n\n[sampler]\ntemperature = 0.7\nseed = 3\nstop = "4"\n'


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "harness.toml").write_bytes(text.encode(encoding))
        return read_settings(tmp_path / "harness.toml")

    return from_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace(" ", "\xa0"), "cp1252"),
        (f"```toml\n{CLEAN}```\n", "utf-8"),
        (CLEAN.replace("model", "Model").replace("8", '"8"'), "utf-8"),
        (CLEAN.replace("0.7", '"0.7"').replace("= 3", '= "3"'), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, text, encoding):
    sampler = {"temperature": 0.7, "seed": 3, "stop": "4"}
    assert read(text, encoding) == Settings(model="qwen3", samples=8, sampler=sampler)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("model = qwen3", "not TOML"),
        ('modle = "qwen3"', "use model"),
        ('api_key = "sk-secret"', "HARNESS_API_KEY"),
        ('base_url = "http://me:sk-secret@models.test/v1"', "no password"),
        ('base_url = "localhost:11434"', "write it like http://"),
        ('timezone = "Mars/Base"', "IANA"),
        ("samples = 0", "from 1 to"),
        ("sampler = {n = 3}", "set samples"),
        ("sampler = {samples = 3}", "move it above"),
    ],
)
def test_a_bad_setting_is_refused_by_line(read, line, fix):
    with pytest.raises(InputError, match=rf"harness\.toml:2: .*{fix}") as refusal:
        read(f"# mine\n{line}\n")
    assert "sk-secret" not in str(refusal.value)


def test_the_environment_beats_the_file(read, monkeypatch):
    monkeypatch.setenv("HARNESS_MODEL", "other")
    assert read(CLEAN).model == "other"
