"""Preference training: on pairs that are fixed beforehand, or on the model's own samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.labels import load_labeler
from radwright.models.checkpoint import Checkpoint
from radwright.models.interface import ReportModel
from radwright.models.writing import part_size, sample_reports
from radwright.preferences.curation import PairSettings, pair_settings
from radwright.preferences.on_policy import OnPolicySettings, draw_studies, pair_samples
from radwright.preferences.pair import Pair, read_pairs
from radwright.studies.study import Study
from radwright.training.objectives import Preference
from radwright.training.settings import ON_POLICY, AlignSettings, align_settings
from radwright.workflows.corpus import Corpus
from radwright.workflows.job import Job
from radwright.workflows.pairs import build_pairs
from radwright.workflows.stage import run_stage
from radwright.workflows.targets import drops_hindsight, pairs_without_hindsight


@dataclass(frozen=True)
class FixedPairs:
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
        model: ReportModel[Any],
        corpus: Corpus,
        method: str,
        preset: str,
        seed: int,
        overrides: Overrides,
        pairs_file: StrPath | None,
    ) -> Self:
        curation = None
        if pairs_file:
            pairs = read_pairs(pairs_file, corpus.train, corpus.table.studies)
        else:
            curation = pair_settings(preset, corpus.reads, overrides)
            pairs = build_pairs(corpus, curation, seed, overrides)
        drops = drops_hindsight(model.reads, preset, overrides)
        taught = pairs_without_hindsight(pairs) if drops else pairs
        schedule = pair_schedule(model, method, preset, len(taught), overrides)
        return cls(method, pairs, curation, taught, schedule)

    def run(self, policy: Checkpoint, corpus: Corpus, job: Job) -> Sequence[Pair]:
        learn_pairs(policy, corpus, self.method, self.taught, self.schedule, job)
        if self.curation:
            policy.stages[-1]["pairs"] = self.curation.model_dump()
        return self.pairs


@dataclass(frozen=True)
class OnPolicy:
    settings: OnPolicySettings
    targets: Sequence[Study]
    """The training studies, with their reports as the model should write them."""
    preset: str
    overrides: Overrides

    @classmethod
    def plan(
        cls, model: ReportModel[Any], targets: Corpus, preset: str, overrides: Overrides
    ) -> Self:
        pair_schedule(model, ON_POLICY, preset, 1, overrides)  # refuses a bad setting now
        return cls(OnPolicySettings().overridden(overrides), targets.train, preset, overrides)

    def run(self, policy: Checkpoint, corpus: Corpus, job: Job) -> Sequence[Pair]:
        model, settings, section = policy.model, self.settings, corpus.section
        labeler, rng = load_labeler(labels=corpus.labels), np.random.default_rng(job.seed)
        model.freeze_for_alignment()
        taught: list[Pair] = []
        for number in range(1, settings.rounds + 1):
            round_job = replace(job, seed=int(rng.integers(2**32)))
            studies = draw_studies(self.targets, section, labeler, settings, rng)
            samples = self._sample(policy, studies, round_job)
            pairs = pair_samples(
                studies, samples, section, labeler, settings, summaries=model.reads == "text"
            )
            note(
                f"Round {number} of {settings.rounds}: {len(pairs):,} of {len(studies):,} studies "
                "have a sample that misses or invents a finding."
            )
            if not pairs:
                note("There is nothing to correct, so the weights stay as they are.")
                break
            schedule = pair_schedule(model, ON_POLICY, self.preset, len(pairs), self.overrides)
            learn_pairs(policy, corpus, ON_POLICY, pairs, schedule, round_job)
            policy.stages[-1]["on_policy"] = settings.model_dump()
            taught += pairs
        return taught

    def _sample(self, policy: Checkpoint, studies: Sequence[Study], job: Job) -> list[list[str]]:
        sampling = policy.decoding.sampling(self.settings.temperature)
        policy.model.cache_features(studies)
        torch.manual_seed(job.seed)
        return job.journal.in_parts(
            studies,
            lambda part: sample_reports(policy.model, part, self.settings.samples, sampling),
            lambda: ["samples", policy.digest(), policy.inputs_digest(studies), job.seed],
            size=part_size(sampling),
            task="Sampling reports",
        )


def pair_schedule(
    model: ReportModel[Any], method: str, preset: str, pair_count: int, overrides: Overrides
) -> AlignSettings:
    if preset == "paper" and model.reads == "ct":
        overrides = {"align.batch_size": 1, **overrides}
    return align_settings(method, preset, pair_count, model.width, overrides, model.alignment_plan)


def learn_pairs(
    policy: Checkpoint,
    corpus: Corpus,
    method: str,
    pairs: Sequence[Pair],
    schedule: AlignSettings,
    job: Job,
) -> Preference:
    paired, model = {pair.id for pair in pairs}, policy.model
    studies = {study.id: study for study in corpus.train if study.id in paired}
    torch.manual_seed(job.seed)
    model.freeze_for_alignment()
    model.cache_features([*studies.values(), *corpus.val])
    model.note_cuts(list(studies.values()))
    model.expect([pair.chosen for pair in pairs])
    objective = Preference(model, pairs, studies, schedule)
    limit = getattr(model.settings, "max_tokens", None)
    if limit and (cut := sum(length >= limit for length in objective.lengths)):
        note(f"{cut:,} pairs have a text that is cut at model.max_tokens.")
    run_stage(policy, corpus, method, objective, schedule, job)
    return objective
