"""An embedder that needs no download: TF-IDF of words and word pairs, reduced by SVD."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from scipy import sparse

from radwright.core.settings import Overrides
from radwright.retrieval.embedders import Vectors

_DIMENSIONS = 128
_TEXTS_FOR_SVD = 20_000
_TERMS = 50_000
_WORD = re.compile(r"\w+")


def embed(texts: Sequence[str], overrides: Overrides) -> Vectors:
    weights = tf_idf(texts)
    vectors: Vectors = weights @ _main_directions(weights[:: 1 + len(texts) // _TEXTS_FOR_SVD])
    return vectors


def _term_counts(texts: Sequence[str]) -> sparse.csr_array:
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    # A closing 0 gives every text a term, and keeps word pairs from spanning two texts.
    numbered = [[*map(numbers.__getitem__, _WORD.findall(text.lower())), 0] for text in texts]
    words = np.fromiter(chain.from_iterable(numbered), np.int64)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in numbered])
    inner = words != 0
    _, word_pairs = np.unique((words << 32 | np.roll(words, -1))[inner], return_inverse=True)
    terms = np.concatenate([words, len(numbers) + 1 + word_pairs]).astype(np.int32)
    ones = np.ones(len(terms), np.float32)
    return sparse.coo_array((ones, (np.concatenate([rows, rows[inner]]), terms))).tocsr()


def tf_idf(texts: Sequence[str]) -> sparse.csr_array:
    counts = _term_counts(texts)
    texts_with_term = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + texts_with_term), dtype=np.float32)
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(1)), np.diff(counts.indptr))
    return counts[:, np.argsort(-texts_with_term, kind="stable")[:_TERMS]]


def _main_directions(weights: sparse.csr_array) -> Vectors:
    """An orthonormal basis near the top right singular vectors, by seeded subspace iteration."""
    shape = weights.shape[1], min(_DIMENSIONS, *weights.shape)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(3):
        basis = np.linalg.qr(weights.T @ (weights @ basis)).Q
    return basis
