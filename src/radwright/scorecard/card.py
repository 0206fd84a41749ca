"""What a scoring run found. It holds no report text, so it may be shared."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.metric import Floats, Scale
from radwright.metrics.significance import Difference

# The groups that summaries get unasked. `--by` refuses report text, so these names are free.
BY_IMPRESSION = "impression"
BY_FINDINGS = "findings"

Shuffled = Literal["images", "findings"]


@dataclass(frozen=True)
class Result:
    """How one system or control did."""

    scores: dict[str, Estimate]
    distinct_share: float
    """Apart from the scores, as resampling makes duplicates and so gives it no interval."""


@dataclass(frozen=True)
class ReferenceStyle:
    """What the references themselves are like, for scale."""

    mean_length: float
    distinct_share: float
    scores: dict[str, Estimate]
    """Those that take no reference, such as `unfaithful_rate`."""


@dataclass(frozen=True)
class Group:
    """The studies that share a value in a column, or one of the subsets of summaries."""

    n: int
    systems: dict[str, dict[str, Estimate]]
    controls: dict[str, dict[str, Estimate]]
    differences: dict[str, dict[str, Difference]]
    """As the scorecard's, without the tests of single reports."""


@dataclass(frozen=True)
class ReportScores:
    ids: list[str]
    systems: dict[str, dict[str, Floats]]
    """Each system's scores, in the order of `ids`."""


@dataclass(frozen=True)
class Scorecard:
    n: int
    """How many studies were scored."""
    signature: str
    summaries: bool
    """Whether the texts are impressions, and the table has their findings."""
    systems: dict[str, Result]
    """The last is the headline system."""
    controls: dict[str, Result]
    scales: dict[str, Scale]
    unavailable: dict[str, str]
    """The remedy for each score that could not be computed."""
    differences: dict[str, dict[str, Difference]]
    """The headline system minus each other system and control, by their name and the score's."""
    groups: dict[str, dict[str, Group]]
    """By column and value."""
    findings: dict[str, dict[str, dict[str, int]]]
    """How often each system found, missed and invented each finding."""
    sides: dict[str, dict[str, dict[str, int]]]
    """How often the side that each system gave each finding was compared, and was wrong."""
    constant_findings: dict[str, list[str]]
    """The judged findings that each constant control states."""
    shuffled: Shuffled | None
    """What the control `shuffled_images` mixes up, if there is one."""
    references: ReferenceStyle | None
    skipped: int
    """How many studies had nothing to be scored against, or nothing to summarise."""
    notes: list[str]
    report_scores: ReportScores = field(compare=False, repr=False)

    @property
    def headline(self) -> str:
        return list(self.systems)[-1]

    @property
    def scores(self) -> dict[str, Estimate]:
        return self.systems[self.headline].scores

    def per_report(self) -> list[dict[str, str | float]]:
        """Each report's `id`, its `system` if there are several, and its scores."""
        records: list[dict[str, str | float]] = []
        for system, scores in self.report_scores.systems.items():
            whose = {"system": system} if len(self.systems) > 1 else {}
            columns = [values.tolist() for values in scores.values()]
            for row_id, *values in zip(self.report_scores.ids, *columns, strict=True):
                records.append({"id": row_id, **whose, **dict(zip(scores, values, strict=True))})
        return records

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with the headline system's scores at the top level."""
        fields = asdict(replace(self, report_scores=ReportScores([], {})))
        del fields["report_scores"]  # its ids may identify patients
        fields["better"] = {name: scale["better"] for name, scale in fields.pop("scales").items()}
        scores = fields["systems"][self.headline]["scores"]
        top = {"n": self.n, "signature": self.signature, "scores": scores}
        return top | {"headline": self.headline} | fields
