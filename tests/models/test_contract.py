"""What holds for every registered family."""

import copy
import math
from dataclasses import replace

import pytest
import torch
from interruptions import interrupted_at
from tiny import FP32, overfit, prepared, tiny_model

from radwright.core.device import choose_device
from radwright.core.journal import Journal
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.models import decoding
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.interface import FAMILIES
from radwright.models.writing import write_reports
from radwright.preferences.pair import Pair
from radwright.studies.table import read_studies
from radwright.training.loop import fit
from radwright.training.objectives import Preference, Supervised
from radwright.training.settings import AlignSettings, TrainSettings

ALIGNMENT = AlignSettings(epochs=3, learning_rate=1e-3, schedule="constant")


@pytest.fixture(scope="module", params=list(FAMILIES))
def family(request):
    return request.param


@pytest.fixture(scope="module")
def phantoms(family, phantoms, tmp_path_factory):
    if FAMILIES[family].reads != "ct":
        return phantoms
    return read_studies(write_ct_phantoms(tmp_path_factory.mktemp("ct") / "ct", 12, seed=0)).studies


@pytest.fixture(scope="module")
def studies(family, phantoms):
    # Phantoms with the same findings look alike, and learning them apart would be down to luck.
    distinct = list({study.true_labels: study for study in phantoms}.values())
    if FAMILIES[family].reads != "xray":
        return distinct[:4]
    first, second, *others = distinct[:5]
    return [replace(first, image_names=first.image_names + second.image_names), *others]


@pytest.fixture(scope="module")
def trained(family, studies):
    patches = {"model.patch_dropout": 0.1} if family == "r2gen" else {}
    model = tiny_model(studies, family, {"model.dropout": 0, **patches})
    return overfit(prepared(model, studies), studies)


def preference(model, studies):
    pairs = [
        Pair(study.id, study.findings, f"Marked marked. {kept}", sub_preferred=kept)
        for study, kept in zip(studies, ["No pneumothorax.", ""] * 2, strict=True)
    ]
    model.freeze_for_alignment()
    model.cache_features(studies)
    return Preference(model, pairs, {study.id: study for study in studies}, ALIGNMENT)


@pytest.mark.parametrize("beams", [1, 3])
def test_it_overfits_a_tiny_set(trained, studies, beams):
    assert write_reports(trained, studies, Decoding(beams=beams)) == [s.findings for s in studies]


@torch.no_grad()
def test_a_text_scores_the_same_alone_and_in_any_batch(trained, studies):
    texts = [studies[0].findings, "No pneumothorax.", studies[0].findings, studies[2].findings] * 2
    owners = [0, 0, 0, 3, 1, 3, 0, 1]  # out of order, repeated, and with a study left out
    together = trained.log_probs(trained.encode(studies), texts, owners)
    alone = [
        trained.log_probs(trained.encode([studies[owner]]), [text], [0]).item()
        for text, owner in zip(texts, owners, strict=True)
    ]
    assert together.tolist() == pytest.approx(alone, abs=1e-3)


@torch.no_grad()
@pytest.mark.parametrize("beams", [1, 3])
def test_cached_steps_score_a_report_as_an_uncached_pass_does(trained, studies, beams, monkeypatch):
    choose, choices = decoding._choose, []
    monkeypatch.setattr(decoding, "_choose", lambda *a: choices.append(choose(*a)) or choices[-1])
    for study in studies:
        choices.clear()
        (text,) = trained.generate(trained.encode([study]), Decoding(beams=beams))
        scores, _ = choices[trained.token_count(text) - 1]
        uncached = trained.log_probs(trained.encode([study]), [text], [0])
        assert scores.max().item() == pytest.approx(uncached.item(), abs=1e-3)


def test_a_report_does_not_depend_on_its_batch(trained, phantoms, studies):
    mixed = [*phantoms[5:12], *studies]
    alone = write_reports(trained, mixed, Decoding(batch_size=1))
    assert write_reports(trained, mixed, Decoding()) == alone


def test_the_first_alignment_loss_is_ln_2(family, studies):
    model = prepared(tiny_model(studies, family), studies)
    history = fit(model, preference(model, studies), ALIGNMENT, None, seed=0).history
    assert history[0]["loss"] == pytest.approx(math.log(2), abs=1e-4)
    assert history[-1]["loss"] < 0.6


def test_alignment_changes_the_declared_parameters_and_nothing_else(family, studies):
    model = prepared(tiny_model(studies, family), studies)
    before = copy.deepcopy(model.state_dict())
    fit(model, preference(model, studies), ALIGNMENT, None, seed=0)
    declared = set(model.alignment_parameters())
    changed = {name for name, now in model.state_dict().items() if not now.equal(before[name])}
    assert changed == {name for name, weights in model.named_parameters() if weights in declared}


def test_an_interrupted_training_ends_with_the_same_weights(family, studies, tmp_path):
    def train(journal):
        model = prepared(tiny_model(studies, family), studies)
        settings = TrainSettings(epochs=2, learning_rate=1e-3, batch_size=2)
        objective = Supervised(model, studies, "findings", studies)
        fit(model, objective, settings, None, seed=0, journal=journal)
        return model.fingerprint()

    whole = train(None)
    with interrupted_at("save", 4):  # within the second epoch
        train(Journal(tmp_path))
    assert len(list(tmp_path.iterdir())) == 1
    assert train(Journal(tmp_path)) == whole


def test_a_checkpoint_gives_the_same_model_offline(family, trained, studies, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It went online."))
    Checkpoint(trained, family, "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load((tmp_path / "saved").rename(tmp_path / "moved"), choose_device(FP32))
    assert loaded.model.fingerprint() == trained.fingerprint()
    assert write_reports(loaded.model, studies, Decoding()) == [s.findings for s in studies]
    suffixes = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert suffixes - {".jinja"} == {".json", ".md", ".safetensors"}


@pytest.mark.parametrize(
    "place",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_bf16_keeps_weights_and_sums_in_fp32(family, trained, studies, tmp_path, place):
    Checkpoint(trained, family, "findings", Decoding(), []).save(tmp_path / "saved")
    device = choose_device({"device.name": place, "device.precision": "bf16"})
    model, texts = Checkpoint.load(tmp_path / "saved", device).model, [s.findings for s in studies]
    with device.autocast():
        scores = model.log_probs(model.encode(studies), texts, range(4))
    assert scores.dtype == torch.float32
    exact = trained.log_probs(trained.encode(studies), texts, range(4))
    assert scores.tolist() == pytest.approx(exact.tolist(), abs=0.2, rel=0.03)
    assert write_reports(model, studies, Decoding()) == texts

    history = fit(model, preference(model, studies), ALIGNMENT, None, seed=0).history
    assert history[-1]["loss"] < history[0]["loss"] == pytest.approx(math.log(2), abs=0.05)
    assert {weights.dtype for weights in model.parameters()} == {torch.float32}
