"""`radwright align`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides, check_choices
from radwright.core.sources import Sources
from radwright.models.checkpoint import Checkpoint, claim_checkpoint
from radwright.models.summary.summariser import Summariser
from radwright.preferences.curation import PairSettings, pair_settings
from radwright.preferences.pair import Pair, read_pairs
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings, align_settings
from radwright.workflows.corpus import Corpus, read_corpus
from radwright.workflows.pairs import build_pairs
from radwright.workflows.stage import run_stage
from radwright.workflows.targets import drops_hindsight, pairs_without_hindsight

ALIGN_SECTIONS = ("pairs", "targets", "align", "decoding", "weights", "device")


def align(
    checkpoint: StrPath,
    table: StrPath,
    output: StrPath,
    *,
    method: str = "rrg-dpo",
    pairs: StrPath | None = None,
    preset: str = "default",
    seed: int = 0,
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Path:
    """Align a checkpoint's text decoder on preference pairs, and save its best on validation.

    Without a `pairs` file they are built from the table. `settings` takes the dotted names under
    `pairs`, `targets`, `align`, `decoding`, `weights` and `device`.
    """
    overrides = settings or {}
    check_choices(preset, overrides, *ALIGN_SECTIONS)
    Sources().overridden(overrides)
    if pairs and any(name.startswith("pairs.") for name in overrides):
        raise UserError(f"{pairs} is already built. Drop it, or the pairs settings.")
    folder = claim_checkpoint(output, overwrite=overwrite)
    policy = Checkpoint.load(checkpoint, choose_device(overrides))
    policy.decoding = policy.decoding.overridden(overrides)
    corpus = read_corpus(table, policy.section, policy.model.reads)
    Alignment.plan(policy, corpus, method, preset, seed, overrides, pairs).run(policy, corpus, seed)
    policy.save(folder)
    return folder


@dataclass(frozen=True)
class Alignment:
    """A round of alignment, with all that could be refused already settled."""

    method: str
    pairs: Sequence[Pair]
    curation: PairSettings | None
    """None where the pairs came from a file."""
    taught: Sequence[Pair]
    """The pairs as the model should write them."""
    schedule: AlignSettings

    @classmethod
    def plan(
        cls,
        policy: Checkpoint,
        corpus: Corpus,
        method: str,
        preset: str,
        seed: int,
        overrides: Overrides,
        pairs_file: StrPath | None = None,
    ) -> Self:
        curation, model = None, policy.model
        if pairs_file:
            pairs = read_pairs(pairs_file, corpus.train, corpus.table.studies)
        else:
            curation = pair_settings(preset, corpus.reads, overrides)
            pairs = build_pairs(corpus, curation, seed, overrides)
        drops = drops_hindsight(model.reads, preset, overrides)
        taught = pairs_without_hindsight(pairs) if drops else pairs
        if preset == "paper" and model.reads == "ct":
            overrides = {"align.batch_size": 1, **overrides}
        schedule = align_settings(
            method, preset, len(taught), model.width, overrides, model.alignment_plan
        )
        return cls(method, pairs, curation, taught, schedule)

    def run(self, policy: Checkpoint, corpus: Corpus, seed: int) -> None:
        paired = {pair.id for pair in self.taught}
        studies = {study.id: study for study in corpus.train if study.id in paired}
        torch.manual_seed(seed)
        policy.model.freeze_for_alignment()
        policy.model.cache_features([*studies.values(), *corpus.val])
        objective = Preference(policy.model, self.taught, studies, self.schedule)
        if isinstance(model := policy.model, Summariser):
            model.note_cuts(list(studies.values()))
            if cut := sum(length >= model.settings.max_tokens for length in objective.lengths):
                note(f"{cut:,} pairs have a text that is cut at model.max_tokens.")
        run_stage(policy, corpus, self.method, objective, self.schedule, seed)
        if self.curation:
            policy.stages[-1]["pairs"] = self.curation.model_dump()
