"""The embedded model, tested on a tiny Granite with random weights and no network."""

import errno
import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import gguf
import httpx
import numpy as np
import pytest

from harness.backends.embedded import convert, weights
from harness.backends.embedded import server as embedded
from harness.backends.embedded.server import MODEL, serve
from harness.errors import HarnessError, InputError

WIDTH, HIDDEN, VOCABULARY = 64, 96, 259
SHAPES = {
    "embed_tokens": (VOCABULARY, WIDTH),
    "norm": (WIDTH,),
    "layers.0.input_layernorm": (WIDTH,),
    "layers.0.post_attention_layernorm": (WIDTH,),
    "layers.0.self_attn.q_proj": (WIDTH, WIDTH),
    "layers.0.self_attn.k_proj": (WIDTH // 2, WIDTH),
    "layers.0.self_attn.v_proj": (WIDTH // 2, WIDTH),
    "layers.0.self_attn.o_proj": (WIDTH, WIDTH),
    "layers.0.shared_mlp.input_linear": (2 * HIDDEN, WIDTH),
    "layers.0.shared_mlp.output_linear": (WIDTH, HIDDEN),
}
CONFIG = {
    "max_position_embeddings": 8192,
    "hidden_size": WIDTH,
    "shared_intermediate_size": HIDDEN,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "attention_multiplier": 0.125,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.25,
    "logits_scaling": 4,
    "vocab_size": VOCABULARY,
    "bos_token_id": 257,
    "eos_token_id": 257,
    "pad_token_id": 257,
}
TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}"


def write_checkpoint(folder):
    """Write a one-layer Granite, and return its weights."""
    random = np.random.default_rng(0)
    values, header, body = {}, {"__metadata__": {"format": "pt"}}, b""
    for name, shape in SHAPES.items():
        values[name] = (random.integers(-64, 65, shape) / 64).astype(np.float32)
        bits = (values[name].view(np.uint32) >> 16).astype("<u2").tobytes()
        span = [len(body), len(body) + len(bits)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": span}
        body += bits
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + body)
    # Byte-level BPE spells the 68 unprintable bytes as the characters from U+0100 on.
    alphabet = map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)])
    tokenizer = {
        "model": {
            "vocab": {text: index for index, text in enumerate([*alphabet, "ab"])},
            "merges": [["a", "b"]],
        },
        "added_tokens": [
            {"id": 257, "content": "<|end_of_text|>", "special": True},
            {"id": 258, "content": "<tool_call>", "special": False},
        ],
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return values


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "ROOM_NEEDED", 0)
    return tmp_path / "cache"


@pytest.fixture
def downloads(monkeypatch):
    folders = []

    def download(folder):
        folders.append(folder)
        write_checkpoint(folder)

    monkeypatch.setattr(weights, "_download", download)
    return folders


@pytest.fixture
def tiny(tmp_path):
    write_checkpoint(tmp_path)
    convert.convert(tmp_path, tmp_path / "tiny modèle.gguf")
    return tmp_path / "tiny modèle.gguf"


def left_in(cache):
    return [path.name for path in cache.iterdir() if path.suffix != ".lock"]


def ask(endpoint, key):
    return httpx.post(
        f"{endpoint.base_url}/chat/completions",
        headers={"Authorization": f"Bearer {key}"},
        json={"messages": [{"role": "user", "content": "hi"}], "grammar": 'root ::= "ok"'},
        timeout=120,
        trust_env=False,
    )


