"""`radwright train`"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from radwright.core.device import choose_device, join_processes
from radwright.core.files import StrPath, as_paths
from radwright.core.progress import note
from radwright.core.settings import Overrides, check_choices
from radwright.models.checkpoint import Checkpoint, claim_checkpoint, read_manifest
from radwright.models.interface import FAMILIES, Lessons, ReportModel
from radwright.studies.identifiers import count_identifiers
from radwright.studies.table import parse_studies
from radwright.training.loop import fit
from radwright.training.objectives import Supervised
from radwright.training.settings import TrainSettings, stage_overrides, train_settings
from radwright.workflows.corpus import Corpus, checked_stages
from radwright.workflows.job import Job, start_job
from radwright.workflows.output import Output
from radwright.workflows.stage import run_stage
from radwright.workflows.task import Task, choose_task

TRAIN_SECTIONS = ("model", "targets", "train", "decoding", "device", "track")


def train(
    tables: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    model: StrPath | None = None,
    task: str | None = None,
    section: str | None = None,
    preset: str = "default",
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a model with cross-entropy, and save the epoch that is best on validation.

    `model` is a family, or a pretrained model's hub name or folder. Without it, `task` or else the
    table decides. Several tables are stages, in order. `settings` takes the dotted names under
    `model`, `targets`, `train`, `decoding`, `device` and `track`; `stage2.epochs` is one stage's
    `epochs`. The same call continues an interrupted one.
    """
    overrides, paths = settings or {}, as_paths(tables)
    stages = [f"stage{number + 1}" for number in range(len(paths))]
    check_choices(preset, overrides, *TRAIN_SECTIONS, *stages)
    join_processes(overrides)
    folder = Output(output, claim_checkpoint, overwrite=overwrite)
    parsed = list(map(parse_studies, paths))
    chosen = choose_task(parsed[-1].studies, model, task, section, overrides)
    corpora = checked_stages(parsed, chosen.section, chosen.reads)
    corpora = [corpus.as_targets(preset, overrides) for corpus in corpora]
    checkpoint, schedules = new_checkpoint(corpora, chosen, preset, seed)
    with start_job(folder, checkpoint, corpora, seed, overrides, "train", preset) as job:
        train_stages(checkpoint, corpora, schedules, job)
        folder.write(checkpoint.save)
    return folder.path


def new_checkpoint(
    corpora: Sequence[Corpus], task: Task, preset: str, seed: int
) -> tuple[Checkpoint, list[TrainSettings]]:
    """An untrained model that suits the corpora, and the settings of each stage."""
    family, overrides, device = FAMILIES[task.family], task.settings, choose_device(task.settings)
    texts = [study.text(task.section) for corpus in corpora for study in corpus.train]
    plan = family.plan(preset, len(texts), device, overrides)
    decoding = plan.decoding.overridden(overrides)
    schedules = [
        train_settings(plan.training, len(corpus.train), stage_overrides(overrides, number))
        for number, corpus in enumerate(corpora, 1)
    ]
    torch.manual_seed(seed)
    model = family.create(plan.model, texts).place_on(device)
    for schedule in reversed(schedules):  # so that a later stage's mistake costs no training
        model.begin_stage(schedule.freeze_last)
    earlier = read_manifest(overrides.get("model.language_model"))
    stages = earlier.stages if earlier else []
    return Checkpoint(model, task.family, task.section, decoding, stages), schedules


def train_stages(
    checkpoint: Checkpoint, corpora: Sequence[Corpus], schedules: Sequence[TrainSettings], job: Job
) -> None:
    model = checkpoint.model
    identifiers = [_count_identifiers(corpus) for corpus in corpora]
    model.cache_features([study for corpus in corpora for study in corpus.train + corpus.val])
    studies = [study for corpus in corpora for study in corpus.train]
    model.prepare(studies)

    def teach(other: ReportModel[Any]) -> None:
        for corpus, schedule in zip(corpora, schedules, strict=True):
            objective = Supervised(other, corpus.train, corpus.section, corpus.val)
            fit(other, objective, schedule, None, job.seed, journal=job.journal)

    model.build_aids(Lessons(studies, [s.text(checkpoint.section) for s in studies], teach))
    for corpus, schedule, counts in zip(corpora, schedules, identifiers, strict=True):
        model.begin_stage(schedule.freeze_last)
        objective = Supervised(model, corpus.train, corpus.section, corpus.val)
        run_stage(checkpoint, corpus, "supervised", objective, schedule, job)
        checkpoint.stages[-1]["identifiers"] = counts


def _count_identifiers(corpus: Corpus) -> dict[str, int]:
    learnt = "both" if corpus.reads == "text" else corpus.section
    counts = count_identifiers(study.text(learnt) for study in corpus.train)
    holders = (s.place for s in corpus.train if count_identifiers([s.text(learnt)])["any"])
    if counts["any"]:
        kinds = ", ".join(f"{n:,} a {kind}" for kind, n in counts.items() if n and kind != "any")
        note(
            f"Warning: {counts['any']:,} training reports of {corpus.table.path} seem to hold an "
            f"identifier ({kinds}), first in {'; '.join(islice(holders, 5))}. "
            "The weights may repeat them."
        )
    return counts
