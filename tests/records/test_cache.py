"""The cache gives back exactly what was worked out from the same inputs, or nothing."""

import gc
import os
import sys
from typing import Any

import msgspec
import pytest

from harness.records import cache as caching
from harness.records import fingerprints
from harness.records.cache import FOLDER, Cache, gc_paused

NAME = "v1/e19/answer"


@pytest.fixture
def cache(tmp_path):
    cache = Cache(tmp_path)
    cache.write(NAME, "inputs", str, "Lima")
    return cache


@pytest.fixture
def file(cache, tmp_path):
    return tmp_path / FOLDER / f"{NAME}.msgpack"


def test_the_work_is_done_again_only_for_other_inputs(cache):
    assert cache.get(NAME, "inputs", str, lambda: "Quito") == "Lima"
    assert cache.get(NAME, "others", str, lambda: "Quito") == "Quito"
    assert cache.read(NAME, "others", str) == "Quito"


def test_a_library_reads_the_file_and_git_ignores_it(file, tmp_path):
    assert msgspec.msgpack.decode(file.read_bytes())[1] == "Lima"
    assert (tmp_path / FOLDER / ".gitignore").read_text() == "*\n"


def test_any_damage_is_noticed(cache, file):
    whole = file.read_bytes()
    for place, byte in enumerate(whole):
        for damaged in whole[:place], whole[:place] + bytes([byte ^ 1]) + whole[place + 1 :]:
            file.write_bytes(damaged)
            assert cache.read(NAME, "inputs", str) is None


@pytest.mark.parametrize(
    ("kind", "value"),
    [(float, 4), (Any, (1, 2)), (str, "\ud83d"), (int, 10**30), (Any, len)],
    ids=["a whole number", "a tuple", "half a surrogate pair", "a huge number", "a function"],
)
def test_a_value_that_would_not_come_back_the_same_is_not_kept(cache, kind, value):
    assert cache.get("v1/odd", "inputs", kind, lambda: value) is value
    assert cache.read("v1/odd", "inputs", kind) is None


@pytest.mark.parametrize("upgraded", ["roundbook", "a library", "python"])
def test_an_upgrade_is_noticed(tmp_path, monkeypatch, upgraded):
    package, libraries = tmp_path / "harness", tmp_path / "site-packages"
    (libraries / "regex-1.dist-info").mkdir(parents=True)
    package.mkdir()
    monkeypatch.setattr(fingerprints, "_PACKAGE", package)
    monkeypatch.syspath_prepend(libraries)
    monkeypatch.setattr(caching, "_code", caching._code.__wrapped__)  # as in a new process
    cache = Cache(tmp_path)
    cache.write(NAME, "inputs", str, "Lima")
    assert cache.read(NAME, "inputs", str) == "Lima"
    if upgraded == "roundbook":
        (package / "__init__.py").write_text('__version__ = "9"')
    elif upgraded == "a library":
        (libraries / "regex-1.dist-info").rename(libraries / "regex-2.dist-info")
    else:
        monkeypatch.setattr(sys, "version", "4")
    assert cache.read(NAME, "inputs", str) is None


def test_a_workspace_that_cannot_hold_a_cache_does_without(tmp_path):
    (tmp_path / ".harness").write_text("a file in the way")
    assert Cache(tmp_path).get(NAME, "inputs", str, lambda: "Lima") == "Lima"


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_it_is_private_and_never_writes_through_a_link(cache, file, tmp_path):
    (tmp_path / "mine").write_text("mine")
    file.unlink()
    file.symlink_to(tmp_path / "mine")
    cache.write(NAME, "inputs", str, "Quito")
    assert (tmp_path / "mine").read_text() == "mine"
    assert (tmp_path / FOLDER).stat().st_mode & 0o777 == 0o700


def test_only_the_places_that_still_exist_are_kept(cache):
    cache.keep_only({("e19", "v1")})
    assert cache.read(NAME, "inputs", str) == "Lima"
    cache.keep_only({("e19", "v2")})
    assert cache.read(NAME, "inputs", str) is None


def test_the_garbage_collector_is_left_as_it_was():
    with gc_paused():
        with gc_paused():
            pass
        assert not gc.isenabled()
    assert gc.isenabled()
