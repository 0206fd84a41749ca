"""The prefix tree and the decoding caches against a network that has neither."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain_r2gen import PlainR2Gen
from radwright.core.device import choose_device
from radwright.models.decoding import Decoding, decode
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
@pytest.mark.parametrize("min_tokens", [0, 4])
@torch.no_grad()
def test_cached_and_uncached_decoding_agree(twins, beams, min_tokens):
    plain, ours, features = twins
    steps = CachedSteps(ours.decoder, ours.encoder(features))
    decoding = Decoding(beams=beams, min_tokens=min_tokens)
    found = decode(steps, torch.zeros(12, dtype=torch.long), decoding, end=0, max_tokens=9)
    assert found == plain.beam_search(plain.encode(features), beams, min_tokens, 9)
    assert len(set(map(tuple, found))) > 1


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
