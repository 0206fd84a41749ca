"""`radwright generate`"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from radwright.core.device import join_processes
from radwright.core.errors import UserError
from radwright.core.files import StrPath, as_paths, claim_file, write_json
from radwright.core.progress import note
from radwright.core.settings import Overrides, check_choices
from radwright.studies.submissions import write_radsum23, write_rexrank
from radwright.studies.table_files import claim_table, write_table
from radwright.workflows.generate_inputs import is_rexrank, read_inputs
from radwright.workflows.generated import Generated, reports_by_id
from radwright.workflows.output import Output
from radwright.workflows.task import open_checkpoint

_LINES = (".tok", ".txt")
_REXRANK = ".json"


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
    dotted names under `decoding` and `device`. With an `output`, the same call continues an
    interrupted one.
    """
    overrides = settings or {}
    check_choices("default", overrides, "model", "decoding", "device")
    names = as_paths(inputs) if inputs or findings is None else []
    join_processes(overrides)
    claim = partial(_claim_output, names)
    file = None if output is None else Output(output, claim, overwrite=overwrite)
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
    if file is None:
        return reports_by_id(loaded, usable, seed)

    def save(path: Path) -> None:
        if path.suffix.lower() in _LINES:
            write_radsum23(path, (written.get(study.id, "") for study in studies))
        elif path.suffix.lower() != _REXRANK:
            write_table(path, written.records())
        elif len(names) == 1 and is_rexrank(names[0], reads):
            write_rexrank(path, names[0], written)
        else:
            write_json(path, {key: {"model_prediction": text} for key, text in written.items()})

    with file.journal("generate", loaded.digest(), loaded.inputs_digest(studies), seed) as journal:
        written = reports_by_id(loaded, usable, seed, journal)
        file.write(save)
    return written


def _claim_output(inputs: Sequence[str], output: StrPath, *, overwrite: bool) -> None:
    claim = claim_file if Path(output).suffix.lower() in (*_LINES, _REXRANK) else claim_table
    claim(output, inputs, overwrite=overwrite)
