"""`radwright run`"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from radwright.core.files import StrPath, claim_folder, write_json
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint, claim_checkpoint
from radwright.preferences.pair import write_pairs
from radwright.scorecard import Scorecard
from radwright.studies.table_files import write_table
from radwright.workflows.corpus import read_corpus
from radwright.workflows.generate import reports_by_id
from radwright.workflows.methods import plan_steps
from radwright.workflows.run_request import Request, scored_split
from radwright.workflows.run_scorecard import write_scorecard
from radwright.workflows.task import choose_task
from radwright.workflows.train import new_checkpoint, train_stages

_REQUEST_FILE = "run.json"
_SYSTEMS = ("base", "aligned")
_RESULTS = (
    *_SYSTEMS,
    *(f"predictions/{name}.csv" for name in _SYSTEMS),
    "pairs.jsonl",
    "scorecard.json",
    "scorecard.html",
)


def run(
    table: StrPath,
    output: StrPath,
    *,
    model: StrPath | None = None,
    task: str | None = None,
    method: str | None = None,
    section: str | None = None,
    preset: str = "default",
    seed: int = 0,
    score_split: str = "test",
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Scorecard:
    """Train a base model, align it, and score both beside the controls.

    Without `model` or `task`, the table decides: X-rays, CT, or summaries if it has no images.
    `output` gets `base/`, `aligned/`, `pairs.jsonl`, `predictions/` and `scorecard.{json,html}`.
    """
    request = Request(
        model, method, section, preset, seed, scored_split(score_split), settings or {}, task
    )
    return carry_out(request, table, claim_run(output, overwrite=overwrite))


def claim_run(output: StrPath, *, overwrite: bool) -> Path:
    folder = claim_folder(output, overwrite=overwrite, marker=_REQUEST_FILE)
    for name in _SYSTEMS:
        claim_checkpoint(folder / name, overwrite=overwrite)
    return folder


def record_request(request: Request, folder: Path) -> None:
    write_json(folder / _REQUEST_FILE, asdict(request))


def carry_out(
    request: Request, table: StrPath, folder: Path, notes: Sequence[str] = ()
) -> Scorecard:
    preset, seed, overrides = request.preset, request.seed, request.settings

    # All that can be refused comes first: no mistake costs training time or an earlier run.
    task = choose_task(table, request.model, request.task, request.section, overrides)
    corpus = read_corpus(table, task.section, task.reads, scored_split=request.score_split)
    targets = corpus.as_targets(preset, overrides)
    checkpoint, schedules = new_checkpoint([targets], task, preset, seed)
    steps = plan_steps(checkpoint, corpus, request.method, preset, seed, overrides)

    systems = {}

    def publish(name: str, checkpoint: Checkpoint) -> None:
        checkpoint.stages[-1]["notes"] = list(notes)
        checkpoint.save(folder / name)
        systems[name] = reports_by_id(checkpoint, corpus.scored, seed)
        write_table(folder / "predictions" / f"{name}.csv", systems[name].records())

    train_stages(checkpoint, [targets], schedules, seed)
    record_request(request, folder)
    _remove_earlier_results(folder)
    publish("base", checkpoint)
    pairs = [pair for step in steps for pair in step.run(checkpoint, corpus, seed)]
    write_pairs(folder / "pairs.jsonl", pairs)
    publish("aligned", checkpoint)
    return write_scorecard(folder, request, corpus, systems, checkpoint.stages, notes)


def _remove_earlier_results(folder: Path) -> None:
    """An interrupted run must not leave its base model beside an older run's scorecard."""
    for path in (folder / name for name in _RESULTS):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
