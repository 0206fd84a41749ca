"""Any number of systems, scored against the same studies."""

from collections.abc import Mapping, Sequence

import numpy as np

from radwright.core.cache import digest
from radwright.core.settings import Overrides
from radwright.core.version import __version__
from radwright.labels.builtin.labeler import RuleLabeler, sides_differ
from radwright.metrics import METRICS
from radwright.metrics.bootstrap import ROUNDS, SEED, resampled_totals
from radwright.metrics.clinical import OUTCOMES, outcomes
from radwright.metrics.controls import SHUFFLES, shuffles
from radwright.metrics.panel import Counts, Panel, Scores
from radwright.metrics.protocols import PROTOCOLS, Protocol
from radwright.metrics.reports import Reports
from radwright.metrics.truth import Truth
from radwright.studies.study import Study


def are_summaries(studies: Sequence[Study], section: str) -> bool:
    """Whether what is scored is impressions that have findings to be drawn from."""
    return section == "impression" and any(s.findings and s.impression for s in studies)


class Scorer:
    """Where the studies have no reference text, it leaves out the metrics that need one."""

    def __init__(
        self,
        studies: Sequence[Study],
        truth: Truth,
        protocol: Protocol = PROTOCOLS["default"],
        settings: Overrides | None = None,
        *,
        knows_patients: bool = True,
    ) -> None:
        self.studies = studies
        self.truth = truth
        self.summaries = are_summaries(studies, truth.section)
        self.protocol = protocol
        self._settings = settings or {}
        self._resampled = "patient" if knows_patients else "study"
        self.patients = [study.patient for study in studies]
        self.references = truth.references(studies, protocol.preparation)
        self.has_reference_text = all(self.references.originals)
        columns = {
            column: source
            for column, source in protocol.columns.items()
            if self.has_reference_text or not METRICS[source.metric].needs_reference_text
        }
        self.panel = Panel(columns, truth.labeler.findings, settings)
        if not self.summaries:
            remedy = "Pass --section impression, with a table that has findings to check it by."
            self.panel.drop("faithfulness", remedy)

    @property
    def signature(self) -> str:
        """All that the scores depend on, apart from the predictions."""
        ids = [study.id for study in self.studies]
        truths = zip(ids, self.references.originals, self.references.findings.tolist(), strict=True)
        sources = sorted(zip(ids, self.references.sources, strict=True))
        settings = {
            "split": "+".join(sorted({study.split or "none" for study in self.studies})),
            "section": self.truth.section,
            "truth": self.truth.source(self.studies),
            "labeler": self.truth.labeler.name,
            "references": f"{len(self.studies)}-{digest(sorted(truths))[:8]}",
            **({"findings": digest(sources)[:8]} if self.summaries else {}),
            "uncertain": self.truth.uncertain,
            "0/0": 0,
            "protocol": self.protocol.name,
            "tokens": self.protocol.preparation.name,
            **self.panel.variants,
            **({} if self._precision == "fp32" else {"precision": self._precision}),
            "bootstrap": f"{ROUNDS}-by-{self._resampled}",
            "seed": SEED,
            "version": __version__,
        }
        return "|".join(f"{name}:{value}" for name, value in settings.items())

    @property
    def _precision(self) -> str:
        if isinstance(self.truth.labeler, RuleLabeler) and not self.panel.runs_network:
            return "fp32"
        return str(self._settings.get("device.precision", "fp32"))

    def read(self, texts: Sequence[str]) -> Reports:
        return self.truth.read(texts, self.protocol.preparation)

    def count(self, predictions: Reports) -> Counts:
        return self.panel.count(predictions, self.references)

    def count_shuffled(self, predictions: Reports) -> Counts:
        """Each study's mean counts when it is dealt the reports of others."""
        mean: Counts = {}
        for dealt in shuffles(self.patients):
            for name, counts in self.count(predictions.take(dealt)).items():
                mean[name] = mean.get(name, 0) + counts / SHUFFLES
        return mean

    def resample_references(self) -> Scores:
        """The references' own scores, by the metrics that can rate them."""
        counts = self.panel.count_references(self.references)
        return self.resample({"references": counts})["references"] if counts else {}

    def resample(
        self, systems: Mapping[str, Counts], rows: list[int] | None = None
    ) -> dict[str, Scores]:
        """Every system's scores on all studies or on `rows`: as observed, then in each round."""
        counts = {
            (system, metric): values if rows is None else values[rows]
            for system, theirs in systems.items()
            for metric, values in theirs.items()
        }
        patients = self.patients if rows is None else [self.patients[row] for row in rows]
        totals = resampled_totals(counts, patients)
        return {
            system: self.panel.score({metric: totals[system, metric] for metric in theirs})
            for system, theirs in systems.items()
        }

    def outcomes_by_finding(self, predictions: Reports) -> dict[str, dict[str, int]]:
        """How often each abnormal finding that is judged was found, missed and invented."""
        references = self.references
        totals = outcomes(predictions, references).sum(axis=0).tolist()
        return {
            references.names[column]: dict(zip(OUTCOMES, totals[column], strict=True))
            for column in np.flatnonzero(references.judged.any(axis=0) & references.abnormal)
        }

    def sides_by_finding(self, predictions: Reports) -> dict[str, dict[str, int]]:
        """How often both texts give a finding that was found a side, and how often they differ.

        Only the built-in labeler reads sides.
        """
        labeler, references = self.truth.labeler, self.references
        if not isinstance(labeler, RuleLabeler):
            return {}
        found = predictions.findings & references.findings & references.abnormal
        rows = np.flatnonzero(found.any(axis=1))
        if not rows.size:
            return {}
        stated, true = (labeler.sides(r.take(rows).originals) for r in (predictions, references))
        compared = found[rows] & (stated > 0) & (true > 0)
        times, wrong = compared.sum(axis=0), (compared & sides_differ(stated, true)).sum(axis=0)
        return {
            references.names[column]: {"compared": int(times[column]), "wrong": int(wrong[column])}
            for column in np.flatnonzero(times)
        }

    def count_uncovered(self, reports: Reports) -> int:
        """How many texts are outside the labeler's domain. Only the built-in one can tell."""
        labeler = self.truth.labeler
        if not isinstance(labeler, RuleLabeler):
            return 0
        return int(np.count_nonzero(~labeler.covers(reports.originals)))