def test_conversion_keeps_the_weights_in_llama_cpps_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(convert, "ROWS_AT_ONCE", 50)
    source = write_checkpoint(tmp_path)
    convert.convert(tmp_path, tmp_path / "out.gguf")
    head = [row for pair in zip(range(16), range(16, 32), strict=True) for row in pair]
    expected = {
        "token_embd": source["embed_tokens"],
        "output_norm": source["norm"],
        "blk.0.attn_norm": source["layers.0.input_layernorm"],
        "blk.0.ffn_norm": source["layers.0.post_attention_layernorm"],
        "blk.0.attn_q": source["layers.0.self_attn.q_proj"][head + [row + 32 for row in head]],
        "blk.0.attn_k": source["layers.0.self_attn.k_proj"][head],
        "blk.0.attn_v": source["layers.0.self_attn.v_proj"],
        "blk.0.attn_output": source["layers.0.self_attn.o_proj"],
        "blk.0.ffn_gate": source["layers.0.shared_mlp.input_linear"][:HIDDEN],
        "blk.0.ffn_up": source["layers.0.shared_mlp.input_linear"][HIDDEN:],
        "blk.0.ffn_down": source["layers.0.shared_mlp.output_linear"],
    }
    tensors = gguf.GGUFReader(tmp_path / "out.gguf").tensors
    assert {tensor.name for tensor in tensors} == {f"{name}.weight" for name in expected}
    for tensor in tensors:
        wanted = expected[tensor.name.removesuffix(".weight")]
        assert tensor.tensor_type.name == ("F32" if wanted.ndim == 1 else "Q8_0")
        restored = gguf.dequantize(tensor.data, tensor.tensor_type)
        np.testing.assert_allclose(restored, wanted, atol=0.005)


def test_conversion_keeps_the_scales_and_the_tokenizer(tiny):
    fields = {name: field.contents() for name, field in gguf.GGUFReader(tiny).fields.items()}
    scales = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [fields[f"granite.{name}"] for name in scales] == [0.125, 12, 0.25, 4]
    assert fields["tokenizer.ggml.tokens"][256:] == ["ab", "<|end_of_text|>", "<tool_call>"]
    kinds = [gguf.TokenType(kind).name for kind in fields["tokenizer.ggml.token_type"][256:]]
    assert kinds == ["NORMAL", "CONTROL", "USER_DEFINED"]
    assert fields["tokenizer.ggml.merges"] == ["a b"]
    assert fields["tokenizer.chat_template"] == TEMPLATE


def test_the_model_is_made_once_and_its_sources_are_removed(cache, downloads):
    model = weights.cached_model(print)
    said = []
    assert weights.cached_model(said.append) == model
    assert (len(downloads), said, left_in(cache)) == (1, [], [model.name])


def test_a_second_run_waits_for_the_first_and_shares_its_model(downloads):
    waiting, second = threading.Event(), []
    with ThreadPoolExecutor() as pool:

        def start_second(message):
            if not second:
                second.append(pool.submit(weights.cached_model, lambda _: waiting.set()))
                assert waiting.wait(120)

        assert weights.cached_model(start_second) == second[0].result()
    assert len(downloads) == 1


@pytest.mark.parametrize(
    ("interruption", "raised", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left"), HarnessError, "No space left.*HARNESS_CACHE"),
        (ValueError("cut short"), HarnessError, "damaged.*run again"),
    ],
)
def test_an_interrupted_conversion_leaves_no_model(
    cache, downloads, monkeypatch, interruption, raised, message
):
    def stop_halfway(checkpoint, target):
        target.write_bytes(b"GGUF and half of the rest")
        raise interruption

    with monkeypatch.context() as patch, pytest.raises(raised, match=message):
        patch.setattr(convert, "convert", stop_halfway)
        weights.cached_model(print)
    assert left_in(cache) == []
    assert gguf.GGUFReader(weights.cached_model(print)).tensors


def test_what_a_killed_run_left_is_cleared(cache, downloads):
    model = weights.cached_model(print)
    whole = model.read_bytes()
    downloads[0].mkdir()
    model.rename(downloads[0] / "draft").write_bytes(whole[:100])
    assert weights.cached_model(print).read_bytes() == whole
    assert left_in(cache) == [model.name]


def test_a_full_disk_is_found_before_the_download(downloads, monkeypatch):
    monkeypatch.setattr(weights, "ROOM_NEEDED", 10**20)
    with pytest.raises(HarnessError, match=r"1\.1 GB free.*HARNESS_CACHE"):
        weights.cached_model(print)
    assert downloads == []


