"""A study's X-rays to features."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.hub import PROVENANCE
from radwright.core.settings import Overrides, Settings
from radwright.core.weights import state_digest
from radwright.imaging.xray import READER_VERSION, image_digest, read_augmented_xray, read_xray
from radwright.models.backbone import SCRATCH, Backbone
from radwright.models.image_encoder import ImageEncoder
from radwright.models.text.adapters import add_adapters, folded_weights, without_adapters

DEFAULT_BACKBONE = "facebook/dinov2-small"

_FOLDER = "backbone"
_QUERIES_AND_VALUES = {"q_proj", "v_proj", "query", "value"}
_IMAGES_AT_ONCE = {"cpu": 4, "cuda": 64}  # a small batch stays in a processor's caches


class XraySettings(Settings):
    section = "model"

    backbone: str = DEFAULT_BACKBONE
    """A transformers image model, by hub name or folder, or `scratch`."""
    backbone_layers: PositiveInt | None = None
    """Use only this many of a vision transformer's layers."""
    train_backbone: bool = False
    image_size: int | None = Field(None, ge=32, le=2048)
    """By default, the backbone's own."""
    grid: PositiveInt | None = None
    """Patches are averaged down to this many a side."""
    augment: bool = False
    """Random crops and mirroring in supervised training. Mirroring swaps left and right."""


def backbone_defaults(overrides: Overrides) -> dict[str, Any]:
    """The settings that suit the chosen backbone, in any family."""
    backbone = overrides.get("model.backbone", DEFAULT_BACKBONE)
    return {
        # DINOv2's middle layers tell findings apart better than its last, at half the cost.
        "backbone_layers": 6 if backbone == DEFAULT_BACKBONE else None,
        "train_backbone": backbone == SCRATCH,
    }


class XrayEncoder(ImageEncoder):
    def __init__(self, backbone: Backbone, settings: XraySettings) -> None:
        super().__init__(settings.backbone)
        self.backbone = backbone.requires_grad_(settings.train_backbone).eval()
        self.settings = settings
        is_ours = Path(settings.backbone).name == _FOLDER  # perhaps trained on these very studies
        self.fixed = not (settings.train_backbone or is_ours)
        try:
            with torch.no_grad():
                ramp = torch.linspace(0, 1, backbone.size).expand(1, backbone.size, -1)
                first, second = (backbone(ramp, settings.grid) for _ in range(2))
        except (RuntimeError, ValueError):
            raise UserError(
                f"{settings.backbone} does not take {backbone.size} × {backbone.size} pixels. "
                "Change model.image_size, or choose another backbone."
            ) from None
        if not torch.allclose(first, second, atol=1e-3):
            raise UserError(f"{settings.backbone} masks images at random. Choose another backbone.")
        _, self.token_count, self.feature_width = first.shape

    @classmethod
    def create(cls, settings: XraySettings) -> Self:
        backbone = Backbone.load(settings.backbone, settings.image_size, settings.backbone_layers)
        return cls(backbone, settings)

    @classmethod
    def load(cls, checkpoint: Path, settings: XraySettings) -> Self:
        folder = checkpoint / _FOLDER
        if not folder.is_dir():  # or the path would be tried as a hub name
            raise FileNotFoundError(folder)
        return cls(Backbone.load(str(folder)), settings)

    def save(self, checkpoint: Path) -> None:
        without_adapters(self.backbone).save(checkpoint / _FOLDER)

    def adapt(self, rank: int, dropout: float) -> None:
        """Train adapters on the attention's queries and values. Saving folds them in."""
        names = {name.rpartition(".")[2] for name, _ in self.backbone.named_modules()}
        if not (adapted := sorted(names & _QUERIES_AND_VALUES)):
            raise UserError(
                f"{self.settings.backbone} has no attention layers to adapt. Choose a vision "
                "transformer, or another model.mode."
            )
        add_adapters(self.backbone.network, rank, dropout, adapted, scale=1)
        self.fixed = False

    @property
    def frozen(self) -> bool:
        return not any(weights.requires_grad for weights in self.parameters())

    def fingerprint(self, device: Device) -> str:
        config = self.backbone.network.config.to_dict()
        return digest(
            state_digest(folded_weights(self.backbone)),
            {key: str(config[key]) for key in config.keys() - PROVENANCE},
            self.backbone.preprocessing,
            self.settings.grid,
            READER_VERSION,
            device.arithmetic,
        )

    def file_digest(self, path: Path) -> str:
        return image_digest(path)

    @property
    def _files_at_once(self) -> int:
        return _IMAGES_AT_ONCE[self._place.type]

    @property
    def _augmenting(self) -> bool:
        return self.training and self.settings.augment

    def _run(self, paths: Sequence[Path]) -> Tensor:
        size = repeat(self.backbone.size)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            if self._augmenting:
                rngs = map(np.random.default_rng, torch.randint(2**62, (len(paths),)).tolist())
                pictures = list(pool.map(read_augmented_xray, paths, size, rngs))
            else:
                pictures = list(pool.map(read_xray, paths, size))
        pixels = torch.from_numpy(np.stack(pictures)).to(self._place)
        at_once = len(paths) if self.backbone.training else self._files_at_once
        return torch.cat(
            [self.backbone(part, self.settings.grid) for part in pixels.split(at_once)]
        )
