"""The check's data files, read into look-ups."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

_STEM_LENGTH = 6  # enough to tell words apart, and short of most endings


def _read(file_name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / file_name).read_text(encoding="utf-8"))


def _any_group(groups: dict[str, list[str]]) -> str:
    return "|".join(f"(?P<{name}>{'|'.join(patterns)})" for name, patterns in groups.items())


_SUPPORT = _read("support.toml")
_WORDS = _read("words.toml")
_TRAITS = [name for name, entry in _WORDS.items() if isinstance(entry, str)]


def _signs(*, of_several_words: bool) -> str:
    groups = {
        name: [pattern for pattern in patterns if (" " in pattern) == of_several_words]
        for name, patterns in _read("signs.toml").items()
    }
    return _any_group({name: patterns for name, patterns in groups.items() if patterns})


# Each matches in a group of the finding's name. Single words are kept apart to be looked up once.
SIGN_PHRASE = re.compile(rf"\b(?=[a-z])(?:{_signs(of_several_words=True)})\b")
_SIGN_WORD = re.compile(_signs(of_several_words=False))

ACUTE = {part: frozenset(names) for part, names in _SUPPORT["acute"].items()}
NOTABLE = {part: frozenset(names) for part, names in _SUPPORT["notable"].items()}
ANY_ACUTE = frozenset().union(*ACUTE.values())
URGENT = frozenset(_SUPPORT["urgent"])
OF_THE_CHEST = frozenset(_SUPPORT["of_the_chest"])
HARMLESS = frozenset(_SUPPORT["harmless"])
INCIDENTAL = frozenset(_SUPPORT["incidental"])
VAGUE = frozenset(_SUPPORT["vague"])


@lru_cache(2**12)
def names_of(finding: str) -> frozenset[str]:
    """A finding's own name and its other names."""
    return frozenset({finding}).union(*(names for names in _SUPPORT["same"] if finding in names))


@lru_cache(2**12)
def grounds_of(finding: str) -> frozenset[str]:
    """The findings from which this one may be concluded."""
    table = _SUPPORT["concluded_from"]
    grounds = [ground for name in names_of(finding) for ground in table.get(name, ())]
    return frozenset().union(*map(names_of, grounds))


def accounts_for(claimed: str, found: str) -> bool:
    """Whether a finding that a summary names is one that was found, or a conclusion from it."""
    return found in names_of(claimed) or found in grounds_of(claimed)


def meets_conditions(conclusion: str, ground: str, words: frozenset[str]) -> bool:
    """Whether a ground has the words that a conclusion needs: a nodule needs a round opacity."""
    return not any(
        conclusion in rule["conclusions"]
        and ground in rule["grounds"]
        and words.isdisjoint(rule["words"])
        for rule in _SUPPORT["conditions"]
    )


@dataclass(frozen=True, slots=True)
class Word:
    """What words.toml knows of a word."""

    text: str
    key: str | None
    """What it has in common with its other forms. An empty word has none."""
    sign: str | None
    organ: str | None
    side: str | None
    implied_side: str | None
    traits: frozenset[str]
    """The lists that it is in, such as "limiting" or "old"."""


@lru_cache(2**16)
def look_up(text: str) -> Word:
    organ = _group_of(text, "organs")
    key = organ or _group_of(text, "places") or text.removesuffix("s")[:_STEM_LENGTH]
    return Word(
        text,
        key if text.isalpha() and not _group_of(text, "empty") else None,
        sign.lastgroup if (sign := _SIGN_WORD.fullmatch(text)) else None,
        organ,
        _group_of(text, "sides"),
        _group_of(text, "implied_sides"),
        frozenset(trait for trait in _TRAITS if _group_of(text, trait)),
    )


def traits_of(words: Iterable[Word]) -> frozenset[str]:
    return frozenset().union(*(word.traits for word in words))


def _group_of(text: str, entry: str) -> str | None:
    match = _word_pattern(entry).fullmatch(text)
    return match.lastgroup if match else None


@cache
def _word_pattern(entry: str) -> re.Pattern[str]:
    groups = _WORDS[entry] if isinstance(_WORDS[entry], dict) else {entry: _WORDS[entry]}
    return re.compile(_any_group({name: words.split() for name, words in groups.items()}))
