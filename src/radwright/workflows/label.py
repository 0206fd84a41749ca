"""`radwright label`"""

from collections.abc import Mapping

from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.core.sources import check_scorer_settings
from radwright.core.version import __version__
from radwright.labels import UNMENTIONED, Labeler, load_labeler
from radwright.labels.builtin.labeler import RuleLabeler
from radwright.studies.study import section_columns
from radwright.studies.table import read_studies
from radwright.studies.table_files import claim_table, write_table

_Record = dict[str, str | int | None]


def label(
    table: StrPath,
    output: StrPath | None = None,
    *,
    section: str = "findings",
    labels: str | None = None,
    labeler: str = "builtin",
    evidence: bool = False,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> list[_Record]:
    """Every row's `id` and findings: 1 present, 0 absent, −1 uncertain, `None` not mentioned.

    `labels` names a label set, or is the path of a TOML file that holds one. With `evidence`,
    there is instead a record for each mention, with the words that it rests on.
    """
    check_scorer_settings(settings)
    if evidence and labeler != "builtin":
        raise UserError("Only the built-in labeler gives evidence. Drop --evidence or --labeler.")
    path = claim_table(output, [table], overwrite=overwrite)
    studies = read_studies(table, section_columns(section)).studies
    texts = {study.id: study.text(section) for study in studies}
    reader = load_labeler(labeler, labels, settings)
    if isinstance(reader, RuleLabeler):
        _note_coverage(reader, list(texts.values()))
        records = _mentions(reader, texts) if evidence else _states(reader, texts)
    else:
        records = _states(reader, texts)
    if not records:
        raise UserError(
            f"No row of {table} mentions a finding of this label set, so there is no evidence. "
            "Check --section and --labels."
        )
    note(f"Labelled by labeler:{reader.name}|section:{section}|version:{__version__}")
    if path:
        write_table(path, records)
    return records


def _note_coverage(labeler: RuleLabeler, texts: list[str]) -> None:
    if outside := int((~labeler.covers(texts)).sum()):
        note(
            f"{outside:,} of {len(texts):,} rows are outside the labeler's domain, English "
            "reports on the chest. Their labels are unreliable, and none is No Finding."
        )


def _states(labeler: Labeler, texts: Mapping[str, str]) -> list[_Record]:
    states = labeler.label(list(texts.values()))
    cells = states.astype(object)
    cells[states == UNMENTIONED] = None
    return [
        {"id": study_id, **dict(zip(labeler.findings, row, strict=True))}
        for study_id, row in zip(texts, cells.tolist(), strict=True)
    ]


def _mentions(labeler: RuleLabeler, texts: Mapping[str, str]) -> list[_Record]:
    return [
        {
            "id": study_id,
            "finding": labeler.findings[column],
            "fine_finding": mention.finding,
            "state": mention.state,
            "side": mention.side,
            "start": mention.span[0],
            "end": mention.span[1],
            "evidence": text[slice(*mention.span)],
        }
        for study_id, text in texts.items()
        for column, mention in labeler.evidence(text)
    ]
