"""What a study may retrieve, and what its neighbours may tell of it."""

import shutil
from dataclasses import replace

import pytest
import torch
from tiny import FP32, prepared, tiny_model

from radwright.core.device import choose_device
from radwright.imaging.phantoms import write_phantoms
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.promptmrg.retriever import fit_retriever, predict_reports
from radwright.studies.study import Study
from radwright.studies.table import read_studies

TEXTS = [
    "Cardiomegaly.",
    "Pulmonary edema.",
    "Left pneumothorax.",
    "Rib fracture.",
    "Small pleural effusion.",
    "Basal atelectasis.",
]


@pytest.fixture(scope="module")
def studies(phantoms):
    """The first two are one patient's, and the last repeats the third's report."""
    texts = [*TEXTS, "left  PNEUMOTHORAX."]
    return [
        replace(study, patient=f"patient-{patient}", findings=text)
        for study, patient, text in zip(phantoms, "aabcdef", texts, strict=False)
    ]


@pytest.fixture(scope="module")
def model(studies):
    return with_bank(studies)


def with_bank(studies, **settings):
    changes = {f"model.{name}": value for name, value in {"neighbours": 21, **settings}.items()}
    return prepared(tiny_model(studies, "promptmrg", changes), studies)


@torch.no_grad()
def withheld(model, study):
    """The bank's rows that a study does not get, though it has room for them all."""
    _, (reports,), _ = model.features([study])
    found = (model.bank.reports[:, None] == reports).all(-1).any(-1)
    return (~found).nonzero().flatten().tolist()


def test_a_study_never_retrieves_its_own_report_or_its_patients(model, studies):
    assert [withheld(model, s) for s in studies] == [[0, 1], [0, 1], [2], [3], [4], [5], [2]]


def test_a_new_study_may_retrieve_any_report(model, phantoms):
    assert withheld(model, phantoms[20]) == []


def test_a_reloaded_model_knows_an_image_under_any_name(model, studies, phantoms, tmp_path):
    Checkpoint(model, "promptmrg", "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved", choose_device(FP32)).model
    copy = shutil.copy(studies[1].images[0], tmp_path / "copy.png")
    assert withheld(loaded, Study("x", image_names=(str(copy),))) == [0, 1]
    views = (phantoms[20].images[0], copy, studies[4].images[0])
    assert withheld(loaded, Study("y", image_names=tuple(map(str, views)))) == [0, 1, 4]

    assert "a retrieval bank" in (tmp_path / "saved" / "README.md").read_text()
    stored = b"".join(p.read_bytes() for p in (tmp_path / "saved").rglob("*") if p.is_file())
    for secret in ("patient-a", studies[0].images[0].name, TEXTS[4]):
        assert secret.encode() not in stored


def test_patients_who_share_an_image_are_one(studies):
    twin = replace(studies[3], image_names=studies[4].image_names + studies[3].image_names)
    model = with_bank([*studies[:3], twin, *studies[4:]])
    assert withheld(model, studies[4]) == [3, 4]


def test_rows_with_no_patient_are_not_one_patient(studies):
    model = with_bank([replace(study, patient="") for study in studies])
    assert withheld(model, studies[0]) == [0]


def test_a_study_left_out_of_a_capped_bank_is_still_kept_from_its_patients_reports(studies):
    model = with_bank(studies[:6], bank_size=3)
    assert len(model.bank.reports) == 3
    assert [withheld(model, study) for study in studies[:4]] == [[0], [0], [1], []]


def test_a_sample_of_every_fifth_patient_still_spans_the_folds(tmp_path):
    phantoms = read_studies(write_phantoms(tmp_path / "phantoms", 150, seed=0)).studies
    model = with_bank([replace(study, patient=study.id) for study in phantoms], bank_size=30)
    assert model.bank.probe_slopes.any()


@torch.no_grad()
def test_a_lone_patient_retrieves_nothing_and_can_still_be_scored(studies):
    model = with_bank(studies[:2])
    assert withheld(model, studies[0]) == [0, 1]
    assert model.loss(model.encode(studies[:2]), TEXTS[:2]).isfinite()


def test_training_the_backbone_leaves_the_neighbours_as_they_were(studies):
    model = with_bank(studies, neighbours=2)
    *_, before, _ = model.features(studies)
    with torch.no_grad():
        for weights in model.encoder.parameters():
            weights.neg_()
    *_, after, _ = model.train().features(studies)
    assert after.equal(before)


def test_the_retriever_learns_what_images_show_and_not_what_only_a_report_says():
    torch.manual_seed(0)
    groups = torch.arange(400).repeat(2)  # each patient has one image twice
    shown, unshown = torch.randn(2, 400)
    images = (torch.randn(400, 600) + 0.3 * shown[:, None])[groups]
    reports = torch.stack([shown, unshown], 1)[groups]
    fitted = fit_retriever(images, reports, groups)

    def correlations(known_as):
        predicted = predict_reports(images, *fitted, known_as)
        return torch.cat([predicted, reports], 1).T.corrcoef().diagonal(2).tolist()

    learnt, leaked = correlations(groups)
    assert learnt > 0.9 and abs(leaked) < 0.2
    assert correlations(torch.full_like(groups, -1))[1] > 0.5  # had they not been recognised


def test_a_large_feature_map_is_pooled_before_it_is_regressed(model, studies, monkeypatch):
    width = model.evidence_encoder.feature_width
    assert len(model.bank.image_mean) > 2 * width
    monkeypatch.setattr("radwright.models.promptmrg.model._MOST_RETRIEVAL_INPUTS", 2 * width + 1)
    assert len(with_bank(studies).bank.image_mean) == 2 * width
