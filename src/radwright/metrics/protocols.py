"""Protocols: the section, text preparation and columns that a table of results is made with."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from radwright.core.errors import UserError
from radwright.core.registry import Registry
from radwright.metrics import METRICS
from radwright.metrics.reports import WORDS_AND_MARKS, Preparation
from radwright.studies.cleaning import clean_r2gen


class Source(NamedTuple):
    """The variant behind a column."""

    metric: str
    score: str


@dataclass(frozen=True)
class Protocol:
    name: str
    section: str
    preparation: Preparation
    columns: Mapping[str, Source]

    def fitted(self, section: str, findings: Collection[str], *, summaries: bool) -> Self:
        """With the columns that depend on what is scored, and on the label set's `findings`."""
        if summaries:
            protocol = self.with_metrics(["rouge_l_stemmed", "faithfulness"])
        elif self.name == "default" and section != "impression":
            protocol = self.with_metrics(["hindsight"])
        else:
            protocol = self
        if self.name != "default":  # a paper's column is listed even where it cannot be scored
            return protocol
        columns = {
            column: source
            for column, source in protocol.columns.items()
            if all(finding in findings for finding in METRICS[source.metric].needs_findings)
        }
        return replace(protocol, columns=columns)

    def with_metrics(self, names: Iterable[str]) -> Self:
        """With more columns, by a metric's name or a score's.

        Its own names keep their meaning, so another variant under one is added as `metric.score`.
        """
        columns = dict(self.columns)
        for name in names:
            added = _all_of(name) if name in METRICS else {name: self.source(name)}
            columns |= {
                ".".join(source) if column in columns else column: source
                for column, source in added.items()
                if source not in columns.values()
            }
        return replace(self, columns=columns)

    def source(self, score: str) -> Source:
        """What a score's name means here, whether or not it is one of the columns."""
        if score in self.columns:
            return self.columns[score]
        for metric in METRICS:
            if score in METRICS[metric].scales:
                return Source(metric, score)
        scores = ", ".join(name for metric in METRICS for name in METRICS[metric].scales)
        raise UserError(f"Unknown score {score!r}. Choose from: {scores}.")


def _all_of(*metrics: str) -> dict[str, Source]:
    return {score: Source(metric, score) for metric in metrics for score in METRICS[metric].scales}


def _some_of(metric: str, *scores: str) -> dict[str, Source]:
    """Unlike `_all_of`, this does not import the metric."""
    return {score: Source(metric, score) for score in scores}


def _r2gen(variant: Literal["iu", "mimic"]) -> Preparation:
    # The cleaning would give an empty text a full stop, which matches every reference.
    return Preparation(f"r2gen-{variant}", lambda text: text.strip() and clean_r2gen(text, variant))


_CLINICAL = _all_of("abnormal", "clinical_errors")
_DEFAULT = Protocol(
    "default",
    "findings",
    WORDS_AND_MARKS,
    {
        **_CLINICAL,
        **_all_of("ce", "averages", "averages_5", "bleu", "rouge_l", "rouge", "cider", "length"),
    },
)
_RRG_DPO = Protocol(
    "rrg-dpo",
    "findings",
    _r2gen("mimic"),
    {
        **_CLINICAL,
        **{
            f"ce_{part}": Source("chexbert_ce", f"chexbert_ce_{part}")
            for part in ("precision", "recall", "f1")
        },
        **_some_of("bleu", "bleu4"),
        **_some_of("meteor", "meteor"),
        **_all_of("rouge_l"),
        **_some_of("radgraph", "radgraph_radcliq"),
        **_some_of("radcliq_2022", "radcliq_2022"),
        **_some_of("ratescore", "ratescore"),
        **_all_of("length"),
    },
)
_R2GEN_IU = Protocol(
    "r2gen-iu",
    "findings",
    _r2gen("iu"),
    {
        **_CLINICAL,
        **_all_of("bleu"),
        **_some_of("meteor", "meteor"),
        **_all_of("rouge_l", "cider", "length"),
    },
)
_RADSUM23 = Protocol(
    "radsum23",
    "impression",
    Preparation("whitespace", lambda text: " ".join(text.split())),
    {
        **_CLINICAL,
        **_some_of("bleu", "bleu4"),
        **_some_of("rouge", "rouge1", "rouge2"),
        "rouge_l": Source("rouge", "rouge_l_stemmed"),
        **_some_of("bertscore", "bertscore"),
        **_some_of("chexbert", "chexbert_f1_micro_5"),
        **_some_of("radgraph", "radgraph_partial"),
        **_all_of("length"),
    },
)

PROTOCOLS = Registry[Protocol](
    "protocol", {protocol.name: protocol for protocol in (_DEFAULT, _RRG_DPO, _R2GEN_IU, _RADSUM23)}
)
