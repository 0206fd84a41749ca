"""One round of training, supervised or not, and its record in the checkpoint."""

from functools import partial

from radwright.core import processes
from radwright.core.progress import note
from radwright.labels import load_labeler
from radwright.models.checkpoint import Checkpoint
from radwright.preferences.corrections import holds_corrections
from radwright.training.loop import fit
from radwright.training.objectives import Objective
from radwright.training.settings import ON_POLICY, AlignSettings, LoopSettings
from radwright.training.validation import Validation
from radwright.workflows.corpus import Corpus
from radwright.workflows.job import Job

UNCHANGED = (
    "Alignment lowered the val score at every check, so the weights are left as they were. "
    "Try a higher pairs.normal_share or a lower align.learning_rate."
)


def run_stage(
    checkpoint: Checkpoint,
    corpus: Corpus,
    method: str,
    objective: Objective,
    settings: LoopSettings,
    job: Job,
) -> None:
    model, validation = checkpoint.model, None
    if corpus.val:
        labeler = load_labeler(labels=corpus.labels)
        validation = Validation(
            model,
            corpus.val,
            corpus.section,
            labeler,
            checkpoint.decoding,
            holds_length=method == ON_POLICY,
        )
    elif not holds_corrections(corpus.table.path):
        note(f"{corpus.table.path} has no val rows, so the last epoch will be kept.")
    copies = f", in {processes.count()} processes" if processes.count() > 1 else ""
    note(
        f"Training ({method}) on {len(objective.lengths):,} samples at a learning rate of "
        f"{settings.learning_rate:.2g}, on {model.device.place} in {model.device.precision}"
        f"{copies}."
    )
    outcome = fit(
        model,
        objective,
        settings,
        validation,
        job.seed,
        refining=isinstance(settings, AlignSettings),
        journal=job.journal,
        log=partial(job.tracker.log, f"{len(checkpoint.stages) + 1}-{method}"),
    )
    job.tracker.earlier_steps += outcome.steps
    if outcome.kept["epoch"] == 0:
        note("This round did not help on val, and is undone." if method == ON_POLICY else UNCHANGED)
    checkpoint.stages.append(
        {
            "method": method,
            "samples": len(objective.lengths),
            "seed": job.seed,
            "precision": model.device.precision,
            "settings": settings.model_dump(),
            "kept": outcome.kept,
            "history": outcome.history,
        }
    )
