from types import SimpleNamespace

import numpy as np
import pytest
import torch

from radwright.models.clinical.calibration import Calibration, OperatingPoint
from radwright.models.clinical.decoder import ClinicalDecoder, Record
from radwright.models.clinical.head import Head, Reduction
from radwright.models.decoding import Decoding
from radwright.studies.study import Study

FINDINGS = ["Cardiomegaly", "Pleural Effusion"]


def written(reads, likely, draft, findings=""):
    point = OperatingPoint(threshold=0.5, precision=1, recall=1)
    calibration = Calibration(slopes=[1, 1], offsets=[0, 0], curve=[point])
    record = Record(labels=None, findings=FINDINGS, samples=0, calibration=calibration)
    bias = torch.tensor([3.0 if name in likely else -3.0 for name in FINDINGS])
    decoder = ClinicalDecoder(record, Head(torch.zeros(1, 1, 2), bias))
    model = SimpleNamespace(
        reads=reads,
        eval=lambda: None,
        device=SimpleNamespace(autocast=torch.no_grad),
        evidence=lambda studies: torch.zeros(len(studies), 1, 1),
    )
    (text,), _ = decoder.apply(model, [Study("1", findings=findings)], [draft], Decoding())
    return text


def test_an_image_model_is_not_helped_by_the_rows_findings():
    text = written("xray", ["Cardiomegaly"], "Normal heart size.", "Severe cardiomegaly.")
    assert text == "Cardiomegaly."


def test_a_finding_that_is_not_estimated_stays_as_drafted():
    assert written("xray", [], "Rib fracture. Small effusion.") == "Rib fracture."


@pytest.mark.parametrize(
    ("likely", "draft", "expected"),
    [
        (["Cardiomegaly"], "Normal chest.", "The heart is mildly enlarged."),
        (["Pleural Effusion"], "No acute disease.", "No acute disease."),
        (
            ["Cardiomegaly"],
            "Small effusion, normal heart size.",
            "Small effusion, normal heart size.",
        ),
        ([], "Mild cardiomegaly.", "Mild cardiomegaly."),
        (["Cardiomegaly"], "Right effusion.", "The heart is mildly enlarged. Right effusion."),
    ],
)
def test_a_summary_gains_only_what_its_findings_state_and_loses_no_finding(likely, draft, expected):
    findings = "The heart is mildly enlarged. No pleural effusion."
    assert written("text", likely, draft, findings) == expected


def test_a_head_reads_the_evidence_as_its_weights_read_the_reduction():
    torch.manual_seed(0)
    evidence = 3 * torch.randn(50, 64, 48) + 5
    reduce = Reduction(lambda: evidence.split(7))
    weights, bias = torch.randn(reduce(evidence).size(1), 2), torch.randn(2)
    assert len(weights) < 64 * 48
    expected = reduce(evidence) @ weights + bias
    np.testing.assert_allclose(reduce.head(weights, bias)(evidence), expected, atol=1e-2)


def test_a_sentence_that_refers_back_is_not_copied_into_a_summary():
    findings = "The silhouette has changed. This may represent cardiomegaly."
    assert written("text", ["Cardiomegaly"], "See above.", findings) == "See above."
