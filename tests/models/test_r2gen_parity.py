"""Our network against recorded outputs of the published one."""

import pytest
import torch
from safetensors.torch import load_file

from radwright import UserError
from radwright.models.decoding import Decoding, decode
from radwright.models.r2gen.published import load_published_weights
from radwright.models.r2gen.settings import R2GenSettings
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.r2gen.transformer import Transformer

SIZES = R2GenSettings(width=32, feed_forward_width=48, heads=4, encoder_layers=2, decoder_layers=2)


@pytest.fixture
def weights(shared_data):
    return load_file(shared_data / "r2gen_parity" / "weights.safetensors")


@pytest.fixture
def expected(shared_data):
    return load_file(shared_data / "r2gen_parity" / "expected.safetensors")


@pytest.fixture
def transformer(weights):
    transformer = Transformer(SIZES, feature_width=24, vocabulary_size=21)
    load_published_weights(transformer, weights)
    return transformer.eval().requires_grad_(False)


def test_log_probabilities_match(transformer, expected):
    sequences = [[0, *filter(None, row)] for row in expected["token_ids"].tolist()]
    patches = transformer.encoder(expected["patch_features"])
    log_probs, rows = transformer.decoder(patches, sequences, range(8))
    wanted = torch.cat([expected["log_probs"][n, : len(s)] for n, s in enumerate(sequences)])
    difference = (log_probs[rows] - wanted).abs().max().item()
    print(f"largest difference: {difference:.1e}")
    assert difference < 1e-4


def test_beam_search_matches(transformer, expected):
    steps = CachedSteps(transformer.decoder, transformer.encoder(expected["patch_features"]))
    found = decode(steps, torch.zeros(8, dtype=torch.long), Decoding(), end=0, max_tokens=16)
    assert found == [list(filter(None, row)) for row in expected["beam3_ids"].tolist()]


@pytest.mark.parametrize(("layers", "message"), [(1, "extra tensor"), (3, "lack")])
def test_weights_of_another_depth_are_refused(weights, layers, message):
    other = Transformer(SIZES.overridden({"model.encoder_layers": layers}), 24, 21)
    with pytest.raises(UserError, match=message):
        load_published_weights(other, weights)
