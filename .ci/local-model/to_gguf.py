"""Converts SmolLM2 (llama) or all-MiniLM (bert) from safetensors to GGUF, without torch.

usage: to_gguf.py MODEL_DIR OUT.gguf
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Config = dict[str, Any]
Tensor = NDArray[np.float32]


def read_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    raw = (folder / "model.safetensors").read_bytes()
    (header_size,) = struct.unpack("<Q", raw[:8])
    body = 8 + header_size
    for name, tensor in json.loads(raw[8:body]).items():
        if name == "__metadata__" or tensor["dtype"] not in ("BF16", "F32"):
            continue
        start, end = tensor["data_offsets"]
        data = raw[body + start : body + end]
        if tensor["dtype"] == "BF16":
            data = (np.frombuffer(data, "<u2").astype("<u4") << 16).tobytes()
        yield name, np.frombuffer(data, "<f4").reshape(tensor["shape"])


def add_metadata(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    writer.add_name(folder.name)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in vocabulary]
    )
    if config["model_type"] == "llama":
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_add_bos_token(False)
        gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    else:
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.MEAN)
        writer.add_token_type_count(config["type_vocab_size"])
        writer.add_tokenizer_model("bert")
        vocabulary = [mark_word_start(token) for token in vocabulary]
    writer.add_token_list(vocabulary)


def mark_word_start(token: str) -> str:
    """BERT marks the pieces that continue a word, and llama.cpp those that start one."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


def add_tensors(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    is_llama = config["model_type"] == "llama"
    architecture = gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.BERT
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, tensor in read_tensors(folder):
        if name.startswith("pooler."):
            continue
        # llama.cpp interleaves the halves of a rotary embedding.
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if gguf_name is None:
            sys.exit(f"GGUF has no name for the tensor {name}")
        writer.add_tensor(gguf_name, tensor.astype(np.float16) if is_llama and tensor.ndim == 2 else tensor)


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(output, config["model_type"])
    add_metadata(writer, folder, config)
    add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
