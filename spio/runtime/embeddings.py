"""Sentence embeddings from a pretrained model, for the built-in plan that asks for them.

Like original cells, they travel as extra columns after the features, so that all folds share them
and no worker loads the model. A vector is held as text: its float16 bytes in base64.
"""

import base64
import importlib
import os
import re
import threading
import time
import timeit
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from .errors import InputError
from .source import declared
from .text import TEXT

# By column: the model (a folder, or NAME@REVISION on the hub), and how many tokens it reads.
DECLARATION = "SPIO_EMBEDDINGS"
SUFFIX = " (embedding)"
LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_BATCH_TOKENS = 512
_REMEMBERED = 100_000  # texts, beyond those of the latest call


class Embedder:
    """The mean of a text's token vectors, at length 1. Each distinct text is computed once."""

    def __init__(self, name: str) -> None:
        try:
            onnx, tokenizers, hub = map(importlib.import_module, LIBRARIES)
        except ImportError:
            raise InputError(
                f"This needs the text model {name}, and for that SPIO's extra 'text'. "
                "Try: pip install onnxruntime 'tokenizers>=1' huggingface_hub"
            ) from None
        repository, _, revision = name.partition("@")
        folder = Path(os.environ.get("SPIO_WEIGHTS", ""), repository).expanduser()
        options = onnx.SessionOptions()
        options.intra_op_num_threads = 1  # threads of ours run a batch each
        try:
            tokenizer, weights = (
                folder / file
                if folder.is_dir()
                else Path(hub.hf_hub_download(repository, file, revision=revision or None))
                for file in ("tokenizer.json", "onnx/model.onnx")
            )
            compiled = tokenizers.Tokenizer.from_file(tokenizer).compile()
            self._session = onnx.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # none of the three libraries has a common base for its errors
            raise InputError(
                f"The text model {name} cannot be loaded ({' '.join(str(error).split())[:200]}). "
                "It needs tokenizer.json and onnx/model.onnx: on the Hugging Face hub, or in a "
                "folder of that name under the one that SPIO_WEIGHTS names."
            ) from error
        self._tokenizer, self._truncation = compiled, tokenizers.Truncation
        self.name = name if folder.is_dir() else f"{repository}@{tokenizer.parent.name}"
        self.seconds_a_text = 0.0  # in the latest call that had many to compute
        self._known: dict[tuple[int, ...], str] = {}
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str], most: int) -> list[str]:
        """Of the `most` first tokens of each text."""
        tokens = {text: self._tokens(text, most) for text in dict.fromkeys(texts)}
        with self._lock, ThreadPoolExecutor(cpu_count()) as pool:
            if len(self._known) > _REMEMBERED:
                self._known = {t: self._known[t] for t in tokens.values() if t in self._known}
            # A batch holds texts of one length: padding would cost time, and alter the sums.
            new, batches = sorted(set(tokens.values()) - self._known.keys(), key=len), []
            for length, group in groupby(new, key=len):
                alike, size = list(group), _BATCH_TOKENS // length
                batches += [alike[start : start + size] for start in range(0, len(alike), size)]
            start = time.perf_counter()
            self._known.update(zip(new, chain(*pool.map(self._embed, batches)), strict=True))
            if len(new) > 100:
                self.seconds_a_text = (time.perf_counter() - start) / len(new)
            return [self._known[tokens[text]] for text in texts]

    def seconds_for(self, texts: Sequence[str], most: int) -> float:
        """What a text like these would take, with all the cores at work."""
        return sum(len(self._tokens(text, most)) for text in texts) / len(texts) * self._pace

    @cached_property
    def _pace(self) -> float:
        batch = [self._tokens("a " * 32, 32)] * (_BATCH_TOKENS // 32)
        seconds = min(timeit.repeat(lambda: self._embed(batch), number=1, repeat=3))
        return seconds / _BATCH_TOKENS / cpu_count()

    def _tokens(self, text: str, most: int) -> tuple[int, ...]:
        text = re.sub(r"(?<=http)s?://\S+", "", text[: 20 * most])  # many tokens, and no meaning
        encoding = self._tokenizer.encode(text, padding=None, truncation=self._truncation(most))
        return tuple(encoding.ids)

    def _embed(self, batch: list[tuple[int, ...]]) -> list[str]:
        tokens = np.array(batch, dtype=np.int64)
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        names = [each.name for each in self._session.get_inputs()]
        inputs = {name: given.get(name, np.zeros_like(tokens)) for name in names}
        means = self._session.run(None, inputs)[0].mean(axis=1)
        vectors = (means / np.linalg.norm(means, axis=1, keepdims=True)).astype("<f2")
        return [base64.b64encode(vector).decode() for vector in vectors]


_embedders: dict[str, Embedder] = {}


def embedder(name: str) -> Embedder:
    if name not in _embedders:
        loaded = Embedder(name)
        _embedders[name] = _embedders.setdefault(loaded.name, loaded)
    return _embedders[name]


def embeddings_asked(codes: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Read from the plans' text, which runs none of them."""
    asked: dict[str, tuple[str, int]] = {}
    for code in codes:
        asked |= declared(code).get(DECLARATION, {}) if DECLARATION in code else {}
    return asked


def with_embeddings(X: pd.DataFrame, models: Mapping[str, tuple[str, int]]) -> pd.DataFrame:
    """With those of these columns' embeddings that it does not have yet."""
    extra = {
        name + SUFFIX: pd.array(embedder(model)(X[name].fillna("").tolist(), most), dtype=TEXT)
        for name, (model, most) in models.items()
        if name in X and name + SUFFIX not in X
    }
    return X.assign(**extra) if extra else X
