"""A checkpoint's texts for studies, with their probabilities and flags."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from radwright.core.journal import Journal
from radwright.core.progress import note
from radwright.labels.faithfulness import check_summary
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.summary.summariser import Summariser
from radwright.models.writing import part_size, write_reports
from radwright.studies.study import Study
from radwright.studies.table_files import column_name
from radwright.workflows.predictions import prediction_records

CUT = "input: too long, so its end was not read"
AT_LIMIT = "output: stopped at the length limit"


class Generated(dict[str, str]):
    """Texts by id."""

    flags: dict[str, list[str]] | None = None
    """For summaries, by id: what each says that its findings do not support."""
    probabilities: dict[str, dict[str, float]] | None = None
    """From a checkpoint with a clinical decoder, by id and finding."""

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = prediction_records(self)
        for record in records:
            if self.flags is not None:
                record["flags"] = self.flags[record["id"]]
            if self.probabilities is not None:
                theirs = self.probabilities[record["id"]].items()
                record |= {f"p_{column_name(name)}": round(value, 4) for name, value in theirs}
        return records


def reports_by_id(
    checkpoint: Checkpoint, studies: Sequence[Study], seed: int, journal: Journal | None = None
) -> Generated:
    model, decoding, order = checkpoint.model, checkpoint.decoding, studies
    if not isinstance(model, Summariser):
        # A loose image is seldom seen twice, so it leaves nothing in the cache.
        model.cache_features([study for study in studies if study.row])
    elif not decoding.temperature:  # equal findings are then written once, and few are padded
        order = sorted(studies, key=lambda study: (len(study.findings), study.findings))
    torch.manual_seed(seed)
    results = (journal or Journal()).in_parts(
        order,
        partial(_texts_and_probabilities, checkpoint),
        lambda: ["reports", checkpoint.digest(), checkpoint.inputs_digest(order), seed],
        size=part_size(decoding),
        task="Writing reports",
    )
    by_id = {study.id: result for study, result in zip(order, results, strict=True)}
    written = Generated({study.id: by_id[study.id][0] for study in studies})
    if checkpoint.clinical:
        written.probabilities = {study.id: by_id[study.id][1] for study in studies}
    if isinstance(model, Summariser):
        written.flags = _flags(model, decoding, studies, written)
    return written


def _texts_and_probabilities(
    checkpoint: Checkpoint, studies: Sequence[Study]
) -> list[tuple[str, dict[str, float]]]:
    """There are probabilities, by finding, only where the checkpoint has a clinical decoder."""
    model, decoding, clinical = checkpoint.model, checkpoint.decoding, checkpoint.clinical
    if not clinical:
        return [(text, {}) for text in write_reports(model, studies, decoding)]
    with model.encoding_once():
        drafts = write_reports(model, studies, decoding)
        texts, probabilities = clinical.apply(model, studies, drafts, decoding)
    names = clinical.record.findings
    by_name = (dict(zip(names, row, strict=True)) for row in probabilities.tolist())
    return list(zip(texts, by_name, strict=True))


def _flags(
    model: Summariser, decoding: Decoding, studies: Sequence[Study], written: Generated
) -> dict[str, list[str]]:
    flags = {s.id: list(map(str, check_summary(s.findings, written[s.id]))) for s in studies}
    if flagged := sum(map(bool, flags.values())):
        note(
            f"{flagged:,} of {len(studies):,} summaries are flagged as unfaithful to the findings."
        )
    limits = {
        CUT: [study for study in studies if model.is_cut(study)],
        AT_LIMIT: [study for study in studies if model.is_unfinished(written[study.id], decoding)],
    }
    for flag, theirs in limits.items():
        if theirs:
            note(f"{len(theirs):,} flagged as {flag}.")
        for study in theirs:
            flags[study.id].append(flag)
    return flags
