"""Texts as sparse TF-IDF vectors."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2

BITS = 20  # of a term's hash


class TfIdf:
    """Of the words in a text's first `longest` characters.

    With a `head`, also of pairs of words, and of the runs of 3 to 5 bytes in so many characters.
    """

    def __init__(self, longest: int, head: int) -> None:
        self.longest, self.head = longest, head

    def fit_transform(self, cells: pd.Series) -> Any:
        counts, codes = self.counts(cells)
        seen = np.bincount(counts.indices, minlength=2**BITS)
        known = np.flatnonzero(seen > (np.bincount(codes).max() == 1 or counts.shape[0] > 3000))
        common = known[np.argsort(-seen[known], kind="stable")[:40_000]]
        self.terms_ = np.union1d(common, [0, 1]).astype("int32")
        self.rarity_ = np.log(np.e * (1 + counts.shape[0]) / (1 + seen[self.terms_]), dtype="f4")
        return self.weighted(counts)[codes]

    def transform(self, cells: pd.Series) -> Any:
        if len(cells) == 1 and isinstance(text := cells.array[0], str):
            return self.weighted(counts_of_one(text, self.longest, self.head))
        counts, codes = self.counts(cells)
        return self.weighted(counts)[codes]

    def weighted(self, counts: Any) -> Any:
        if counts.shape[0] > 1:
            matrix = counts[:, self.terms_]
        else:  # which spares a pass over all the hashes
            places = np.searchsorted(self.terms_, counts.indices).clip(max=len(self.terms_) - 1)
            known = self.terms_[places] == counts.indices
            parts = counts.data[known], places[known], np.r_[0, known.cumsum()][counts.indptr]
            matrix = sparse.csr_matrix(parts, shape=(counts.shape[0], len(self.terms_)))
        matrix.data = (1 + np.log(matrix.data)) * self.rarity_[matrix.indices]
        inplace_csr_row_normalize_l2(matrix)
        return matrix

    def counts(self, cells: pd.Series) -> tuple[Any, np.ndarray]:
        """A row for each distinct text, and which of them each cell has."""
        codes, distinct = pd.factorize(cells.fillna(""))
        texts = pa.chunked_array([pa.array(distinct.array, pa.large_string())]).combine_chunks()
        texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, self.longest))
        spaced = pc.replace_substring_regex(texts, r"[^\pL\pM\pN ]+", " ")
        split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))
        words = split.flatten().dictionary_encode()
        hashes = np.array([zlib.crc32(w.encode()) for w in words.dictionary.to_pylist()], "uint32")
        starts = split.offsets.to_numpy()
        counts = tally(found := hashes[words.indices.to_numpy()], starts)
        if self.head:
            counts += runs_of(found, starts, [2])
            heads = [f" {text[: self.head]} ".encode() for text in texts.to_pylist()]
            starts = np.cumsum([0, *map(len, heads)])
            counts += runs_of(np.frombuffer(b"".join(heads), "uint8"), starts, [3, 4, 5])
        return counts, codes


@lru_cache(maxsize=8)
def counts_of_one(text: str, longest: int, head: int) -> Any:
    """Each of a model's fits asks for the same."""
    return TfIdf(longest, head).counts(pd.Series([text]))[0]


def runs_of(symbols: np.ndarray, starts: np.ndarray, lengths: list[int]) -> Any:
    """Counts of each text's runs of so many symbols. The texts lie end to end, from `starts`."""
    left = np.repeat(starts[1:], np.diff(starts)) - np.arange(len(symbols))
    hashes, found = symbols.astype("uint32"), []
    for length in range(2, max(lengths) + 1):
        hashes = (hashes + np.uint32(length)) * np.uint32(2_654_435_761)
        hashes += np.roll(symbols, 1 - length)
        found += [hashes] * (length in lengths)
    inside = left[:, None] >= lengths
    starts = np.r_[0, np.cumsum(inside.sum(axis=1))][starts]
    return tally(np.column_stack(found)[inside], starts)


def tally(hashes: np.ndarray, starts: np.ndarray) -> Any:
    terms = ((hashes * np.uint32(2_246_822_519)) >> (32 - BITS)).astype("int32")
    parts = np.ones(len(terms), "float32"), terms, starts.astype("int32")
    counts = sparse.csr_matrix(parts, shape=(len(starts) - 1, 2**BITS))
    counts.sum_duplicates()
    return counts
