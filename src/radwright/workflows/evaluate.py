"""Score predicted reports against a study table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.scorecard import Scorecard
from radwright.studies.table import StudyTable
from radwright.workflows.scoring.request import ScoringRequest


def evaluate(
    predictions: StrPath,
    table: StrPath,
    output: StrPath | None = None,
    *,
    split: str | None = None,
    section: str | None = None,
    protocol: str = "default",
    metrics: Sequence[str] = (),
    labeler: str = "builtin",
    labels: str | None = None,
    uncertain: str = "positive",
    by: str | None = None,
    shuffled: bool = False,
    per_report: StrPath | None = None,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Scorecard:
    """Score a file with the columns `id` and `text`, over `split` or the splits that it touches.

    `section` is the protocol's unless given, and `metrics` adds to the protocol's columns.
    `shuffled` adds the control that deals the reports to other studies.
    `output` gets the scorecard and `per_report` each report's scores, in the suffix's format.
    An `.html` output also shows the worst cases, and so holds patient data.
    """
    request = ScoringRequest(
        split=split,
        section=section,
        protocol=protocol,
        settings=settings,
        metrics=metrics,
        labeler=labeler,
        labels=labels,
        uncertain=uncertain,
        by=by,
        shuffled=shuffled,
    )
    files = {"model": predictions}
    return request.score_files(files, table, output, per_report, overwrite=overwrite)


def score_systems(
    systems: Mapping[str, Mapping[str, str]],
    table: StudyTable,
    *,
    split: str,
    section: str,
    shuffled: bool = False,
    from_images: bool = False,
    notes: Sequence[str] = (),
    protocol: str = "default",
    labels: str | None = None,
    settings: Overrides | None = None,
    outputs: Sequence[Path] = (),
    stages: Sequence[Mapping[str, Any]] = (),
) -> Scorecard:
    """Score each system's texts by id, and compare the last with the others and the controls.

    `shuffled` adds the control that deals the last system's reports to other studies. For
    summaries it is said to shuffle the findings, unless they were written `from_images`.
    Each of `outputs` is replaced by the scorecard, and a page draws the curves of the `stages`.
    """
    request = ScoringRequest(
        split=split,
        section=section,
        protocol=protocol,
        settings=settings,
        labels=labels,
        shuffled=shuffled,
        from_images=from_images,
        notes=notes,
    )
    scored = request.score_texts(systems, table)
    for path in outputs:
        scored.write(path, stages)
    return scored.card
