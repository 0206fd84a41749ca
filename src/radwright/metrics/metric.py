"""What every metric is: each report gives a row of counts, and summed rows give the scores.

Intervals, paired differences and shuffles only ever weigh and add those rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from radwright.core.settings import Overrides
from radwright.metrics.reports import References, Reports

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scale:
    """A score's direction and range. One that only describes, like a length, has no direction."""

    better: Literal["higher", "lower"] | None = "higher"
    least: float = 0.0
    most: float = 1.0


class Metric(ABC):
    """Building or counting raises `Unavailable` if its weights, package or program fail it."""

    scales: ClassVar[Mapping[str, Scale]]
    """The scores that it gives, by name."""
    needs_reference_text: ClassVar[bool] = True
    needs_findings: ClassVar[tuple[str, ...]] = ()
    """Those that the label set must have."""
    rates_references: ClassVar[bool] = False
    """Whether it does not compare with the references, so that they can be scored too."""
    runs_network: ClassVar[bool] = False
    """Whether the device's precision may move its scores."""
    variant = ""
    """For the signature: the model or version behind its scores, where the name leaves it open."""

    def __init__(self, settings: Overrides | None = None) -> None:
        self.settings = settings or {}
        """The user's `weights` and `device` settings."""

    @abstractmethod
    def count(self, predictions: Reports, references: References) -> Floats:
        """Counts that may be added across reports: [reports, counts]."""

    def score(self, totals: Floats) -> dict[str, Floats]:
        """Each score [...] from summed counts [..., counts].

        By default they are means: of a count for each of the `scales`, over the last count.
        """
        *sums, reports = np.moveaxis(totals, -1, 0)
        return {name: ratio(total, reports) for name, total in zip(self.scales, sums, strict=True)}

    def score_each(self, counts: Floats) -> dict[str, Floats]:
        """Each report's own scores [reports]. One that only a corpus has is left out."""
        return self.score(counts)


def ratio(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, with 0 / 0 as 0."""
    return part / np.where(whole == 0, 1, whole)


def counts_for_means(*values: Floats) -> Floats:
    """Counts for scores that are means over reports: each report's own values, then a 1."""
    return np.column_stack([*values, np.ones(len(values[0]))])
