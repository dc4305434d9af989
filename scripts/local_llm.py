#!/usr/bin/env python3
"""Serve SmolLM2-135M-Instruct with llama.cpp on loopback, for end-to-end tests.

    python scripts/local_llm.py                       # serve until Ctrl-C
    python scripts/local_llm.py -- pytest -m slow -n 0 tests/llm/test_local_model.py

With a command, the server lives as long as the command, which finds it in OPENAI_BASE_URL,
ANTHROPIC_BASE_URL and SPIO_LOCAL_LLM. The first use downloads the model (270 MB) and converts it.
Needs `pip install 'gguf>=0.19' huggingface_hub` and llama.cpp's `llama-server`. A model this
small writes no usable plan: it tests transport and fallback.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
STARTUP_SECONDS = 60


def interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring pairs, where the checkpoint pairs a head's two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def convert(out: Path) -> None:
    import gguf
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(REPOSITORY, allow_patterns=FILES))
    config, tokenizer = (json.loads((folder / name).read_bytes()) for name in FILES[:2])
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_suffix(".part")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(draft, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, True, ["bos", "eos"]).add_to_gguf(writer)  # merges, chat template

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in gguf.utility.SafetensorsLocal(folder / FILES[-1]).tensors.items():
        stored = gguf.GGMLQuantizationType[tensor.dtype]
        weights = gguf.dequantize(np.array(tensor.mmap_bytes()), stored).reshape(tensor.shape)
        if (part := name.split(".")[-2]) in heads:
            weights = interleave(weights, heads[part])
        target = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 2:
            writer.add_tensor(target, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)
        else:
            writer.add_tensor(target, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(out)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def healthy(address: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{address}/health", timeout=2):
            return True
    except OSError:
        return False


@contextmanager
def serving(program: str, model: Path, port: int, threads: int) -> Iterator[str]:
    address = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t {threads} --offline".split()
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen([program, "-m", model, *options], stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not healthy(address):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"llama-server did not start:\n{log.read()[-2000:].decode()}")
                time.sleep(0.2)
            yield address
        finally:
            server.kill()
            server.wait()


def main() -> int:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", type=Path, default=cache / "spio" / "smollm2-135m.gguf")
    parser.add_argument("--server", default="llama-server", help="llama.cpp's server program")
    parser.add_argument("--port", type=int, help="default: any free one")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("command", nargs="*", help="run this, then stop the server")
    args = parser.parse_args()

    program = shutil.which(args.server)
    if program is None:
        parser.error(
            f"{args.server} was not found. Install llama.cpp, for example with "
            "`micromamba install -c conda-forge 'llama.cpp=*=cpu*'`, or pass --server."
        )
    if not args.model.exists():
        convert(args.model)
    with serving(program, args.model, args.port or free_port(), args.threads) as address:
        if args.command:
            found = {"OPENAI_BASE_URL": f"{address}/v1", "ANTHROPIC_BASE_URL": address}
            return subprocess.call(
                args.command, env=os.environ | found | {"SPIO_LOCAL_LLM": address}
            )
        print(f"llm=openai llm.base_url={address}/v1", flush=True)
        print(f"llm=anthropic llm.base_url={address}", flush=True)
        while healthy(address):
            time.sleep(5)
    return 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
