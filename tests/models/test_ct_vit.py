import pytest
import torch
from torch.nn import functional

from radwright.models.ct_vit import (
    CosineAttention,
    CtVit,
    Layer,
    OffsetBias,
    Quantiser,
    VitSettings,
)

SIZES = VitSettings(
    slices=8, image_size=12, patch_slices=2, patch_size=4, vit_width=12, vit_heads=2, vit_layers=1
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_patch_holds_its_own_voxels_in_the_published_window():
    volume = torch.full((1, 8, 12, 12), -3000.0)
    volume[0, 2:4, 8:12, 0:4] = 900
    volume[0, 0, 0, 0] = -400
    expected = torch.full((1, 4, 3, 3, 32), -1.0)
    expected[0, 1, 2, 0] = 1
    expected[0, 0, 0, 0, 0] = 0
    torch.testing.assert_close(CtVit(SIZES).patches(volume), expected)


def reached_from_one_token(layer):
    tokens = torch.randn(1, 4, 3, 3, 12)
    changed = tokens.clone()
    changed[0, 1, 0, 0] += torch.randn(12)
    return (layer(changed, None) - layer(tokens, None)).abs().amax(-1)[0] > 1e-6


@pytest.mark.parametrize(("along_body", "group"), [(False, (1,)), (True, (..., 0, 0))])
@torch.no_grad()
def test_attention_stays_within_a_slice_or_a_column(along_body, group):
    layer = Layer(SIZES, along_body)
    layer.neighbours.weight.zero_()
    expected = torch.zeros(4, 3, 3, dtype=torch.bool)
    expected[group] = True
    assert reached_from_one_token(layer).equal(expected)


@torch.no_grad()
def test_the_convolution_looks_only_at_earlier_slabs():
    layer = Layer(SIZES, along_body=False)
    layer.attention.output.weight.zero_()
    expected = torch.zeros(4, 3, 3, dtype=torch.bool)
    expected[1:, :2, :2] = True
    assert reached_from_one_token(layer).equal(expected)


def test_attention_follows_its_formula():
    attention, tokens, bias = CosineAttention(12, 1), torch.randn(5, 12), torch.randn(5, 5)
    keys, values = attention.key_value(tokens).chunk(2, -1)
    queries = attention.query(attention.norm(tokens))
    cosines = functional.cosine_similarity(queries[:, None], keys, dim=-1)
    expected = attention.output((8 * cosines + bias).softmax(1) @ values)
    torch.testing.assert_close(attention(tokens[None], bias)[0], expected)


def test_the_bias_is_a_function_of_the_signed_log_offset():
    bias = OffsetBias(SIZES)
    top_right, middle_left = 2, 3
    expected = bias.mlp(torch.tensor([-1.0, 1.0]) * torch.tensor([1.0, 2.0]).log1p())
    torch.testing.assert_close(bias()[0, :, top_right, middle_left], expected)


def test_tokens_become_their_nearest_codes_and_gradients_pass():
    quantiser = Quantiser(6, 8).eval()
    codes = quantiser.codes.clone()
    tokens = (5 * codes[[4, 1]] + 0.1 * torch.randn(2, 8)).requires_grad_()
    quantised = quantiser(tokens)
    quantised.sum().backward()
    assert quantised.equal(codes[[4, 1]])
    assert quantiser.codes.equal(codes)
    assert tokens.grad.all()


def test_in_training_only_the_used_codes_move_towards_their_tokens():
    quantiser = Quantiser(2, 2)
    quantiser.codes.copy_(torch.eye(2))
    quantiser(torch.tensor([[4.0, 3.0]]))
    expected = functional.normalize(torch.tensor([[0.8 + 0.2 * 0.8, 0.2 * 0.6], [0, 1]]))
    torch.testing.assert_close(quantiser.codes, expected)


def test_standardising_takes_away_the_mean_chest_and_keeps_density():
    vit = CtVit(SIZES.overridden({"model.standardise": True}))
    volumes = torch.tensor([-700.0, -400, -100]).view(3, 1, 1, 1).repeat(1, 8, 12, 12)
    vit.embed.fit(vit.patches(volumes))
    assert vit.embed.spread.item() == pytest.approx((1 / 6) ** 0.5)
    thin, mean, dense = vit.embed(vit.patches(volumes))
    torch.testing.assert_close(mean, vit.embed.places + vit.embed.linear.bias)
    assert not torch.allclose(thin, dense, atol=0.1)
