"""Several methods' scores from one base model, each a mean over seeds."""

from dataclasses import asdict, dataclass
from typing import Any

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.significance import Difference
from radwright.scorecard.grids import Grid
from radwright.scorecard.markup import markdown_grid
from radwright.scorecard.wording import HEADLINE_SCORE, figure, interval, p_value

_SCORES = (
    "abnormal_precision",
    "abnormal_recall",
    "ce_f1",
    "bleu4",
    "mean_length",
    "normals_kept",
    "incoherent_rate",
)
_SUMMARY_SCORES = ("clinical_errors", "rouge_l_stemmed", "unfaithful_rate")


@dataclass(frozen=True)
class Row:
    description: str
    scores: dict[str, Estimate]
    """Means over the seeds. Their intervals draw patients again, and not seeds."""
    by_seed: dict[str, list[float]]
    differences: dict[str, dict[str, Difference]]
    """This row minus each row above it, by that row's name and the score's."""


@dataclass(frozen=True)
class Ablation:
    n: int
    signature: str
    seeds: list[int]
    summaries: bool
    notes: list[str]
    rows: dict[str, Row]
    """The first is the base model."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def as_markdown(self) -> str:
        blocks = [*self.notes, *map(markdown_grid, self.grids()), f"    {self.signature}"]
        return "\n\n".join(blocks) + "\n"

    def grids(self) -> list[Grid]:
        base, scores, gains = next(iter(self.rows)), [], []
        shown = _SUMMARY_SCORES if self.summaries else _SCORES
        for above, (name, row) in zip([base, *self.rows], self.rows.items(), strict=False):
            headline = row.scores[HEADLINE_SCORE]
            others = (figure(row.scores[score].value, score) for score in shown)
            scores.append([name, figure(headline.value), interval(headline), *others])
            if name != base:
                seeds = ", ".join(map(figure, row.by_seed[HEADLINE_SCORE]))
                gaps = (row.differences[other][HEADLINE_SCORE] for other in (base, above))
                gains.append([name, row.description, seeds, *map(_gap, gaps)])
        return [
            Grid(
                f"Means over the seeds, on {self.n:,} studies",
                ["row", HEADLINE_SCORE, "95% interval", *shown],
                scores,
            ),
            Grid(
                f"Paired differences in {HEADLINE_SCORE}",
                ["row", "method", "each seed", "minus the base", "minus the row above"],
                gains,
            ),
        ]


def _gap(difference: Difference) -> str:
    return f"{difference.value:+.3f} ({interval(difference)}), p {p_value(difference.p_bootstrap)}"
