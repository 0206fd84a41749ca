"""The prefix tree and the decoding caches against a network that has neither."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.plain_r2gen import PlainR2Gen
from radwright.core.device import choose_device
from radwright.models.decoding import Decoding, decode
from radwright.models.r2gen.blocks import Linear
from radwright.models.r2gen.published import load_published_weights
from radwright.models.r2gen.settings import PAPER, R2GenSettings, plan
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.r2gen.transformer import Transformer

SIZES = R2GenSettings(width=16, feed_forward_width=24, heads=2, encoder_layers=1, decoder_layers=2)


@pytest.fixture(scope="module")
def twins():
    torch.manual_seed(0)
    plain, ours = PlainR2Gen(SIZES, 8, 7), Transformer(SIZES, 8, 7).eval()
    with torch.no_grad():
        plain.logit.weight *= 4  # peaked enough for texts of many lengths
    load_published_weights(ours, plain.state_dict())
    return plain, ours, 3 * torch.randn(12, 5, 8)


@given(st.lists(st.tuples(st.integers(0, 2), st.lists(st.integers(1, 3), max_size=5)), min_size=1))
def test_shared_prefixes_change_no_score_and_no_gradient(twins, batch):
    plain, ours, features = twins
    owners, texts = map(list, zip(*batch, strict=True))
    log_probs, rows = ours.decoder(ours.encoder(features[:3]), [[0, *t] for t in texts], owners)
    total = log_probs[rows, torch.tensor([token for t in texts for token in (*t, 0)])].sum()
    expected = plain.log_probs(features[owners], texts).sum()
    assert total.item() == pytest.approx(expected.item(), rel=1e-4)
    torch.testing.assert_close(
        torch.autograd.grad(total, ours.decoder.words.weight),
        torch.autograd.grad(expected, plain.model.tgt_embed[0].lut.weight),
        rtol=1e-3,
        atol=1e-2,
    )


@pytest.mark.parametrize("beams", [1, 2, 5])
@pytest.mark.parametrize(("min_tokens", "look_every"), [(0, 1), (4, 1), (0, 4)])
@torch.no_grad()
def test_cached_and_uncached_decoding_agree(twins, beams, min_tokens, look_every, monkeypatch):
    monkeypatch.setattr("radwright.models.r2gen.steps._SPARE_WORDS", 2)
    plain, ours, features = twins
    steps = CachedSteps(ours.decoder, ours.encoder(features))
    decoding = Decoding(beams=beams, min_tokens=min_tokens)
    starts = torch.zeros(12, dtype=torch.long)
    found = decode(steps, starts, decoding, end=0, max_tokens=9, look_every=look_every)
    assert found == plain.beam_search(plain.encode(features), beams, min_tokens, 9)
    assert len(set(map(tuple, found))) > 1


class WatchedSteps(CachedSteps, TorchDispatchMode):
    """Counts the steps, and notes what a GPU would have to be sent during them."""

    def __init__(self, *parts):
        CachedSteps.__init__(self, *parts)
        TorchDispatchMode.__init__(self)
        self.count, self.sent = 0, []

    def step(self, tokens):
        self.count += 1
        return super().step(tokens)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        inputs = tree_leaves([args, kwargs])
        on_host = any(isinstance(each, torch.Tensor) and each.is_cpu for each in inputs)
        if self.count and (on_host or operator is torch.ops.aten.lift_fresh.default):
            self.sent.append(operator)
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("settings", [{"no_repeat_ngram": 2}, {"temperature": 1}], ids=str)
@torch.no_grad()
def test_a_device_is_first_waited_for_at_the_eighth_token(twins, settings):
    """Meta tensors have no values, so whatever would wait for a GPU's values fails."""
    _, ours, features = twins
    ours, features = copy.deepcopy(ours).to("meta"), features.to("meta")
    steps = WatchedSteps(ours.decoder, ours.encoder([features[0], features[1, :3]]))
    starts = torch.zeros(2, dtype=torch.long, device="meta")
    with steps, pytest.raises(NotImplementedError, match="nonzero"):
        decode(steps, starts, Decoding(min_tokens=2, **settings), end=0, max_tokens=20, banned=[3])
    assert (steps.count, steps.sent) == (8, [])


@torch.no_grad()
def test_a_large_layer_gives_the_usual_product_for_few_rows():
    torch.manual_seed(0)
    layer = Linear(512, 2050)
    for states in (torch.randn(1, 512), torch.randn(11, 3, 512)):
        expected = states @ layer.weight.T + layer.bias
        torch.testing.assert_close(layer(states), expected, rtol=1e-4, atol=1e-4)


def test_the_paper_preset_has_the_published_size():
    with torch.device("meta"):
        ours = sum(p.numel() for p in Transformer(PAPER, 2048, 761).parameters())
        published = sum(p.numel() for p in PlainR2Gen(PAPER, 2048, 761).parameters())
    assert (PAPER.width, PAPER.heads, PAPER.decoder_layers, PAPER.memory_slots) == (512, 8, 3, 3)
    assert published - ours == 9 * 2 * 512  # γ and β, which live in other biases here


def test_the_default_size_follows_the_data():
    device = choose_device({"device.name": "cpu"})
    small, large = (plan("default", count, device, {}) for count in (2_000, 270_000))
    assert small.model.width < large.model.width
    assert small.training["learning_rate"] > large.training["learning_rate"]
