"""Giving a checkpoint a clinical decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch

from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.labels import load_labeler
from radwright.models.checkpoint import Checkpoint
from radwright.models.clinical.decoder import ClinicalDecoder
from radwright.models.clinical.fitting import (
    Cases,
    ClinicalSettings,
    clinical_settings,
    fit_decoder,
    gather_cases,
)
from radwright.models.writing import write_reports
from radwright.preferences.pair import Pair
from radwright.training.validation import SCORE, Validation
from radwright.workflows.corpus import Corpus
from radwright.workflows.job import Job

CLINICAL = "clinical"


@dataclass(frozen=True)
class ClinicalStep:
    settings: ClinicalSettings
    cases: Cases
    judged: bool
    """Whether the val reports decide if it revises. Otherwise the user has said."""

    @classmethod
    def plan(cls, policy: Checkpoint, targets: Corpus, overrides: Overrides) -> Self:
        settings = clinical_settings(policy, overrides)
        cases = gather_cases(policy, targets.train, targets.val, targets.labels, settings)
        return cls(settings, cases, judged="decoding.clinical" not in overrides)

    def run(self, policy: Checkpoint, corpus: Corpus, job: Job) -> Sequence[Pair]:
        policy.model.freeze_for_alignment()
        torch.manual_seed(job.seed)
        policy.clinical = decoder = fit_decoder(policy, self.cases, self.settings)
        point = decoder.operating_point(policy.decoding)
        note(
            f"Clinical decoding states findings from a probability of {point.threshold:g}: "
            f"precision {point.precision:.2f} and recall {point.recall:.2f} on the studies that "
            "chose it, which flatters it if they are few."
        )
        policy.stages.append(
            {
                "method": CLINICAL,
                "samples": len(self.cases.train),
                "seed": job.seed,
                "settings": self.settings.model_dump(),
                "kept": self._judge(policy, decoder) if self.cases.val else {},
            }
        )
        return []

    def _judge(self, policy: Checkpoint, decoder: ClinicalDecoder) -> dict[str, float]:
        """It is switched off where the model writes better val reports without it."""
        model, decoding, val = policy.model, policy.decoding, self.cases.val
        labeler = load_labeler(labels=self.cases.labels)
        validation = Validation(model, val, policy.section, labeler, decoding)
        drafts = write_reports(model, val, decoding)
        revising = decoding.model_copy(update={"clinical": True})
        revised, _ = decoder.apply(model, val, drafts, revising)
        plain, clinical = validation.scores(drafts), validation.scores(revised)
        note(f"Its val score is {clinical[SCORE]:.3f}, against {plain[SCORE]:.3f} without it.")
        helps = clinical[SCORE] >= plain[SCORE] if self.judged else decoding.clinical
        if self.judged and not helps:
            note("So it only gives probabilities, unless you --set decoding.clinical=true.")
        policy.decoding = decoding.model_copy(update={"clinical": helps})
        return clinical if helps else plain
