"""A training stage's history as charts, with places in percent from the top left."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Stage = Mapping[str, Any]
"""As a checkpoint records it."""

_CHARTS = {
    "Loss": {"loss": "train", "val/loss": "val"},
    "Scores on val": {
        "val/abnormal_f1": "abnormal F1",
        "val/abnormal_precision": "precision",
        "val/abnormal_recall": "recall",
    },
    "Wording on val": {"val/rouge_l_stemmed": "ROUGE-L", "val/unfaithful_rate": "unfaithful"},
    "Rewards": {"rewards/chosen": "chosen", "rewards/rejected": "rejected"},
}
_MOST_STEPS = 5


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, list[tuple[float, float]]]
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]
    kept: float
    """The place of the epoch whose weights were kept."""


def charts(stage: Stage) -> list[Chart]:
    drawn = []
    for title, labels in _CHARTS.items():
        lines = {label: _points(stage, name) for name, label in labels.items()}
        if lines := {label: points for label, points in lines.items() if points}:
            drawn.append(_chart(title, lines, stage["kept"]["epoch"]))
    return drawn


def _points(stage: Stage, name: str) -> list[tuple[float, float]]:
    checks = stage.get("history", ())
    return [(c["epoch"], c[name]) for c in checks if math.isfinite(c.get(name, math.nan))]


def _chart(title: str, lines: Mapping[str, Sequence[tuple[float, float]]], kept: float) -> Chart:
    epochs, values = zip(*(point for points in lines.values() for point in points), strict=True)
    across, down = _ticks(epochs), _ticks(values)[::-1]
    return Chart(
        title,
        {
            label: [(_place(x, across), _place(y, down)) for x, y in points]
            for label, points in lines.items()
        },
        {f"{tick:g}": _place(tick, across) for tick in across},
        {f"{tick:g}": _place(tick, down) for tick in down},
        _place(kept, across),
    )


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values and 0."""
    low, high = min(0, *values), max(0, *values)
    high = 1 if low == high else high
    least = (high - low) / _MOST_STEPS
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _place(value: float, ticks: Sequence[float]) -> float:
    return round(100 * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)
