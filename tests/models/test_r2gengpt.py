"""R2GenGPT's modes, prompt and mapper, and what makes a frozen language model affordable."""

import copy
from dataclasses import replace

import pytest
import torch
from tiny import FP32, overfit, prepared, tiny_model
from tiny_r2gengpt import tiny_swin
from tiny_summarisers import tiny_network

from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.r2gengpt.model import R2GenGPT
from radwright.models.r2gengpt.probe import Probe
from radwright.models.ridge import FOLDS, UNSEEN

CPU = choose_device(FP32)


@pytest.fixture
def studies(phantoms):
    return phantoms[:4]


def frozen(studies, changes=None, **settings):
    settings = {"language_model": tiny_network("llama"), **settings}
    named = {f"model.{name}": value for name, value in settings.items()}
    return tiny_model(studies, "r2gengpt", named | (changes or {}))


def scores(model, studies):
    texts = [study.findings for study in studies]
    return model.log_probs(model.encode(studies), texts, range(len(texts)))


@pytest.mark.parametrize("mode", ["shallow", "delta", "deep"])
def test_a_mode_trains_its_own_weights_and_survives_saving(mode, studies, tmp_path):
    model = prepared(frozen(studies, mode=mode, backbone=tiny_swin(), visual_tokens=None), studies)
    before = copy.deepcopy(model.state_dict())
    overfit(model, studies, epochs=3)
    changed = {name for name, now in model.state_dict().items() if not now.equal(before[name])}
    mapper = {f"projector.{part}.{t}" for part in ("linear", "norm") for t in ("weight", "bias")}
    encoder = {name for name in before if name.startswith("encoder.")}
    adapters = {name for name in encoder if "q_proj.lora_" in name or "v_proj.lora_" in name}
    assert changed == mapper | {"shallow": set(), "delta": adapters, "deep": encoder}[mode]
    assert bool(adapters) == (mode == "delta")
    assert model.encoder.fixed == (mode == "shallow")
    assert set(model.alignment_parameters()) == set(map(model.get_parameter, mapper))

    Checkpoint(model, "r2gengpt", "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved", CPU).model
    assert loaded.fingerprint() == model.fingerprint()
    assert scores(loaded, studies).allclose(scores(model, studies), atol=1e-2)


@pytest.mark.parametrize("training", [True, False])
def test_checkpointing_runs_layers_again_and_leaves_gradients_unchanged(training, studies):
    def backward(checkpointing):
        model, calls = frozen(studies, gradient_checkpointing=checkpointing), []
        prepared(model, studies).train(training)
        attention = model.language.network.model.layers[0].self_attn
        attention.register_forward_pre_hook(lambda *_: calls.append(1))
        scores(model, studies).sum().backward()
        gradients = [weights.grad.flatten() for weights in model.alignment_parameters()]
        passes = len(calls)
        texts = model.generate(model.encode(studies), Decoding(max_tokens=4))
        return torch.cat(gradients), passes, texts

    (plain, once, texts), (spared, twice, same_texts) = backward(False), backward(True)
    assert (once, twice) == (1, 2)
    assert plain.any() and spared.allclose(plain, atol=1e-6)
    assert same_texts == texts


@torch.no_grad()
def test_a_frozen_language_model_is_held_in_bf16_and_scores_as_under_autocast(studies):
    bf16 = {"device.precision": "bf16"}
    held, whole, adapted = (
        frozen(studies, bf16),
        frozen(studies),
        frozen(studies, bf16, lora_rank=2),
    )
    assert held.language.network.model.layers[0].mlp.up_proj.weight.dtype == torch.bfloat16
    for part in (held.projector, whole, adapted):
        assert {weights.dtype for weights in part.parameters()} == {torch.float32}
    with held.device.autocast():
        assert scores(held, studies).equal(scores(whole, studies))


