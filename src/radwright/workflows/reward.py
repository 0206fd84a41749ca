"""Any score as a reward function for other trainers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from radwright.core.errors import UserError
from radwright.core.settings import Overrides
from radwright.core.sources import check_scorer_settings
from radwright.labels import load_labeler
from radwright.metrics.panel import build_metric
from radwright.metrics.protocols import PROTOCOLS
from radwright.metrics.reports import Reports, as_references, read_reports

Completion = str | Sequence[Mapping[str, Any]]
"""A text, or a conversation whose last message holds it."""


def reward(
    name: str = "abnormal_f1",
    *,
    column: str = "reference",
    protocol: str = "default",
    labeler: str = "builtin",
    labels: str | None = None,
    uncertain: str = "positive",
    settings: Overrides | None = None,
) -> Callable[..., list[float]]:
    """The score `name` as a function `(predictions, references) -> list[float]`.

    Higher is always better: a score where lower is better is negated. The function also takes
    TRL's call, `(completions=..., **columns)`, and then finds the references in `column`.
    """
    check_scorer_settings(settings)
    rules = PROTOCOLS[protocol]
    source = rules.source(name)
    reader = load_labeler(labeler, labels, settings)
    metric = build_metric(source.metric, reader.findings, settings)

    def read(texts: Sequence[Completion]) -> Reports:
        return read_reports(list(map(_text, texts)), reader, rules.preparation, uncertain)

    def score_each(ours: Sequence[Completion], theirs: Sequence[Completion]) -> dict[str, Any]:
        return metric.score_each(metric.count(read(ours), as_references(read(theirs))))

    better = metric.scales[source.score].better
    # A trial call finds every mistake now, rather than at the trainer's first step.
    if not better or source.score not in score_each(["Normal."], ["Normal."]):
        raise UserError(f"{name} does not rank single reports. Choose another, such as ce_f1.")
    sign = 1 if better == "higher" else -1

    def rewards(
        predictions: Sequence[Completion] | None = None,
        references: Sequence[Completion] | None = None,
        **columns: Any,
    ) -> list[float]:
        predictions = columns.get("completions") if predictions is None else predictions
        references = columns.get(column) if references is None else references
        if predictions is None or references is None:
            raise UserError(
                f"The reward {name} takes predictions and references, or completions and {column}. "
                f"Name the references' column with column=. It got: {', '.join(columns) or 'none'}."
            )
        one_text = isinstance(predictions, str) or isinstance(references, str)
        if one_text or len(predictions) != len(references):
            raise UserError(f"The reward {name} takes two lists of the same length.")
        if not len(predictions):
            return []
        return [sign * float(value) for value in score_each(predictions, references)[source.score]]

    rewards.__name__ = name  # trainers log a reward under its function's name
    return rewards


def _text(completion: Completion) -> str:
    match completion:
        case str(text) | [*_, {"content": str(text)}]:
            return text
        case [*_, {"content": [*parts]}]:  # as vision-language models' messages are
            return "".join(part.get("text") or "" for part in parts)
    raise UserError("A reward takes texts, or lists of messages whose last has a text as content.")
