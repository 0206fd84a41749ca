"""Models small enough to train inside a test."""

import tiny_ct
import torch
from tiny_summarisers import tiny_network

from radwright.core.device import choose_device
from radwright.models.interface import FAMILIES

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
