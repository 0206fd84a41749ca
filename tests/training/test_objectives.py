from dataclasses import replace

import pytest
import torch
from tiny import tiny_model

from radwright.preferences.pair import Pair
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings

pytestmark = pytest.mark.usefixtures("empty_cache")

PAIR = Pair("a", "The heart is enlarged.", "No pleural effusion.", sub_preferred="No pneumothorax.")


def preference(model, study, pair=PAIR, **settings):
    return Preference(
        model, [pair], {"a": study}, AlignSettings(epochs=1, learning_rate=1, **settings)
    )


def encodings(model):
    calls = []
    model.encoder.register_forward_hook(lambda _, inputs, __: calls.append(len(inputs[0])))
    return calls


def test_one_encoding_serves_three_texts_and_the_reference_is_scored_once(phantoms):
    calls = encodings(model := tiny_model(phantoms))
    preference(model, phantoms[0])
    assert calls == [1]
    preference(model, phantoms[0])([0])
    assert calls == [1, 1]


def test_another_image_text_or_weight_is_scored_anew(phantoms):
    calls = encodings(model := tiny_model(phantoms))
    preference(model, phantoms[0])
    preference(model, phantoms[1])
    preference(model, phantoms[0], replace(PAIR, sub_preferred=""))
    with torch.no_grad():
        model.transformer.decoder.logits.bias[0] += 1e-3
    preference(model, phantoms[0])
    assert len(calls) == 4


@pytest.mark.parametrize(("sub_preferred", "differs"), [("No pneumothorax.", True), ("", False)])
def test_gamma_reaches_the_weights_unless_nothing_is_sub_preferred(
    phantoms, sub_preferred, differs
):
    model, pair = tiny_model(phantoms), replace(PAIR, sub_preferred=sub_preferred)
    objectives = [preference(model, phantoms[0], pair, sub_preferred_weight=g) for g in (0, 0.1)]
    bias = model.transformer.decoder.logits.bias
    with torch.no_grad():
        bias[model.vocabulary.encode("pneumothorax")] -= 3
    figures = [objective([0]) for objective in objectives]
    without, with_gamma = (torch.autograd.grad(each["loss"], bias)[0] for each in figures)
    assert (not without.allclose(with_gamma)) == differs
    assert (figures[1]["drift/sub_preferred"] < -2) == differs


def test_alignment_caches_features_even_if_the_base_was_augmented(phantoms, empty_cache):
    model = tiny_model(phantoms, changes={"model.augment": True}).train()
    model.freeze_for_alignment()
    model.cache_features(phantoms[:2])
    assert list(empty_cache.glob("features-*/*.npy"))
