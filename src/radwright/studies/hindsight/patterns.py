"""Regular expressions that are compiled on first use, as the longest take a fifth of a second."""

import re
from collections.abc import Callable
from functools import cached_property


class Pattern:
    """It ignores case. A `cue` is a short expression that any text with a match also matches."""

    def __init__(self, source: str, cue: str = "") -> None:
        self._source = source
        self._cue = re.compile(cue, re.IGNORECASE) if cue else None

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text) if self._is_cued(text) else None

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self._compiled.sub(replacement, text) if self._is_cued(text) else text

    def _is_cued(self, text: str) -> bool:
        return self._cue is None or bool(self._cue.search(text))

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)
