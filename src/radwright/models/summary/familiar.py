"""The tokens that a summariser has met in training, among which it can write far faster."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from radwright.core.files import write_json
from radwright.models.text.tokens import Tokens

_FILE = "familiar_tokens.json"


def familiar_tokens(tokens: Tokens, texts: Iterable[str]) -> frozenset[int]:
    """Those of the texts, and of each word as it is spelt at a sentence's start or inside one."""
    distinct = set(texts)
    words = {word for text in distinct for word in re.findall(r"\w+", text)}
    cased = {form for word in words for form in (word, word.lower(), word.capitalize())}
    spellings = chain(distinct, cased, (f" {form}" for form in cased))
    marks = tokens.marked("", tokens.mark_count)
    return frozenset({*marks, tokens.end, *chain.from_iterable(map(tokens.of, spellings))})


def save_familiar(folder: Path, familiar: frozenset[int]) -> None:
    if familiar:
        write_json(folder / _FILE, sorted(familiar))


def load_familiar(folder: Path) -> frozenset[int]:
    path = folder / _FILE
    return frozenset(map(int, json.loads(path.read_bytes())) if path.exists() else ())