@pytest.mark.parametrize(("offline", "reason"), [("0", "HTTP 403"), ("1", "HF_HUB_OFFLINE is set")])
def test_a_failed_download_is_one_sentence(cache, offline, reason):
    class Forbidden(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    # The Hub's library reads its settings on import, so this needs a process of its own.
    program = (
        "import harness.backends.embedded.weights as w; w.ROOM_NEEDED=0; w.cached_model(print)"
    )
    with HTTPServer(("127.0.0.1", 0), Forbidden) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        env = {**os.environ, "HF_ENDPOINT": address, "HF_HUB_OFFLINE": offline, "no_proxy": "*"}
        run = subprocess.run(
            [sys.executable, "-c", program], env=env, capture_output=True, text=True
        )
        hub.shutdown()
    last = run.stderr.splitlines()[-1]
    assert f"HarnessError: Could not download {MODEL} from huggingface.co ({reason}); check" in last
    assert left_in(cache) == []


@pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's folders.")
@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ((), ".cache/roundbook"),
        (("XDG_CACHE_HOME",), "XDG_CACHE_HOME/roundbook"),
        (("XDG_CACHE_HOME", "HARNESS_CACHE"), "HARNESS_CACHE"),
    ],
)
def test_the_cache_is_where_the_platform_keeps_caches(tmp_path, monkeypatch, variables, folder):
    for name in ("HARNESS_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in variables:
        monkeypatch.setenv(name, str(tmp_path / name))
    assert weights.cache_folder() == tmp_path / folder


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (2, 1), (6, 5), (64, 8)])
def test_a_core_is_left_free(monkeypatch, cores, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    assert embedded._threads() == threads


def test_the_default_model_answers_under_its_name_until_the_context_ends(downloads):
    with serve() as endpoint:
        reply = ask(endpoint, endpoint.api_key).json()
        assert reply["choices"][0]["message"]["content"] == "ok"
        assert reply["model"] == endpoint.model == MODEL
        assert ask(endpoint, "another key").status_code == 401
    assert endpoint.base_url.startswith("http://127.0.0.1:")
    assert endpoint.api_key not in repr(endpoint)
    with pytest.raises(httpx.ConnectError):
        ask(endpoint, endpoint.api_key)


def test_a_users_file_goes_by_its_name_and_needs_no_cache(tiny, cache):
    with serve(tiny) as endpoint:
        assert ask(endpoint, endpoint.api_key).json()["model"] == endpoint.model == tiny.name
    assert not cache.exists()


def test_the_server_ends_when_its_parent_is_killed(tiny):
    program = (
        "import pathlib, sys; from harness.backends.embedded.server import serve\n"
        "with serve(pathlib.Path(sys.argv[1])) as e: print(e.base_url, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, tiny], **pipes) as parent:
        url = httpx.URL(parent.stdout.readline().strip())
        parent.kill()
    with pytest.raises(ConnectionError):
        for _ in range(1200):
            socket.create_connection((url.host, url.port)).close()
            threading.Event().wait(0.1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: (path.unlink(), path.mkdir()), "is a folder"),
        (lambda path: path.write_bytes(b""), "not a GGUF"),
        (lambda path: path.write_text("<html>Sign in</html>"), "not a GGUF"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "corrupted or incomplete"),
    ],
    ids=["missing", "folder", "empty", "web page", "cut short"],
)
def test_a_bad_file_is_named_with_the_cause(tiny, spoil, cause):
    spoil(tiny)
    with pytest.raises(InputError, match=cause) as caught, serve(tiny):
        pass
    assert str(caught.value).startswith(f"{tiny}: ")


def test_a_damaged_cache_says_what_to_delete(downloads):
    model = weights.cached_model(print)
    model.write_bytes(b"junk")
    with pytest.raises(HarnessError, match="delete the file") as caught, serve():
        pass
    assert str(model) in str(caught.value)


def test_without_the_extra_the_module_imports_and_says_what_to_install():
    program = (
        "import sys; sys.modules.update(xllamacpp=None, gguf=None, huggingface_hub=None)\n"
        "from harness.backends.embedded.server import serve\n"
        "with serve(): pass"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    last = run.stderr.splitlines()[-1]
    assert last.startswith("harness.errors.InputError")
    assert '`uv sync --extra local` or `pip install ".[local]"`' in last
