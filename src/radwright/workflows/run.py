"""`radwright run`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from radwright.core.device import join_processes
from radwright.core.files import StrPath, claim_folder, remove_drafts, remove_whole, write_json
from radwright.core.journal import Journal
from radwright.core.processes import from_first
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint, claim_checkpoint
from radwright.preferences.pair import write_pairs
from radwright.scorecard import Scorecard
from radwright.studies.table import parse_studies
from radwright.studies.table_files import write_table
from radwright.workflows.corpus import checked_corpus
from radwright.workflows.generated import Generated, reports_by_id
from radwright.workflows.job import start_job
from radwright.workflows.methods import plan_steps
from radwright.workflows.output import Output
from radwright.workflows.pairs import write_pairs_page
from radwright.workflows.run_request import Request, scored_split
from radwright.workflows.run_scorecard import score_run
from radwright.workflows.task import choose_task
from radwright.workflows.train import new_checkpoint, train_stages

_REQUEST_FILE = "run.json"
_SYSTEMS = ("base", "aligned")
_RESULTS = (
    *_SYSTEMS,
    *(f"predictions/{name}.csv" for name in _SYSTEMS),
    "pairs.jsonl",
    "pairs.html",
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
    `output` gets `base/`, `aligned/`, `predictions/`, `pairs.{jsonl,html}` and
    `scorecard.{json,html}`. The same call continues an interrupted one.
    """
    request = Request(
        model, method, section, preset, seed, scored_split(score_split), settings or {}, task
    )
    join_processes(request.settings)
    return carry_out(request, table, run_output(output, overwrite=overwrite))


def run_output(output: StrPath, *, overwrite: bool) -> Output:
    return Output(output, claim_run, overwrite=overwrite, holds_progress=True)


def claim_run(output: StrPath, *, overwrite: bool) -> None:
    folder = claim_folder(output, overwrite=overwrite, marker=_REQUEST_FILE)
    for name in _SYSTEMS:
        claim_checkpoint(folder / name, overwrite=overwrite)


def record_request(request: Request, folder: Path) -> None:
    write_json(folder / _REQUEST_FILE, asdict(request))


def carry_out(
    request: Request, table: StrPath, output: Output, notes: Sequence[str] = ()
) -> Scorecard:
    preset, seed, overrides, folder = request.preset, request.seed, request.settings, output.path

    # All that can be refused comes first: no mistake costs training time or an earlier run.
    parsed = parse_studies(table)
    task = choose_task(parsed.studies, request.model, request.task, request.section, overrides)
    corpus = checked_corpus(parsed, task.section, task.reads, scored_split=request.score_split)
    targets = corpus.as_targets(preset, overrides)
    checkpoint, schedules = new_checkpoint([targets], task, preset, seed)
    method = request.method
    steps = plan_steps(checkpoint, corpus, method, preset, seed, overrides, targets=targets)

    def publish(name: str) -> Generated:
        checkpoint.stages[-1]["notes"] = list(notes)
        _save_unless_there(checkpoint, folder / name, job.journal)
        written = reports_by_id(checkpoint, corpus.scored, seed, job.journal)
        from_first(lambda: write_table(folder / "predictions" / f"{name}.csv", written.records()))
        return written

    choices = "run", method, preset, request.score_split
    with start_job(output, checkpoint, [corpus], seed, overrides, *choices) as job:
        train_stages(checkpoint, [targets], schedules, job)
        output.begin(clear=lambda: _remove_earlier_results(folder))
        from_first(lambda: remove_drafts(folder))
        from_first(lambda: remove_drafts(folder / "predictions"))
        from_first(lambda: record_request(request, folder))
        systems = {"base": publish("base")}
        pairs = [pair for step in steps for pair in step.run(checkpoint, corpus, job)]
        from_first(lambda: write_pairs(folder / "pairs.jsonl", pairs))
        from_first(lambda: write_pairs_page(folder / "pairs.html", pairs, corpus, notes))
        systems["aligned"] = publish("aligned")
        return from_first(
            lambda: score_run(folder, request, corpus, systems, checkpoint.stages, notes)
        )


def _save_unless_there(checkpoint: Checkpoint, folder: Path, journal: Journal) -> None:
    """An earlier try may have saved it. Were it replaced, a kill could leave none."""
    saved, name = journal.entry(lambda: folder.name), checkpoint.digest()
    if not from_first(lambda: folder.exists() and saved.record() == name):
        from_first(lambda: checkpoint.save(folder))
        saved.write(name)


def _remove_earlier_results(folder: Path) -> None:
    """An interrupted run must not leave its base model beside an older run's scorecard."""
    for name in _RESULTS:
        remove_whole(folder / name)
