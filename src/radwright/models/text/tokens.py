"""Text to token ids and back, for any transformers tokenizer."""

import json
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from tokenizers import ByteLevelBPETokenizer, Tokenizer
from tokenizers.models import Unigram
from transformers import PreTrainedTokenizerFast

from radwright.core.cache import digest
from radwright.core.progress import note

_COMMON_SIGNS = "<>≤≥~±×°µ"
_RARE = -20.0  # a piece's log-probability
_REMEMBERED_TEXTS = 2**20  # each epoch of a larger corpus would find none of its own


class Tokens:
    """A report is only ever text: a "</s>" in it is spelt out, and ends nothing."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self._packed = lru_cache(_REMEMBERED_TEXTS)(lambda text: array("i", self._encode(text)))
        self._special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        marked, bare = tokenizer.encode("a"), self._encode("a")
        start = marked.index(bare[0])
        self.opening, self._closing = marked[:start], marked[start + len(bare) :]
        self.mark_count = len(marked) - len(bare)

    def of(self, text: str) -> tuple[int, ...]:
        """Remembered in four bytes a token, a ninth of what a tuple's take."""
        return tuple(self._packed(text))

    def _encode(self, text: str) -> tuple[int, ...]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids = self.tokenizer.encode(text, **options)
        if self._special.isdisjoint(ids):
            return tuple(ids)
        return tuple(chain.from_iterable(map(self._spelt, ids)))  # SentencePiece finds them anyway

    def _spelt(self, token: int) -> list[int]:
        if token not in self._special:
            return [token]
        return list(
            self.tokenizer.convert_tokens_to_ids([*self.tokenizer.convert_ids_to_tokens(token)])
        )

    def marked(self, text: str, limit: int) -> tuple[int, ...]:
        """What an encoder reads: the text's start, between the tokenizer's own marks."""
        return (*self.opening, *self.of(text)[: limit - self.mark_count], *self._closing)

    def target(self, text: str, limit: int) -> tuple[int, ...]:
        """What a model learns to write. A text that is cut gets no end, as it has not ended."""
        return (*self.of(text), self.end)[:limit]

    def note_cuts(self, targets: Iterable[str], limit: int) -> None:
        if cut := sum(len(self.of(text)) >= limit for text in targets):
            note(f"{cut:,} training reports are cut at model.max_tokens = {limit}.")

    def text(self, ids: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(list(ids), **options)).strip()

    def fingerprint(self) -> str:
        return digest(self.tokenizer.get_vocab())

    def learn_characters(self, texts: Iterable[str], vocabulary_size: int) -> bool:
        """Give a network's spare rows to characters that would be lost, and say if any were.

        T5's SentencePiece vocabulary has no "<" for "<5 mm". Byte-level ones lose nothing.
        """
        counts = Counter(chain.from_iterable(texts))
        wanted = dict.fromkeys([*_COMMON_SIGNS, *(c for c, _ in counts.most_common())])
        lost = [c for c in wanted if self.tokenizer.unk_token_id in self._encode(c)]
        backend = getattr(self.tokenizer, "backend_tokenizer", None)
        model = json.loads(backend.to_str())["model"] if lost and backend else {}
        added = []
        if model.get("type") == "Unigram" and len(model["vocab"]) == len(self.tokenizer):
            added = lost[: vocabulary_size - len(self.tokenizer)]
            pieces = [*map(tuple, model["vocab"]), *((c, _RARE) for c in added)]
            self.tokenizer.backend_tokenizer.model = Unigram(pieces, model["unk_id"], False)
            self._packed.cache_clear()
        if left := sum(c in counts for c in lost[len(added) :]):
            note(f"The model's vocabulary has no room for {left:,} of the reports' characters.")
        return bool(added)


def learn_tokenizer(texts: Iterable[str], size: int) -> Any:
    """A byte-level tokenizer for a model that starts from nothing."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, size, special_tokens=["<s>", "</s>"], show_progress=False)
    learnt = Tokenizer.from_str(pieces.to_str())
    return PreTrainedTokenizerFast(tokenizer_object=learnt, bos_token="<s>", eos_token="</s>")
