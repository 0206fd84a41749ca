"""Word vocabularies, for models that learn their words from the training reports."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt

from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.core.settings import Settings
from radwright.studies.cleaning import clean_r2gen

Cleaning = Literal["none", "iu", "mimic"]

BOUNDARY = 0
"""Starts and ends every text."""
UNKNOWN = "<unk>"

_TOKEN = re.compile(r"\w+(?:(?:[-/']|(?<=\d)[.:](?=\d))\w+)*|\.+|\S")
_SPACE_AROUND_MARK = re.compile(r" (?=[.,;:?!%)\]])|(?<=[(\[]) ")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.?!] ))\w")


class WordSettings(Settings):
    cleaning: Cleaning = "none"
    min_word_count: PositiveInt = 3
    max_tokens: int = Field(512, ge=2)
    """Longer training texts are counted and cut."""


def cleaned(text: str, cleaning: Cleaning) -> str:
    return text if cleaning == "none" else clean_r2gen(text, cleaning)


def split_words(text: str, cleaning: Cleaning) -> list[str]:
    if cleaning != "none":
        return clean_r2gen(text, cleaning).split()
    return ["." if token[0] == "." else token for token in _TOKEN.findall(text)]


class Vocabulary:
    """Words in code-point order, with ids from 1, as R2Gen numbers them.

    With no cleaning, case is ignored on the way in and restored on the way out, and numbers keep
    their decimal points. R2Gen's cleanings turn "4.6 cm" into "46 cm".
    """

    def __init__(self, words: Sequence[str], cleaning: Cleaning) -> None:
        self.words = list(words)
        self.cleaning = cleaning
        self._ids = {word.lower(): number for number, word in enumerate(words, 1)}
        self.unknown = self._ids[UNKNOWN]

    @classmethod
    def learn(cls, texts: Iterable[str], cleaning: Cleaning, min_count: int) -> Self:
        counts: Counter[str] = Counter()
        spellings: Counter[str] = Counter()
        for text in texts:
            words = split_words(text, cleaning)
            counts.update(map(str.lower, words))
            # A capital that opens a sentence says nothing about the word.
            spellings.update(
                word.lower() if before == "." and word[1:] == word[1:].lower() else word
                for before, word in zip([".", *words], words, strict=False)
            )
        usual = {word.lower(): word for word, _ in reversed(spellings.most_common())}
        kept = {word for word, count in counts.items() if count >= min_count}
        return cls([usual.get(word, word) for word in sorted(kept | {UNKNOWN})], cleaning)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text("utf-8")))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"cleaning": self.cleaning, "words": self.words}), "utf-8")

    def __len__(self) -> int:
        return len(self.words) + 1

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(w.lower(), self.unknown) for w in split_words(text, self.cleaning)]

    def decode(self, ids: Iterable[int]) -> str:
        text = " ".join(self.words[number - 1] for number in ids)
        if self.cleaning != "none":
            return text
        return _SENTENCE_START.sub(lambda start: start[0].upper(), _SPACE_AROUND_MARK.sub("", text))


def learn_vocabulary(settings: WordSettings, texts: Sequence[str]) -> Vocabulary:
    vocabulary = Vocabulary.learn(texts, settings.cleaning, settings.min_word_count)
    if len(vocabulary.words) == 1:
        raise UserError(
            f"No word occurs {settings.min_word_count} times in the training reports. "
            "Add reports, or lower model.min_word_count."
        )
    if cut := sum(len(vocabulary.encode(text)) >= settings.max_tokens for text in texts):
        note(f"{cut:,} training reports are cut at model.max_tokens = {settings.max_tokens}.")
    return vocabulary
