"""Giving a checkpoint a clinical decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from radwright.core.progress import note
from radwright.labels import load_labeler
from radwright.models.checkpoint import Checkpoint
from radwright.models.clinical.decoder import ClinicalDecoder
from radwright.models.clinical.fitting import ClinicalSettings, TooLittleData, fit_decoder
from radwright.models.writing import write_reports
from radwright.preferences.pair import Pair
from radwright.training.validation import SCORE, Validation
from radwright.workflows.corpus import Corpus

CLINICAL = "clinical"

_MOST_STUDIES = 100_000  # the head holds 1 GB of their evidence


@dataclass(frozen=True)
class ClinicalStep:
    settings: ClinicalSettings
    targets: Corpus
    alone: bool
    """If it follows another step, too little data must not cost that step's work."""
    judged: bool
    """Whether the val reports decide if it revises. Otherwise the user has said."""

    def run(self, policy: Checkpoint, corpus: Corpus, seed: int) -> Sequence[Pair]:
        model, train, val = policy.model, self.targets.train, self.targets.val
        train = train[:: 1 + len(train) // _MOST_STUDIES]
        model.freeze_for_alignment()
        model.cache_features([*train, *val] if self.settings.source == "head" else val)
        torch.manual_seed(seed)
        try:
            decoder = fit_decoder(policy, train, val, corpus.labels, self.settings)
        except TooLittleData as error:
            if self.alone:
                raise
            if policy.clinical and not policy.clinical.head:  # it was calibrated on other weights
                policy.clinical = None
            note(f"There is no new clinical decoder. {error}")
            return []
        policy.clinical = decoder
        point = decoder.operating_point(policy.decoding)
        note(
            f"Clinical decoding states findings from a probability of {point.threshold:g}: "
            f"precision {point.precision:.2f} and recall {point.recall:.2f} on the studies that "
            "chose it, which flatters it if they are few."
        )
        policy.stages.append(
            {
                "method": CLINICAL,
                "samples": len(train),
                "seed": seed,
                "settings": self.settings.model_dump(),
                "kept": self._judge(policy, decoder) if val else {},
            }
        )
        return []

    def _judge(self, policy: Checkpoint, decoder: ClinicalDecoder) -> dict[str, float]:
        """It is switched off where the model writes better val reports without it."""
        model, decoding, val = policy.model, policy.decoding, self.targets.val
        labeler = load_labeler(labels=self.targets.labels)
        validation = Validation(model, val, self.targets.section, labeler, decoding)
        drafts = write_reports(model, val, decoding)
        revised, _ = decoder.apply(
            model, val, drafts, decoding.model_copy(update={"clinical": True})
        )
        plain, clinical = validation.scores(drafts), validation.scores(revised)
        note(f"Its val score is {clinical[SCORE]:.3f}, against {plain[SCORE]:.3f} without it.")
        helps = clinical[SCORE] >= plain[SCORE] if self.judged else decoding.clinical
        if self.judged and not helps:
            note(
                "So it only gives probabilities. --set decoding.clinical=true revises reports too."
            )
        policy.decoding = decoding.model_copy(update={"clinical": helps})
        return clinical if helps else plain
