"""Fitting a clinical decoder to the training and validation reports."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from radwright.core.errors import UserError
from radwright.core.settings import Overrides, Settings
from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.metrics.metric import Floats
from radwright.models.checkpoint import Checkpoint
from radwright.models.clinical.calibration import calibrate
from radwright.models.clinical.decoder import (
    ClinicalDecoder,
    Record,
    gather_evidence,
    sampled_shares,
)
from radwright.models.clinical.head import Head, Reduction
from radwright.models.ridge import fit_ridge
from radwright.models.writing import sample_reports
from radwright.studies.study import Study

_FEWEST_CASES = 5
_STUDIES_FOR_STATISTICS = 2048


class TooLittleData(UserError):
    pass


class ClinicalSettings(Settings):
    section = "clinical"

    source: Literal["head", "samples"] = "head"
    """Of the probabilities: a diagnosis head on the model's evidence, or its sampled reports."""
    samples: int = Field(16, ge=2, le=256)


def clinical_settings(policy: Checkpoint, overrides: Overrides) -> ClinicalSettings:
    model = policy.model
    settings = ClinicalSettings(source="head" if model.evidence_kind else "samples")
    if policy.clinical and (samples := policy.clinical.record.samples):
        settings = ClinicalSettings(source="samples", samples=samples)
    settings = settings.overridden(overrides)
    if settings.source == "head" and not model.evidence_kind:
        raise UserError("This model offers no features for a head. Set clinical.source=samples.")
    return settings


def fit_decoder(
    policy: Checkpoint,
    train: Sequence[Study],
    val: Sequence[Study],
    labels: str | None,
    settings: ClinicalSettings,
) -> ClinicalDecoder:
    """Probabilities are calibrated only on scores of studies that their source has not learnt."""
    model, section = policy.model, policy.section
    labeler = load_labeler(labels=labels)
    stated = stated_findings([study.text(section) for study in (*train, *val)], labeler)
    cases = Counter(name for names in stated[: len(train)] for name in names)
    findings = [name for name in labeler.findings if cases[name] >= _FEWEST_CASES]
    if not findings:
        raise TooLittleData(f"No finding is in {_FEWEST_CASES} training reports. Add reports.")
    truth = np.array([[name in names for name in findings] for names in stated])

    head = None
    uses_training = settings.source == "head" and model.evidence_kind == "fixed"
    held_out = slice(0 if uses_training else len(train), None)
    if truth[held_out].sum() < _FEWEST_CASES:
        raise TooLittleData(f"The val reports state under {_FEWEST_CASES} findings. Add val rows.")
    if settings.source == "head":
        head, scores = _fit_head(policy, train, val, truth[: len(train)])
        scores = scores[held_out]
    else:
        samples = sample_reports(model, val, settings.samples, policy.decoding.sampling(1))
        scores = sampled_shares(samples, findings, labeler)

    record = Record(
        labels=labels,
        findings=findings,
        samples=0 if head else settings.samples,
        calibration=calibrate(scores, truth[held_out]),
    )
    return ClinicalDecoder(record, head)


def _fit_head(
    policy: Checkpoint, train: Sequence[Study], val: Sequence[Study], truth: NDArray[np.bool_]
) -> tuple[Head, Floats]:
    """With the out-of-fold scores of the training studies, and then those of the val studies."""
    gather = partial(gather_evidence, policy.model, batch_size=policy.decoding.batch_size)
    sample = train[:: 1 + len(train) // _STUDIES_FOR_STATISTICS]
    reduce = Reduction(torch.cat(list(gather(sample))))
    inputs = torch.cat(list(map(reduce, gather(train))))
    numbers: dict[str, int] = {}
    patients = [numbers.setdefault(study.patient, len(numbers)) for study in train]
    targets = torch.from_numpy(truth).float()
    ridge, bias = fit_ridge(inputs, targets, torch.tensor(patients)), targets.mean(0)
    head, scores = reduce.head(ridge.weights, bias), ridge.scores + bias
    return head, torch.cat([scores, *map(head, gather(val))]).double().numpy()
