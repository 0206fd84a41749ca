"""R2GenGPT, small enough to train inside a test."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import SwinConfig, SwinModel

SIZES = {
    "r2gengpt": {
        "model.backbone": "scratch",
        "model.image_size": 32,
        "model.language_model": "scratch",
        "model.mode": "shallow",
        "model.visual_tokens": 2,
    }
}
_FOLDER = TemporaryDirectory()


@cache
def tiny_swin():
    """The folder of a Swin with random weights."""
    config = SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        SwinModel(config).save_pretrained(_FOLDER.name)
    Path(_FOLDER.name, "preprocessor_config.json").write_text(json.dumps({"size": 32}))
    return _FOLDER.name
