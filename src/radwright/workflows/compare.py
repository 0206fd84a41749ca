"""`radwright compare`"""

from collections.abc import Sequence
from pathlib import Path

from radwright.core.errors import UserError
from radwright.core.files import StrPath, as_paths
from radwright.core.settings import Overrides
from radwright.scorecard import Scorecard
from radwright.workflows.scoring.build import CONTROLS
from radwright.workflows.scoring.request import ScoringRequest


def compare(
    predictions: Sequence[StrPath],
    against: StrPath,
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
    """Score files that cover the same studies, and test the last against each of the others.

    The options are those of `evaluate`.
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
    files = _by_name(as_paths(predictions))
    return request.score_files(files, against, output, per_report, overwrite=overwrite)


def _by_name(paths: Sequence[str]) -> dict[str, str]:
    """Systems are named after their files, or their whole paths where that would be ambiguous."""
    if len(set(paths)) < max(2, len(paths)):
        raise UserError("Name two files or more to compare, each once. For one, use evaluate.")
    stems = {Path(path).stem: path for path in paths}
    if len(stems) == len(paths) and stems.keys().isdisjoint(CONTROLS):
        return stems
    return {path: path for path in paths}
