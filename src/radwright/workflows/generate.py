"""`radwright generate`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from radwright.core.errors import UserError
from radwright.core.files import StrPath, as_paths, claim_file, write_json
from radwright.core.progress import note
from radwright.core.settings import Overrides, check_choices
from radwright.labels.faithfulness import check_summary
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.summary.summariser import Summariser
from radwright.models.writing import write_reports
from radwright.studies.study import Study
from radwright.studies.submissions import write_radsum23, write_rexrank
from radwright.studies.table_files import claim_table, column_name, write_table
from radwright.workflows.generate_inputs import is_rexrank, read_inputs
from radwright.workflows.predictions import prediction_records
from radwright.workflows.task import open_checkpoint

CUT = "input: too long, so its end was not read"
UNFINISHED = "output: stopped at the length limit"

_LINES = (".tok", ".txt")
_REXRANK = ".json"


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


def generate(
    checkpoint: StrPath,
    inputs: StrPath | Sequence[StrPath] = (),
    output: StrPath | None = None,
    *,
    findings: str | Sequence[str | None] | None = None,
    split: str | None = None,
    image_root: StrPath | None = None,
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Generated:
    """Write a text for each row of each table and for each other input, and return them by id.

    A file's id is its path. `"front.png|side.png"` is one study with two views, and `"-"` is
    standard input. A summariser also takes `findings` as strings, whose ids count from 1. An
    empty one is skipped, so look the results up by id.
    `output` is a table, RadSum23 lines (.tok, .txt) or ReXrank JSON (.json). `settings` takes the
    dotted names under `decoding` and `device`.
    """
    overrides = settings or {}
    check_choices("default", overrides, "model", "decoding", "device")
    names = as_paths(inputs) if inputs or findings is None else []
    path = _claim_output(output, names, overwrite)
    loaded = open_checkpoint(checkpoint, overrides)
    if not loaded.clinical and "decoding.recall_weight" in overrides:
        raise UserError(
            f"{checkpoint} has no clinical decoder, so no recall weight. "
            "Give it one with align --method clinical."
        )
    if "decoding.recall_weight" in overrides and not loaded.decoding.clinical:
        raise UserError(
            "Revision is off, so a recall weight does nothing. Add --set decoding.clinical=true."
        )
    reads = loaded.model.reads
    studies = read_inputs(names, findings, reads, split, image_root)

    usable = [study for study in studies if study.findings or reads != "text"]
    if not usable:
        raise UserError("The input has no findings to summarise. Check its column or its heading.")
    if skipped := len(studies) - len(usable):
        note(f"Skipped for want of findings text: {skipped:,}.")
    written = reports_by_id(loaded, usable, seed)
    if path and path.suffix.lower() in _LINES:
        write_radsum23(path, (written.get(study.id, "") for study in studies))
    elif path and path.suffix.lower() == _REXRANK:
        if len(names) == 1 and is_rexrank(names[0], reads):
            write_rexrank(path, names[0], written)
        else:
            write_json(path, {key: {"model_prediction": text} for key, text in written.items()})
    elif path:
        write_table(path, written.records())
    return written


def reports_by_id(checkpoint: Checkpoint, studies: Sequence[Study], seed: int) -> Generated:
    model = checkpoint.model
    if not isinstance(model, Summariser):
        # A loose image is seldom seen twice, so it leaves nothing in the cache.
        model.cache_features([study for study in studies if study.row])
    torch.manual_seed(seed)
    ids, decoding = [study.id for study in studies], checkpoint.decoding
    texts = write_reports(model, studies, decoding)
    written = Generated()
    if clinical := checkpoint.clinical:
        texts, probabilities = clinical.apply(model, studies, texts, decoding)
        names = clinical.record.findings
        by_name = (dict(zip(names, row, strict=True)) for row in probabilities.tolist())
        written.probabilities = dict(zip(ids, by_name, strict=True))
    written.update(zip(ids, texts, strict=True))
    if isinstance(model, Summariser):
        written.flags = _flags(model, decoding, studies, written)
    return written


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
        UNFINISHED: [
            study for study in studies if model.is_unfinished(written[study.id], decoding)
        ],
    }
    for flag, theirs in limits.items():
        if theirs:
            note(f"{len(theirs):,} flagged as {flag}.")
        for study in theirs:
            flags[study.id].append(flag)
    return flags


def _claim_output(output: StrPath | None, inputs: Sequence[str], overwrite: bool) -> Path | None:
    if output and Path(output).suffix.lower() in (*_LINES, _REXRANK):
        return claim_file(output, inputs, overwrite=overwrite)
    return claim_table(output, inputs, overwrite=overwrite)
