"""The n-grams of pairs of reports, counted for a batch of pairs at a time.

An n-gram is known by a 64-bit fingerprint, which is the same in every batch, so no table of
n-grams is needed. Among ten million distinct ones, the odds that any two clash are 3 in a million.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from radwright.core.sequences import in_batches
from radwright.metrics.metric import Floats
from radwright.metrics.reports import Indices

Fingerprints = NDArray[np.uint64]
Tokenized = Sequence[list[str]]

_PAIRS_AT_ONCE = 256
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


@dataclass(frozen=True)
class Ngrams:
    """A batch of pairs. Each array has an entry for each distinct n-gram of each pair."""

    fingerprints: Fingerprints
    written: Floats
    """How often the prediction has it."""
    wanted: Floats
    """How often the reference has it."""
    cells: Indices
    """Its pair and order, as a flat index into `shape`."""
    shape: tuple[int, int]

    def total(self, values: Floats) -> Floats:
        """The sums of a value for each entry: [pairs, orders]."""
        pairs, orders = self.shape
        sums = np.bincount(self.cells, values, minlength=pairs * orders)
        return np.asarray(sums, np.float64).reshape(self.shape)


def ngram_batches(predictions: Tokenized, references: Tokenized, orders: int) -> Iterator[Ngrams]:
    """The n-grams of 1 to `orders` tokens."""
    sides = in_batches(predictions, _PAIRS_AT_ONCE), in_batches(references, _PAIRS_AT_ONCE)
    return (_count(ours, theirs, orders) for ours, theirs in zip(*sides, strict=True))


def shared_ngrams(predictions: Tokenized, references: Tokenized, orders: int) -> Floats:
    """How many n-grams each pair has in common, repeats included: [pairs, orders]."""
    batches = ngram_batches(predictions, references, orders)
    return np.vstack([batch.total(np.minimum(batch.written, batch.wanted)) for batch in batches])


def ngram_totals(texts: Tokenized, orders: int) -> Floats:
    """How many n-grams each text has: [texts, orders]."""
    lengths = np.fromiter(map(len, texts), np.float64, len(texts))
    return np.maximum(lengths[:, None] - np.arange(orders), 0)


def _count(predictions: Tokenized, references: Tokenized, orders: int) -> Ngrams:
    pairs = len(references)
    fingerprints, text_at, order_at = _occurrences([*predictions, *references], orders)
    pair_at = text_at % pairs
    # Adding the pair's number keeps equal n-grams of different pairs apart.
    distinct, entry_at = np.unique(fingerprints + pair_at.astype(np.uint64), return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[entry_at] = np.arange(len(entry_at))
    written, wanted = (
        np.bincount(entry_at[side], minlength=len(distinct)).astype(np.float64)
        for side in (text_at < pairs, text_at >= pairs)
    )
    cells = pair_at[example] * orders + order_at[example]
    return Ngrams(fingerprints[example], written, wanted, cells, (pairs, orders))


def _occurrences(texts: Tokenized, orders: int) -> tuple[Fingerprints, Indices, Indices]:
    """For every n-gram in the texts: its fingerprint, its text's number and its order from 0."""
    tokens = list(chain.from_iterable(texts))
    of_word = {word: xxh3_64_intdigest(word.encode(errors="surrogatepass")) for word in set(tokens)}
    words = np.fromiter(map(of_word.__getitem__, tokens), np.uint64, len(tokens))
    lengths = list(map(len, texts))
    text_at = np.repeat(np.arange(len(texts)), lengths)
    room_at = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(words))

    starting_at = np.zeros((orders, len(words)), np.uint64)
    starting_at[0] = words
    for order in range(1, orders):
        starting_at[order, :-order] = starting_at[order - 1, :-order] * _MULTIPLIER + words[order:]
    fits = np.arange(orders)[:, None] < room_at
    order_at, starts = np.nonzero(fits)
    return starting_at[fits], text_at[starts], order_at
