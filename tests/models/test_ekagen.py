"""EKAGen as a whole, beyond the contract."""

import copy
from dataclasses import replace

import pytest
import torch
import transformers as hf
from tiny import FP32, overfit, tiny_model

import radwright
from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.models.backbone import Backbone
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.ekagen.pixels import PixelEncoder
from radwright.models.ekagen.settings import PAPER
from radwright.models.interface import Lessons
from radwright.studies.table_files import write_table

ON_PIXELS = {"model.train_backbone": True}


@pytest.fixture(scope="module")
def studies(phantoms):
    return [study for study in phantoms if study.split == "train"][:16]


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 8, 16], depths=[1, 1, 1, 2])
    folder = tmp_path_factory.mktemp("resnet")
    Backbone(hf.ResNetModel(config), 64, [0.5], [0.25]).save(folder)
    return str(folder)


def with_aids(studies, changes=None):
    """The model, and the teachers that it asked for."""
    model = tiny_model(studies, "ekagen", {"model.dropout": 0, **(changes or {})})
    model.cache_features(studies)
    model.prepare(studies)
    teachers = []
    texts = [study.findings for study in studies]
    model.build_aids(Lessons(studies, texts, lambda t: teachers.append(overfit(t, studies, 1))))
    return model.eval(), teachers


@pytest.mark.parametrize("changes", [{}, ON_PIXELS])
def test_the_teacher_guides_training_and_is_no_part_of_the_model(studies, changes):
    model, (teacher,) = with_aids(studies, changes)
    untaught = tiny_model(studies, "ekagen", changes)
    assert model.state_dict().keys() == untaught.state_dict().keys()
    assert not any(
        weights.requires_grad for weights in {*model.parameters()} & {*teacher.parameters()}
    )

    before = copy.deepcopy(teacher.state_dict())
    overfit(model, studies, epochs=1)
    assert all(now.equal(before[name]) for name, now in teacher.state_dict().items())

    texts = [study.findings for study in studies]
    for training in (True, False):
        condition = model.train(training).encode(studies)
        plain = -model.log_probs(condition, texts, range(len(texts))).sum()
        assert (model.loss(condition, texts) > plain + 0.01) == training


def test_without_distillation_no_teacher_is_trained(studies):
    assert with_aids(studies, {"model.distillation": 0})[1] == []


@torch.no_grad()
@pytest.mark.parametrize("changes", [{}, ON_PIXELS])
def test_only_studies_with_a_predicted_finding_are_masked(studies, changes):
    plain, masked = (
        with_aids(studies, {**changes, "model.distillation": 0, "model.masked": when})[0]
        for when in ("never", "evaluation")
    )
    features = (plain.diagnosis_encoder or plain.encoder)(studies)
    found = plain.expert.diagnose(studies, features).findings.any(1)
    first, second = (model.encode(studies).own.patches.states for model in (plain, masked))
    differs = (first - second).abs().amax((1, 2)) > 1e-3
    assert differs.any()
    assert not differs[~found].any()


def test_the_default_model_and_its_teacher_share_one_backbone_pass(studies):
    model, _ = with_aids(studies)
    passes = []
    model.encoder.register_forward_hook(lambda *_: passes.append(1))
    assert model.train().encode(studies).of_teacher is not None
    assert len(passes) == 1


def test_every_decoder_layer_takes_knowledge(studies):
    model, _ = with_aids(studies, {"model.decoder_layers": 3, "model.distillation": 0})
    model.loss(model.encode(studies), [study.findings for study in studies]).backward()
    assert all(layer.fusion.weight.grad[:, model.width :].any() for layer in model.decoder.layers)


def test_a_studys_report_and_labels_are_not_read(studies):
    model, _ = with_aids(studies, {"model.distillation": 0})
    blank = [replace(study, findings="", true_labels=()) for study in studies]
    assert model.encode(blank).own.knowledge.equal(model.encode(studies).own.knowledge)


def test_cached_scores_of_a_training_study_do_not_serve_an_unseen_one(studies):
    name = tiny_model(studies, "ekagen").input_fingerprint
    assert name(studies[0]) != name(replace(studies[0], split="test"))


def test_row_order_changes_nothing_in_a_table_with_no_splits(studies, tmp_path, monkeypatch):
    model, _ = with_aids(studies, {"model.distillation": 0})
    Checkpoint(model, "ekagen", "findings", Decoding(max_tokens=6), []).save(tmp_path / "saved")
    features, seen = type(model).features, {}

    def recorded(self, batch):
        *tokens, knowledge = features(self, batch)
        seen.update({s.images[0].name: (tokens[n], knowledge[n]) for n, s in enumerate(batch)})
        return [*tokens, knowledge]

    def generated(rows):
        write_table(tmp_path / "new.csv", [{"images": str(study.images[0])} for study in rows])
        texts = radwright.generate(tmp_path / "saved", tmp_path / "new.csv", settings=FP32)
        return list(texts.values()), dict(seen)

    monkeypatch.setattr(type(model), "features", recorded)
    (texts, first), (reversed_texts, second) = generated(studies), generated(studies[::-1])
    assert len(first) == len(studies)
    torch.testing.assert_close(first, second, atol=1e-4, rtol=1e-4)
    assert texts == reversed_texts[::-1]


@torch.no_grad()
def test_it_samples_past_its_learnt_positions(studies):
    model = tiny_model(studies, "ekagen")
    texts = model.generate(model.encode(studies[:1] * 2), Decoding(temperature=1, min_tokens=130))
    assert len(set(texts)) == 2
    assert min(map(len, texts)) > 130


def test_the_paper_preset_reads_a_resnet_as_detr_does(resnet):
    encoder = PixelEncoder.create(PAPER.overridden({"model.backbone": resnet})).train()
    assert encoder.token_count == 19 * 19
    assert not encoder.frozen
    network = encoder.backbone.network
    trained = [name for name, weights in network.named_parameters() if weights.requires_grad]
    assert {name.split(".")[2] for name in trained} == {"1", "2", "3"}
    assert all("convolution" in name for name in trained)
    assert not any(m.training for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d))


def test_only_a_resnet_is_dilated():
    config = hf.ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    with pytest.raises(UserError, match="detr_resnet=false"):
        PixelEncoder(Backbone(hf.ViTModel(config), 224, [0.5], [0.5]), PAPER)


def test_the_paper_preset_trains_and_aligns(phantom_table, resnet, tmp_path):
    sizes = {"width": 16, "feed_forward_width": 16, "heads": 2}
    sizes |= {"encoder_layers": 1, "decoder_layers": 1, "image_size": 64, "min_word_count": 1}
    sizes |= {"backbone": resnet, "diagnosis_backbone": resnet}
    quick = FP32 | {"decoding.max_tokens": 5}
    settings = {f"model.{name}": size for name, size in sizes.items()} | {"train.epochs": 1}
    base = radwright.train(
        phantom_table, tmp_path / "base", model="ekagen", preset="paper", settings=settings | quick
    )
    settings = quick | {"align.epochs": 1, "align.checks_per_epoch": 1}
    aligned = radwright.align(
        base, phantom_table, tmp_path / "aligned", method="rrg-dpo", settings=settings
    )
    stages = Checkpoint.load(aligned, choose_device(FP32)).stages
    assert [stage["method"] for stage in stages] == ["supervised", "rrg-dpo"]
    assert "typical reports" in (aligned / "README.md").read_text()
