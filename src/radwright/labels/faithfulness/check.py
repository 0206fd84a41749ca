"""Comparing a summary with its findings."""

from functools import cache, lru_cache

from radwright.labels.builtin.mentions import Reader
from radwright.labels.faithfulness.flags import Flag
from radwright.labels.interface import ABSENT

_reader = cache(Reader)


def check_summary(findings: str, summary: str) -> list[Flag]:
    """What `summary` says that `findings` do not support. An empty list means faithful."""
    added = _stated(summary) - _stated(findings)
    return [Flag("finding", name.replace("_", " ")) for name in sorted(added)]


@lru_cache(2**16)
def _stated(text: str) -> frozenset[str]:
    return frozenset(m.finding for m in _reader().mentions(text) if m.state != ABSENT)