@torch.no_grad()
def test_the_sampled_softmax_serves_training_and_nothing_else(studies):
    model, texts = frozen(studies, unseen_token_step=2), [study.findings for study in studies]
    exact, condition = -scores(model, studies).sum().item(), model.encode(studies)
    assert model.loss(condition, texts).item() == pytest.approx(exact)
    draws = set()
    for step in range(4):
        model.begin_step(step)
        draws.add(model.train().loss(condition, texts).item())
    assert len(draws) == 2
    assert sum(draws) / 2 == pytest.approx(exact, rel=0.02)


@torch.no_grad()
def test_the_prompt_is_plain_and_the_mapper_starts_in_proportion_to_words(studies):
    model = prepared(frozen(studies, prompt="The {image} heart", token_size=3), studies)
    tokens, (prompt,) = model.language.tokens, model.encode(studies[:1])
    opening = model.language.embed([tokens.tokenizer.bos_token_id, *tokens.of("The ")])
    closing = model.language.embed(tokens.of(" heart"))
    before, image, after = prompt.split([len(opening), 2, len(closing)])
    assert before.equal(opening) and after.equal(closing)
    assert image.std().item() == pytest.approx(3 * opening.std().item(), rel=0.3)


@torch.no_grad()
def test_views_are_averaged(studies):
    model, (first, second, *_) = prepared(frozen(studies), studies), studies
    both = replace(first, image_names=first.image_names + second.image_names)
    mean = torch.stack(model.features([first, second])).mean(0)
    unseen = replace(both, split="")
    assert model.encode([unseen])[0].allclose(model.condition([mean])[0], atol=1e-4)


def test_the_probe_finds_a_faint_finding_in_new_images():
    torch.manual_seed(0)
    findings = (torch.rand(600, 1) < 0.3).float()
    features = torch.randn(600, 400) + 0.2 * findings * torch.randn(400)
    probe = Probe(400)
    probe.fit(features[:300], findings[:300], torch.arange(300) % FOLDS)
    read = probe(features[300:], [UNSEEN] * 300)
    assert torch.corrcoef(torch.stack([read[:, 0], findings[300:, 0]]))[0, 1] > 0.7
    assert read.std(0).min() > 0


@pytest.mark.parametrize("features", [torch.ones(5, 3), torch.ones(1, 3), torch.eye(3)])
def test_the_probe_stays_finite_with_nothing_to_learn(features):
    probe = Probe(3)
    probe.fit(features, torch.zeros(len(features), 2), torch.arange(len(features)))
    assert probe(features, [UNSEEN] * len(features)).isfinite().all()


def test_the_probe_does_not_tell_a_training_study_its_own_findings():
    torch.manual_seed(0)
    features, findings = torch.randn(300, 400), (torch.rand(300, 1) < 0.3).float()
    probe, folds = Probe(400), torch.arange(300) % FOLDS
    probe.fit(features, findings, folds)

    def likeness(folds):
        return torch.corrcoef(torch.stack([probe(features, folds)[:, 0], findings[:, 0]]))[0, 1]

    assert likeness(folds.tolist()) < 0.25 < 0.5 < likeness([UNSEEN] * 300)


def test_the_paper_preset_is_the_published_model():
    settings = R2GenGPT.plan("paper", 9, CPU, {}).model.model_dump()
    assert settings["prompt"].split("{image}") == [
        "Human: <Img>",
        "</Img> Generate a comprehensive and detailed diagnosis report for this chest xray image. "
        "\nAssistant:",
    ]
    published = {"mode": "deep", "lora_rank": 0, "visual_tokens": None, "standardise": False}
    assert settings.items() >= (published | {"gradient_checkpointing": True}).items()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompt": "Report:"}, "must hold {image} once"),
        ({"train_backbone": True}, "Set model.mode"),
        ({"mode": "deep"}, "needs a frozen backbone"),
        ({"mode": "delta", "visual_tokens": None}, "no attention layers"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message, studies):
    with pytest.raises(UserError, match=message):
        frozen(studies, **settings)
