"""Turn a dense Granite 4 checkpoint into the Q8_0 GGUF file that llama.cpp reads, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.uint16]
"""BF16 values as their raw bits, since numpy has no such type."""

Q8_0 = gguf.GGMLQuantizationType.Q8_0
ROWS_AT_ONCE = 4096
LENGTH_BYTES = 8  # A safetensors file opens with the length of its JSON header.


def convert(checkpoint: Path, target: Path) -> None:
    """Write the model in the folder `checkpoint` to `target`."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    # The checkpoint calls itself a hybrid, but with only attention layers and no experts it is
    # llama.cpp's plain Granite.
    writer = gguf.GGUFWriter(target, "granite")
    try:
        _add_shape(writer, config)
        _add_tokenizer(writer, config, checkpoint)
        for name, tensor in _arrange(_read_safetensors(checkpoint / "model.safetensors"), config):
            if tensor.ndim == 1:
                writer.add_tensor(f"{name}.weight", _widen(tensor))
            else:
                writer.add_tensor(f"{name}.weight", _quantize(tensor), raw_dtype=Q8_0)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    texts = {index: text for text, index in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(texts, gguf.TokenType.NORMAL)
    for token in tokenizer["added_tokens"]:
        # Control tokens are hidden from replies, and <tool_call> must show to be parsed.
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        texts[token["id"]], kinds[token["id"]] = token["content"], kind
    ids = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list([texts[index] for index in ids])
    writer.add_token_types([kinds[index] for index in ids])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template((checkpoint / "chat_template.jinja").read_text(encoding="utf-8"))


def _read_safetensors(path: Path) -> dict[str, Tensor]:
    # Read, not mapped: Windows cannot delete a file while it is mapped.
    data = memoryview(path.read_bytes())
    body = LENGTH_BYTES + int.from_bytes(data[:LENGTH_BYTES], "little")
    header = json.loads(bytes(data[LENGTH_BYTES:body]))
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not BF16")
        start, end = entry["data_offsets"]
        bits = np.frombuffer(data[body + start : body + end], dtype="<u2")
        tensors[name] = bits.reshape(entry["shape"])
    return tensors


def _arrange(tensors: dict[str, Tensor], config: dict[str, Any]) -> Iterator[tuple[str, Tensor]]:
    """Give the tensors llama.cpp's names and layout. The output shares the embedding's matrix."""
    yield "token_embd", tensors["model.embed_tokens.weight"]
    yield "output_norm", tensors["model.norm.weight"]
    for index in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{index}."
        layer = {
            name.removeprefix(prefix).removesuffix(".weight"): tensor
            for name, tensor in tensors.items()
            if name.startswith(prefix)
        }
        gate, up = np.split(layer["shared_mlp.input_linear"], 2)
        block = {
            "attn_norm": layer["input_layernorm"],
            "attn_q": _interleave(layer["self_attn.q_proj"], config["num_attention_heads"]),
            "attn_k": _interleave(layer["self_attn.k_proj"], config["num_key_value_heads"]),
            "attn_v": layer["self_attn.v_proj"],
            "attn_output": layer["self_attn.o_proj"],
            "ffn_norm": layer["post_attention_layernorm"],
            "ffn_gate": gate,
            "ffn_up": up,
            "ffn_down": layer["shared_mlp.output_linear"],
        }
        for name, tensor in block.items():
            yield f"blk.{index}.{name}", tensor


def _interleave(matrix: Tensor, heads: int) -> Tensor:
    """Pair up each head's two halves: llama.cpp's RoPE rotates neighbouring rows together."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def _widen(tensor: Tensor) -> NDArray[np.float32]:
    """BF16 is the upper half of a float32."""
    return (tensor.astype(np.uint32) << 16).view(np.float32)


def _quantize(matrix: Tensor) -> NDArray[np.uint8]:
    """Quantize a slice at a time, so that the embedding is never in memory as float32."""
    slices = (matrix[row : row + ROWS_AT_ONCE] for row in range(0, len(matrix), ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(_widen(rows), Q8_0) for rows in slices])
