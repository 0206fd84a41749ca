"""What a reader must know before trusting a scorecard."""

from collections.abc import Iterator, Mapping
from itertools import compress

from radwright.metrics.reports import Reports
from radwright.metrics.scorer import Scorer
from radwright.studies.table import StudyTable

Groups = Mapping[str, Mapping[str, list[int]]]
"""Rows of the studies scored, by column and value."""

_NEARLY_ALL = 0.9
_FEW_PATIENTS = 20


def scoring_notes(
    written: Mapping[str, Reports], table: StudyTable, scorer: Scorer, groups: Groups
) -> list[str]:
    return [*_warnings(written), *_coverage(written, scorer), *_caveats(table, scorer, groups)]


def _warnings(written: Mapping[str, Reports]) -> Iterator[str]:
    for name, reports in written.items():
        same = max(reports.repeats())
        if same > 1 and same >= _NEARLY_ALL * len(reports):
            yield (
                f"Warning: {name} wrote the same report for {same:,} of {len(reports):,} studies. "
                "Its scores say little about what it sees."
            )


def _coverage(written: Mapping[str, Reports], scorer: Scorer) -> Iterator[str]:
    sources = {"references": scorer.references} | {f"reports of {n}": written[n] for n in written}
    counts = {source: scorer.count_uncovered(reports) for source, reports in sources.items()}
    if outside := [f"{count:,} of the {source}" for source, count in counts.items() if count]:
        yield (
            f"Not covered by the labeler {scorer.truth.labeler.name}: {', '.join(outside)}. "
            "Clinical scores say nothing about texts outside its domain."
        )


def _caveats(table: StudyTable, scorer: Scorer, groups: Groups) -> Iterator[str]:
    protocol, references = scorer.protocol, scorer.references
    if protocol.name != "default" and scorer.truth.section != protocol.section:
        yield f"{protocol.name} scores the {protocol.section}, so these are not its figures."
    if trained := sum(study.split == "train" for study in scorer.studies):
        made = "" if "split" in table.cells.columns else " that Radwright made for this table"
        yield (
            f"The train split{made} holds {trained:,} of the studies scored. "
            "If a model was trained on it, pass --split test."
        )
    if unjudged := ", ".join(compress(references.names, (~references.judged).all(0).flat)):
        yield f"Not judged, as true_labels never names them: {unjudged}."
    if not scorer.has_reference_text:
        yield "There are no text scores: these studies have true_labels but no reference text."
    if not references.findings[:, references.abnormal].any():
        yield "No study scored has an abnormal finding, so abnormal_f1 is 0 whatever is written."
    if len(set(scorer.patients)) < _FEW_PATIENTS:
        yield f"With under {_FEW_PATIENTS} patients, the intervals and verdicts are unreliable."
    for column, values in groups.items():
        sizes = [len({scorer.patients[row] for row in rows}) for rows in values.values()]
        if small := sum(size < _FEW_PATIENTS for size in sizes):
            yield (
                f"Intervals are unreliable in {small} of the {len(sizes)} groups by {column}, "
                f"with under {_FEW_PATIENTS} patients."
            )
