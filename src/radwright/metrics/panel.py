"""The metrics behind a protocol's columns, as far as they can run here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from radwright.core.errors import Unavailable
from radwright.core.settings import Overrides
from radwright.metrics import METRICS
from radwright.metrics.metric import Floats, Metric, Scale
from radwright.metrics.protocols import Source
from radwright.metrics.reports import References, Reports

Counts = dict[str, Floats]
"""One system's counts [reports, n], or their sums, by metric."""
Scores = dict[str, Floats]
"""One system's scores, by column."""


def build_metric(name: str, findings: Sequence[str], settings: Overrides | None) -> Metric:
    """The metric for a labeler with these findings. Raises `Unavailable`."""
    kind = METRICS[name]
    if lacking := [finding for finding in kind.needs_findings if finding not in findings]:
        raise Unavailable(f"The label set lacks {', '.join(lacking)}. Pass --labels chexpert.")
    return kind(settings)


class Panel:
    """A metric that fails on one system is scored for none, so count them all before scoring."""

    def __init__(
        self, columns: Mapping[str, Source], findings: Sequence[str], settings: Overrides | None
    ) -> None:
        self._metrics: dict[str, Metric] = {}
        self._columns = dict(columns)
        self.unavailable: dict[str, str] = {}
        for name in dict.fromkeys(source.metric for source in columns.values()):
            with self._dropped_if_unavailable(name):
                self._metrics[name] = build_metric(name, findings, settings)

    @property
    def scales(self) -> dict[str, Scale]:
        return {
            column: self._metrics[metric].scales[score]
            for column, (metric, score) in self._columns.items()
        }

    @property
    def runs_network(self) -> bool:
        return any(metric.runs_network for metric in self._metrics.values())

    @property
    def variants(self) -> dict[str, str]:
        return {name: metric.variant for name, metric in self._metrics.items() if metric.variant}

    def count(self, predictions: Reports, references: References) -> Counts:
        counts = {}
        for name, metric in list(self._metrics.items()):
            with self._dropped_if_unavailable(name):
                counts[name] = metric.count(predictions, references)
        return counts

    def count_references(self, references: References) -> Counts:
        """The references' own counts, by the metrics that can rate them."""
        able = {name: metric for name, metric in self._metrics.items() if metric.rates_references}
        return {name: metric.count(references, references) for name, metric in able.items()}

    def score(self, totals: Counts) -> Scores:
        counted = {name: metric for name, metric in self._metrics.items() if name in totals}
        return self._as_columns({n: m.score(totals[n]) for n, m in counted.items()})

    def score_each(self, counts: Counts) -> Scores:
        """Each report's own scores, for the columns that have them."""
        return self._as_columns({n: m.score_each(counts[n]) for n, m in self._metrics.items()})

    def drop(self, metric: str, remedy: str) -> None:
        """List whatever columns the metric has as unavailable."""
        self._metrics.pop(metric, None)
        for column, source in list(self._columns.items()):
            if source.metric == metric:
                del self._columns[column]
                self.unavailable[column] = remedy

    @contextmanager
    def _dropped_if_unavailable(self, metric: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            self.drop(metric, str(error))

    def _as_columns(self, of_metric: Mapping[str, Mapping[str, Floats]]) -> Scores:
        return {
            column: of_metric[metric][score]
            for column, (metric, score) in self._columns.items()
            if score in of_metric.get(metric, ())
        }
