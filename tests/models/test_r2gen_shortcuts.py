"""R2Gen's cache of encoded patches, and its int8 steps."""

from dataclasses import replace

import pytest
import torch

from radwright.models.decoding import Decoding
from radwright.models.onednn import has_onednn
from radwright.models.r2gen.int8 import quantised
from radwright.models.r2gen.model import R2Gen
from radwright.models.r2gen.settings import R2GenSettings
from radwright.models.r2gen.steps import CachedSteps

SIZES = {
    "width": 32,
    "feed_forward_width": 48,
    "heads": 2,
    "encoder_layers": 1,
    "decoder_layers": 1,
}
needs_onednn = pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="needs x86")


@pytest.fixture
def model(phantoms, empty_cache):
    torch.manual_seed(0)
    model = R2Gen.create(R2GenSettings(backbone="scratch", **SIZES), [s.findings for s in phantoms])
    model.freeze_for_alignment()
    return model


@pytest.fixture
def studies(phantoms):
    first, second, third = (replace(s, image_names=s.image_names[:1]) for s in phantoms[:3])
    return [first, replace(second, image_names=second.image_names + third.image_names), third]


def comes_from_the_cache(model, studies):
    """Also checks that the patches are those that the encoder gives now."""
    expected, calls = model.condition(model.features(studies)), []
    with model.transformer.encoder.register_forward_hook(lambda *_: calls.append(True)):
        patches = model.encode(studies)
    assert patches.visible.equal(expected.visible)
    real = expected.visible[:, 0, 0]
    torch.testing.assert_close(patches.states[real], expected.states[real], rtol=1e-3, atol=1e-3)
    return not calls


def test_alignment_encodes_each_study_once(model, studies):
    model.cache_features(studies[:2])
    assert comes_from_the_cache(model, studies[:2])
    assert not comes_from_the_cache(model, studies)


def test_an_encoder_that_learns_gets_no_stale_patches(model, studies):
    model.cache_features(studies)
    model.transformer.encoder.requires_grad_(True)
    assert not comes_from_the_cache(model, studies)
    model.transformer.encoder.norm.shift.data += 1
    model.freeze_for_alignment()
    model.cache_features(studies)
    assert comes_from_the_cache(model, studies)


def test_patches_past_the_budget_are_encoded_each_time(model, studies, monkeypatch):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", "0")
    model.cache_features(studies)
    assert not comes_from_the_cache(model, studies)


@needs_onednn
@torch.no_grad()
def test_int8_steps_are_close_and_do_not_depend_on_the_batch(model, studies, monkeypatch):
    monkeypatch.setattr("radwright.models.r2gen.int8._MANY_WEIGHTS", 0)
    decoder, patches = model.transformer.decoder, model.encode(studies)
    tokens = torch.tensor([[1], [2], [3]])
    rounded = CachedSteps(quantised(decoder), patches).step(tokens)
    exact = CachedSteps(decoder, patches).step(tokens)
    assert 1e-4 < (rounded - exact).abs().mean() < 0.1 * exact.std()
    first = patches._make(part[:1] for part in patches)
    alone = CachedSteps(quantised(decoder), first).step(tokens[:1])
    assert (alone - rounded[:1]).abs().mean() < (rounded - exact).abs().mean() / 2


@needs_onednn
@torch.no_grad()
def test_int8_is_used_only_when_asked_for(model, studies, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "radwright.models.r2gen.transformer.quantised", lambda d: asked.append(d) or quantised(d)
    )
    exact = model.generate(model.encode(studies), Decoding(max_tokens=3))
    assert not asked
    # No layer is large enough to be rounded.
    assert model.generate(model.encode(studies), Decoding(max_tokens=3, quantise=True)) == exact
    assert asked == [model.transformer.decoder]
