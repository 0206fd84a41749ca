"""Fitting a clinical decoder to the training and validation reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from radwright.core.errors import UserError
from radwright.core.sequences import numbered, thinned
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
from radwright.models.ridge import fit_ridge, gather_inputs
from radwright.models.writing import sample_reports
from radwright.studies.study import Study

_FEWEST_CASES = 5
_MOST_STUDIES = 100_000  # the head holds 1 GB of their evidence
_STUDIES_FOR_STATISTICS = 2048
_NEEDS = "Clinical decoding needs"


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


@dataclass(frozen=True)
class Cases:
    """What a decoder is fitted to."""

    train: Sequence[Study]
    val: Sequence[Study]
    labels: str | None
    findings: list[str]
    truth: NDArray[np.bool_]
    """[the training and then the val studies, findings]"""
    calibrating: slice
    """The rows whose scores come from a source that has not learnt them."""


def gather_cases(
    policy: Checkpoint,
    train: Sequence[Study],
    val: Sequence[Study],
    labels: str | None,
    settings: ClinicalSettings,
) -> Cases:
    labeler, train = load_labeler(labels=labels), thinned(train, _MOST_STUDIES)
    stated = stated_findings([study.text(policy.section) for study in (*train, *val)], labeler)
    counts = Counter(name for names in stated[: len(train)] for name in names)
    findings = [name for name in labeler.findings if counts[name] >= _FEWEST_CASES]
    if not findings:
        raise TooLittleData(f"{_NEEDS} a finding that {_FEWEST_CASES} training reports state.")
    truth = np.array([[name in names for name in findings] for names in stated])
    out_of_fold = settings.source == "head" and policy.model.evidence_kind == "fixed"
    calibrating = slice(0 if out_of_fold else len(train), None)
    if truth[calibrating].sum() < _FEWEST_CASES:
        raise TooLittleData(f"{_NEEDS} val reports that state {_FEWEST_CASES} findings in all.")
    return Cases(train, val, labels, findings, truth, calibrating)


def fit_decoder(policy: Checkpoint, cases: Cases, settings: ClinicalSettings) -> ClinicalDecoder:
    model, head = policy.model, None
    if settings.source == "head":
        model.cache_features([*cases.train, *cases.val])
        head, scores = _fit_head(policy, cases)
        scores = scores[cases.calibrating]
    else:
        model.cache_features(cases.val)
        samples = sample_reports(model, cases.val, settings.samples, policy.decoding.sampling(1))
        scores = sampled_shares(samples, cases.findings, load_labeler(labels=cases.labels))
    record = Record(
        labels=cases.labels,
        findings=cases.findings,
        samples=0 if head else settings.samples,
        calibration=calibrate(scores, cases.truth[cases.calibrating]),
    )
    return ClinicalDecoder(record, head)


def _fit_head(policy: Checkpoint, cases: Cases) -> tuple[Head, Floats]:
    """With the out-of-fold scores of the training studies, and then those of the val studies."""
    train, val = cases.train, cases.val
    gather = partial(gather_evidence, policy.model, batch_size=policy.decoding.batch_size)
    reduce = Reduction(partial(gather, thinned(train, _STUDIES_FOR_STATISTICS)))
    inputs = gather_inputs(map(reduce, gather(train)), len(train))
    patients = torch.tensor(numbered(study.patient for study in train))
    targets = torch.from_numpy(cases.truth[: len(train)]).float()
    ridge, bias = fit_ridge(inputs, targets, patients), targets.mean(0)
    head, scores = reduce.head(ridge.weights, bias), ridge.scores + bias
    return head, torch.cat([scores, *map(head, gather(val))]).double().numpy()
