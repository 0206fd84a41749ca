"""Likely names, dates and record numbers."""

import re
from collections.abc import Iterable

_PATTERNS = {
    "name": re.compile(r"\b(?:Dr|Mr|Mrs|Ms)\.? (?!XX)[A-Z][a-z]"),
    "date": re.compile(r"\b\d\d?/\d\d?/(?:19|20)\d\d\b"),
    "record number": re.compile(r"\b\d{7,}\b"),
}


def count_identifiers(texts: Iterable[str]) -> dict[str, int]:
    """How many texts hold a likely "name", "date" or "record number", and how many hold "any"."""
    found = [{kind for kind, pattern in _PATTERNS.items() if pattern.search(t)} for t in texts]
    counts = {kind: sum(kind in kinds for kinds in found) for kind in _PATTERNS}
    return {**counts, "any": sum(map(bool, found))}
