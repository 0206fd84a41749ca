"""Files laid out as R2GenGPT's published code saves them, at a tiny size."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_r2gengpt import tiny_swin
from tiny_summarisers import tiny_network
from torch.nn import functional

from radwright.core.errors import UserError
from radwright.imaging.xray import read_xray
from radwright.models.backbone import Backbone
from radwright.models.r2gengpt.published import from_published


def published(mode):
    """What a mode saves, and the whole Swin that it stands for."""
    torch.manual_seed(0)
    swin = load_file(Path(tiny_swin(), "model.safetensors"))  # saved under transformers 4's names
    state = {f"{part}.bias": torch.randn(32) for part in ("llama_proj", "layer_norm")}
    state |= {"llama_proj.weight": torch.randn(32, 16), "layer_norm.weight": torch.randn(32)}
    for name, weights in swin.items():
        if mode == "deep":
            state[f"visual_encoder.{name}"] = weights.add_(0.1 * torch.randn_like(weights))
        elif mode == "delta" and name.endswith(("self.query.weight", "self.value.weight")):
            down, up = 0.3 * torch.randn(16, len(weights)), 0.3 * torch.randn(len(weights), 16)
            layer = f"visual_encoder.base_model.model.{name.removesuffix('.weight')}"
            state |= {f"{layer}.lora_A.default.weight": down, f"{layer}.lora_B.default.weight": up}
            weights += up @ down
    return state, swin


def imported(state, folder, **inputs):
    torch.save({"model": state, "config": {}, "epoch": 1, "step": 9}, folder / "weights.pth")
    inputs = {"backbone": tiny_swin(), "language_model": tiny_network("llama"), **inputs}
    return from_published(folder / "weights.pth", **inputs)


@torch.no_grad()
@pytest.mark.parametrize("mode", ["shallow", "delta", "deep"])
def test_an_imported_model_builds_the_published_prompt(mode, phantoms, tmp_path):
    state, swin = published(mode)
    model, _ = imported(state, tmp_path)
    assert model.settings.mode == mode
    assert any(".lora_" in name for name in state) == (mode == "delta")

    folder = shutil.copytree(tiny_swin(), tmp_path / "swin")
    save_file(swin, folder / "model.safetensors")
    pixels = torch.from_numpy(np.stack([read_xray(path, 32) for path in phantoms[0].images]))
    patches = Backbone.load(str(folder))(pixels, None).mean(0)
    mapped = functional.linear(patches, state["llama_proj.weight"], state["llama_proj.bias"])
    image = functional.layer_norm(
        mapped, [32], state["layer_norm.weight"], state["layer_norm.bias"]
    )
    start = 1 + len(model.language.tokens.of("Human: <Img>"))
    assert model.encode(phantoms[:1])[0][start : start + len(image)].allclose(image, atol=1e-2)


def test_the_dataset_sets_the_lengths_and_the_cleaning(tmp_path):
    model, decoding = imported(published("shallow")[0], tmp_path, dataset="iu")
    assert (model.settings.max_tokens, decoding.min_tokens, decoding.max_tokens) == (60, 40, 100)
    assert model.token_count("The HEART (normal).") == model.token_count("the heart normal")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer_norm.bias": None}, "lack layer_norm.bias"),
        ({"llama_proj.weight": None}, "lack llama_proj.weight"),
        ({"embed_tokens.weight": torch.ones(2)}, "extra tensor, embed_tokens"),
        ({"layer_norm.bias": torch.ones(1)}, r"layer_norm.bias has shape \[1\]"),
        ({"llama_proj.weight": torch.ones(8, 16)}, "import.language_model"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(changes, message, tmp_path):
    state = {name: t for name, t in (published("shallow")[0] | changes).items() if t is not None}
    with pytest.raises(UserError, match=message):
        imported(state, tmp_path)
