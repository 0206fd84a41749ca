"""Any transformers image model, as a map from grey pixels to patch features."""

import json
from math import isqrt
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, ResNetConfig, ResNetModel

from radwright.core import hub
from radwright.core.errors import UserError
from radwright.models.folded_resnet import FoldedResNet, can_fold

SCRATCH = "scratch"
"""A small untrained ResNet, which needs no download."""

_PREPROCESSING_FILE = "preprocessor_config.json"


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, size: int, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.network = network
        self._folded: FoldedResNet | None = None
        self.size = size
        self.preprocessing = {"size": size, "image_mean": mean, "image_std": std}
        channels = getattr(network.config, "num_channels", 3)
        for name, values in (("mean", mean), ("std", std)):
            column = torch.tensor(values).flatten()[:channels].expand(channels)
            self.register_buffer(name, column[:, None, None].clone(), persistent=False)

    @classmethod
    def load(cls, name: str, size: int | None = None, layers: int | None = None) -> Self:
        """From the hub or a folder, at its published size and depth unless told others."""
        if name == SCRATCH:
            small = ResNetConfig(
                num_channels=1,
                embedding_size=16,
                hidden_sizes=[32, 64],
                depths=[1, 1],
                layer_type="basic",
            )
            return cls(ResNetModel(small), size or 64, [0.5], [0.25])
        config = hub.load(AutoConfig, name)
        if layers:
            tower = getattr(config, "vision_config", config)
            if layers > tower.to_dict().get("num_hidden_layers", 0):
                raise UserError(f"{name} cannot be cut to {layers} layers. Unset backbone_layers.")
            tower.num_hidden_layers = layers
            if hasattr(tower, "out_indices"):  # unused here, but checked when it is loaded again
                tower.out_indices = [layers]
        network = hub.load_model(AutoModel, name, config=config)
        network = getattr(network, "vision_model", network)  # the image tower of CLIP and its kin
        published = hub.read_json(name, _PREPROCESSING_FILE)
        if network.main_input_name != "pixel_values" or published is None:
            raise UserError(
                f"{name} is not an image model with a {_PREPROCESSING_FILE}. "
                "Choose a backbone such as facebook/dinov2-small."
            )
        normalised = published.get("do_normalize", True)
        return cls(
            network,
            size or _published_size(published),
            published.get("image_mean", [0.5]) if normalised else [0.0],
            published.get("image_std", [0.5]) if normalised else [1.0],
        )

    def save(self, folder: Path) -> None:
        # transformers renames weights between releases, and converts only what it saved itself.
        hub.save(folder, self.network)
        (folder / _PREPROCESSING_FILE).write_text(json.dumps(self.preprocessing))

    def forward(self, pixels: Tensor, grid: int | None) -> Tensor:
        """[images, size, size] to [images, tokens, width].

        The tokens are a class token where the model has one, then the patches, averaged down to
        `grid` × `grid` if that is fewer.
        """
        pixels = (pixels[:, None] - self.mean) / self.std
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        states = self._last_states(pixels)
        class_token = []
        if states.dim() == 3:
            side = isqrt(states.size(1))
            if states.size(1) > side**2:
                class_token.append(states[:, :1])
            states = states[:, -(side**2) :].transpose(1, 2).unflatten(2, (side, side))
        if grid and grid < states.size(-1):
            states = nn.functional.adaptive_avg_pool2d(states, grid)
        return torch.cat([*class_token, states.flatten(2).transpose(1, 2)], 1)

    def _last_states(self, pixels: Tensor) -> Tensor:
        if not can_fold(self.network, pixels):
            self._folded = None
            states: Tensor = self.network(pixel_values=pixels).last_hidden_state
            return states
        if not (self._folded and self._folded.is_up_to_date(self.network)):
            self._folded = FoldedResNet(self.network)
        return self._folded(pixels)


def _published_size(preprocessing: dict[str, Any]) -> int:
    cropped = preprocessing.get("do_center_crop", True) and preprocessing.get("crop_size")
    size = cropped or preprocessing.get("size", 224)
    return int(size.get("height") or size["shortest_edge"] if isinstance(size, dict) else size)
