"""Models small enough to train inside a test."""

import tiny_ct
import tiny_ekagen
import tiny_promptmrg
import tiny_r2gengpt
import tiny_vision_language
import torch
from tiny_summarisers import tiny_network

from radwright.core.device import choose_device
from radwright.models.interface import FAMILIES, Lessons
from radwright.training.loop import fit
from radwright.training.objectives import Supervised
from radwright.training.settings import TrainSettings

FP32 = {"device.name": "cpu", "device.precision": "fp32"}
SIZES = {
    "r2gen": {
        "model.backbone": "scratch",
        "model.image_size": 32,
        "model.width": 32,
        "model.feed_forward_width": 32,
        "model.heads": 2,
        "model.decoder_layers": 1,
        "model.min_word_count": 1,
        "model.max_tokens": 48,
    },
    **tiny_ekagen.SIZES,
    **tiny_promptmrg.SIZES,
    **tiny_r2gengpt.SIZES,
    **tiny_vision_language.SIZES,
    **tiny_ct.SIZES,
    "encoder-decoder": {"model.language_model": tiny_network("bart"), "model.trained": "all"},
    "decoder-only": {"model.language_model": tiny_network("llama")},
}
QUICK = SIZES["r2gen"] | FP32 | {"train.epochs": 2}


def tiny_model(studies, family="r2gen", changes=None):
    overrides = SIZES[family] | FP32 | (changes or {})
    device = choose_device(overrides)
    settings = FAMILIES[family].plan("default", len(studies), device, overrides).model
    torch.manual_seed(0)
    model = FAMILIES[family].create(settings, [study.findings for study in studies])
    return model.place_on(device).eval()


def overfit(model, studies, epochs=120):
    settings = TrainSettings(epochs=epochs, learning_rate=5e-3)
    fit(model, Supervised(model, studies, "findings", studies), settings, None, seed=0)
    return model


def prepared(model, studies):
    """As `train` readies a new model, though a teacher learns for only a few steps."""
    model.cache_features(studies)
    model.prepare(studies)
    texts = [study.findings for study in studies]
    model.build_aids(Lessons(studies, texts, lambda other: overfit(other, studies, epochs=5)))
    return model.eval()
