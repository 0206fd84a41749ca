"""What a user asks of the scorer, and its checks against the table and the predictions."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from radwright.core.errors import Problems, UserError
from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.core.sources import check_scorer_settings
from radwright.labels import load_labeler
from radwright.metrics.protocols import PROTOCOLS
from radwright.metrics.scorer import Scorer, are_summaries
from radwright.metrics.truth import Truth, check_true_labels, fitting_label_set
from radwright.scorecard import Scorecard, claim_scorecard
from radwright.scorecard.card import Shuffled
from radwright.studies.study import TEXT_FIELDS, Study, section_columns
from radwright.studies.table import StudyTable, check_columns, read_studies
from radwright.studies.table_files import claim_table, column_name, write_table
from radwright.workflows.predictions import check_predicted, check_same_studies, read_predictions
from radwright.workflows.scoring.build import build_scorecard
from radwright.workflows.scoring.result import Scored

_REPORT_COLUMNS = (*TEXT_FIELDS, "text")
_MOST_GROUPS = 100


@dataclass(frozen=True, kw_only=True)
class ScoringRequest:
    split: str | None
    section: str | None
    """None for the protocol's."""
    protocol: str
    settings: Overrides | None
    metrics: Sequence[str] = ()
    labeler: str = "builtin"
    labels: str | None = None
    """None for the one that fits the table, or a network's own."""
    uncertain: str = "positive"
    by: str | None = None
    shuffled: bool = False
    from_images: bool = False
    notes: Sequence[str] = ()

    def score_files(
        self,
        files: Mapping[str, StrPath],
        table: StrPath,
        output: StrPath | None,
        per_report: StrPath | None,
        *,
        overwrite: bool,
    ) -> Scorecard:
        """Score each system's file over the split, or else the splits that the files touch."""
        check_scorer_settings(self.settings)
        inputs = [table, *files.values()]
        card_path = claim_scorecard(output, inputs, overwrite=overwrite)
        rows_path = claim_table(per_report, inputs, overwrite=overwrite)
        faults_of_table = Problems(table)
        study_table = read_studies(table, problems=faults_of_table)
        truth = self._checked_truth(study_table, faults_of_table)

        problems = {name: Problems(Path(path)) for name, path in files.items()}
        systems = {
            name: read_predictions(path, study_table, self.split, problems[name])
            for name, path in files.items()
        }
        studies = study_table.in_split(self.split)
        predicted = set[str]().union(*systems.values())
        if self.split is None:
            touched = {study.split for study in studies if study.id in predicted}
            studies = [study for study in studies if study.split in touched]
        scorable = self._scorable(studies, predicted)
        check_same_studies(scorable, systems, problems)
        scored = self._score(systems, problems, study_table, truth, scorable, len(studies))
        if rows_path:
            write_table(rows_path, scored.card.per_report())
        if card_path:
            scored.write(card_path)
        return scored.card

    def score_texts(self, systems: Mapping[str, Mapping[str, str]], table: StudyTable) -> Scored:
        truth = self._checked_truth(table, Problems(table.path))
        problems = {name: Problems(name) for name in systems}
        studies = table.in_split(self.split)
        scorable = self._scorable(studies, set[str]().union(*systems.values()))
        for name, texts in systems.items():
            check_predicted(scorable, texts, problems[name])
        return self._score(systems, problems, table, truth, scorable, len(studies))

    def scorer(self, table: StudyTable, studies: Sequence[Study]) -> Scorer:
        return self._scorer(table, self._checked_truth(table, Problems(table.path)), studies)

    @cached_property
    def _section(self) -> str:
        return PROTOCOLS[self.protocol].section if self.section is None else self.section

    def _checked_truth(self, table: StudyTable, problems: Problems) -> Truth:
        columns = section_columns(self._section)
        if table.cells.columns.keys().isdisjoint([*columns, "true_labels"]):
            check_columns(table.cells, columns, problems)
        if self.by:
            check_columns(table.cells, [column_name(self.by)], problems)
        labels = self.labels
        if labels is None and self.labeler == "builtin":
            labels = fitting_label_set(table.studies)
        labeler = load_labeler(self.labeler, labels, self.settings)
        check_true_labels(table.studies, problems, labeler)
        problems.raise_if_any()
        return Truth(table.studies, self._section, labeler, self.uncertain, labels)

    def _scorable(self, studies: Sequence[Study], predicted: Collection[str]) -> list[Study]:
        """The studies with a reference or, where none has one, those with `true_labels`.

        A summariser cannot write for a study without findings, so that needs no prediction.
        """
        if are_summaries(studies, self._section):
            return [s for s in studies if s.impression and (s.findings or s.id in predicted)]
        with_reference = [study for study in studies if study.text(self._section)]
        return with_reference or [study for study in studies if study.true_labels]

    def _scorer(self, table: StudyTable, truth: Truth, scorable: Sequence[Study]) -> Scorer:
        metrics = [self.metrics] if isinstance(self.metrics, str) else self.metrics
        summaries = are_summaries(scorable, self._section)
        protocol = (
            PROTOCOLS[self.protocol]
            .fitted(self._section, truth.labeler.findings, summaries=summaries)
            .with_metrics(metrics)
        )
        return Scorer(scorable, truth, protocol, self.settings, knows_patients=table.knows_patients)

    def _score(
        self,
        systems: Mapping[str, Mapping[str, str]],
        problems: Mapping[str, Problems],
        table: StudyTable,
        truth: Truth,
        scorable: Sequence[Study],
        out_of: int,
    ) -> Scored:
        for of_system in problems.values():
            of_system.raise_if_any()
        if not scorable:
            raise UserError(
                f"{table.path} has no {' or '.join(section_columns(self._section))} and no "
                "true_labels in the rows to score. Choose another --section or --split."
            )
        groups = {self.by: _rows_by_value(table, scorable, self.by)} if self.by else {}
        scorer = self._scorer(table, truth, scorable)
        model_input: Shuffled = (
            "findings" if scorer.summaries and not self.from_images else "images"
        )
        written = {
            name: scorer.read([texts[study.id] for study in scorable])
            for name, texts in systems.items()
        }
        card = build_scorecard(
            written,
            table,
            scorer,
            skipped=out_of - len(scorable),
            groups=groups,
            shuffled=model_input if self.shuffled else None,
            notes=self.notes,
        )
        return Scored(card, scorer, written, from_images=model_input == "images")


def _rows_by_value(table: StudyTable, studies: Sequence[Study], by: str) -> dict[str, list[int]]:
    remedy = "Choose a column with a few values, such as a site, a view or sex."
    if column_name(by) in _REPORT_COLUMNS:
        raise UserError(f"Cannot group by {by}, which is report text. {remedy}")
    cells = zip(table.studies, table.cells.column(column_name(by)), strict=True)
    value_of = {study.id: cell or "(empty)" for study, cell in cells}
    rows = defaultdict(list)
    for row, study in enumerate(studies):
        rows[value_of[study.id]].append(row)
    if len(rows) > _MOST_GROUPS:
        raise UserError(f"{by} has {len(rows):,} values in {table.path}. {remedy}")
    return dict(sorted(rows.items()))
