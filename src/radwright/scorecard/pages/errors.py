"""Which findings each system missed and invented, and which cases a page holds for that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radwright.metrics.reports import Flags, Indices

KINDS = ("missed", "invented")
MOST_CASES = 300


@dataclass(frozen=True)
class Errors:
    """A filter's key is `system:finding:kind`, by position, so it holds none of a user's text."""

    systems: list[str]
    """The last is the headline system."""
    findings: list[str]
    made: Flags
    """[rows, systems, findings, KINDS]."""

    def worst_rows(self, most: int) -> list[int]:
        """The headline system's worst third, and then each filter's worst rows in turns.

        `most` gives way only so that no filter goes without its very worst.
        """
        turn = np.full(len(self.made), np.inf)
        for system, order in enumerate(self._orders):
            for finding, kind in np.ndindex(self.made.shape[2:]):
                queue = order[self.made[order, system, finding, kind]]
                turn[queue] = np.minimum(turn[queue], np.arange(len(queue)))
        order = self._orders[-1]
        turn[order[: most // 3]] = 0
        taken = np.argsort(turn[order], kind="stable")[: max(most, int((turn == 0).sum()))]
        return list(order[np.sort(taken)].tolist())

    def ranks(self, row: int) -> list[int]:
        """Its place from the worst, for each system."""
        return list(self._ranks[:, row].tolist())

    def keys(self, row: int) -> list[str]:
        return [":".join(map(str, key)) for key in np.argwhere(self.made[row])]

    def totals(self) -> dict[str, int]:
        """How many rows each filter matches. An empty part of a key stands for any."""
        totals = {}
        for system in range(len(self.systems)):
            made = self.made[:, system]
            totals[f"{system}::"] = len(made)
            for kind in range(len(KINDS)):
                totals[f"{system}::{kind}"] = int(made[..., kind].any(axis=1).sum())
            for finding, counts in enumerate(made.sum(axis=0).tolist()):
                totals[f"{system}:{finding}:"] = sum(counts)
                totals |= {f"{system}:{finding}:{kind}": n for kind, n in enumerate(counts)}
        return totals

    def by_finding(self) -> dict[str, dict[str, dict[str, int]]]:
        """Shaped as a scorecard's `findings`."""
        return {
            system: {
                finding: dict(zip(KINDS, counts, strict=True))
                for finding, counts in zip(self.findings, theirs, strict=True)
            }
            for system, theirs in zip(self.systems, self.made.sum(axis=0).tolist(), strict=True)
        }

    @cached_property
    def _orders(self) -> Indices:
        """[systems, rows]: by most errors, then most misses, then most errors of all systems."""
        missed, invented = self.made.sum(axis=2).T
        own = missed + invented
        return np.lexsort((np.broadcast_to(-own.sum(axis=0), own.shape), -missed, -own))

    @cached_property
    def _ranks(self) -> Indices:
        return self._orders.argsort(axis=1)
