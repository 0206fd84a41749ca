"""`radwright align`"""

from pathlib import Path

from radwright.core.device import join_processes
from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.core.sources import check_with_sources
from radwright.models.checkpoint import claim_checkpoint
from radwright.preferences.corrections import holds_corrections
from radwright.workflows.align_corrections import Corrections, empty_corpus
from radwright.workflows.corpus import read_corpus
from radwright.workflows.job import start_job
from radwright.workflows.methods import Step, plan_steps
from radwright.workflows.output import Output
from radwright.workflows.task import open_checkpoint

ALIGN_SECTIONS = (
    "pairs",
    "on_policy",
    "clinical",
    "targets",
    "align",
    "decoding",
    "weights",
    "device",
)


def align(
    checkpoint: StrPath,
    table: StrPath,
    output: StrPath,
    *,
    method: str | None = None,
    pairs: StrPath | None = None,
    preset: str = "default",
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Path:
    """Align a checkpoint so that it misses and invents fewer findings.

    `checkpoint` may also be a vision-language model's hub name or folder, with `model` settings.
    `method` is `on-policy`, `rrg-dpo`, `dpop` or `dpo`, with or without `+clinical`, or `clinical`
    alone. A `pairs` file, `pairs` settings or the paper's preset make `rrg-dpo` the default.
    `pairs` may be the folder of corrections that `serve` saves, and so may `table`.
    `settings` takes the dotted names under `pairs`, `on_policy`, `clinical`, `targets`, `align`,
    `decoding`, `weights`, `device` and `track`. The same call continues an interrupted one.
    """
    overrides = settings or {}
    check_with_sources(preset, overrides, "model", "track", *ALIGN_SECTIONS)
    if holds_corrections(table):
        if pairs and not holds_corrections(pairs):
            raise UserError(f"{pairs} is about the studies of a table. Give that table.")
        pairs = pairs or table
    if pairs and any(name.startswith("pairs.") for name in overrides):
        raise UserError(f"{pairs} is already built. Drop it, or the pairs settings.")
    join_processes(overrides)
    folder = Output(output, claim_checkpoint, overwrite=overwrite)
    policy = open_checkpoint(checkpoint, overrides)
    if holds_corrections(table):
        corpus = empty_corpus(table, policy)
    else:
        corpus = read_corpus(table, policy.section, policy.model.reads)
    steps: list[Step]
    if pairs and holds_corrections(pairs):
        steps = [Corrections.plan(policy, corpus, pairs, method, preset, overrides)]
    else:
        steps = plan_steps(policy, corpus, method, preset, seed, overrides, pairs)
    choices = "align", method, preset, "given pairs" if pairs else None
    with start_job(folder, policy, [corpus], seed, overrides, *choices) as job:
        for step in steps:
            step.run(policy, corpus, job)
        folder.write(policy.save)
    return folder.path
