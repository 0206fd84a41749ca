"""A study's X-rays to features."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from pydantic import Field, PositiveInt
from torch import Tensor

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.hub import PROVENANCE
from radwright.core.settings import Overrides, Settings
from radwright.core.weights import weights_digest
from radwright.imaging.threads import in_threads
from radwright.imaging.xray import READER_VERSION, image_digest, open_xray, random_view, read_xray
from radwright.models.backbone import SCRATCH, Backbone
from radwright.models.checkpoint import MANIFEST
from radwright.models.image_encoder import ImageEncoder, image_paths
from radwright.models.read_ahead import pinned
from radwright.studies.study import Study

DEFAULT_BACKBONE = "facebook/dinov2-small"

_FOLDER = "backbone"
_QUERIES_AND_VALUES = {"q_proj", "v_proj", "query", "value"}
_IMAGES_AT_ONCE = {"cpu": 4, "cuda": 64}  # a small batch stays in a processor's caches
_MOST_OPEN_PIXELS = 2**27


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
        self.fixed = not (settings.train_backbone or _may_be_ours(Path(settings.backbone)))
        self._adapted = False
        _, self.token_count, self.feature_width = _trial_features(backbone, settings).shape

    @classmethod
    def create(cls, settings: XraySettings) -> Self:
        backbone = Backbone.load(settings.backbone, settings.image_size, settings.backbone_layers)
        return cls(backbone, settings)

    @classmethod
    def load(cls, checkpoint: Path, settings: XraySettings) -> Self:
        return cls(Backbone.load(hub.saved(checkpoint / _FOLDER)), settings)

    def save(self, checkpoint: Path) -> None:
        self._plain_backbone().save(checkpoint / _FOLDER)

    def adapt(self, rank: int, dropout: float) -> None:
        """Train adapters on the attention's queries and values. Saving folds them in."""
        from radwright.models.text.adapters import add_adapters  # PEFT is slow to import

        names = {name.rpartition(".")[2] for name, _ in self.backbone.named_modules()}
        if not (adapted := sorted(names & _QUERIES_AND_VALUES)):
            raise UserError(
                f"{self.settings.backbone} has no attention layers to adapt. Choose a vision "
                "transformer, or another model.mode."
            )
        add_adapters(self.backbone.network, rank, dropout, adapted, scale=1)
        self.fixed, self._adapted = False, True

    @property
    def frozen(self) -> bool:
        return not any(weights.requires_grad for weights in self.parameters())

    def fingerprint(self, device: Device) -> str:
        config = self.backbone.network.config.to_dict()
        return digest(
            weights_digest(self._plain_backbone()),
            {key: str(config[key]) for key in config.keys() - PROVENANCE},
            self.backbone.preprocessing,
            self.settings.grid,
            READER_VERSION,
            device.arithmetic,
        )

    def prefetch(self, studies: Sequence[Study]) -> None:
        if self._cropping:
            self._ahead.start(self._open, image_paths(studies))
        else:
            super().prefetch(studies)

    def _plain_backbone(self) -> Backbone:
        if not self._adapted:
            return self.backbone
        from radwright.models.text.adapters import without_adapters

        return without_adapters(self.backbone)

    def _fresh_digest(self, path: Path) -> str:
        return image_digest(path)

    @property
    def _files_at_once(self) -> int:
        return _IMAGES_AT_ONCE[self._place.type]

    def _part_size(self, paths: Sequence[Path]) -> int:
        return len(paths) if self.backbone.training else self._files_at_once  # for batch norms

    @property
    def _augmenting(self) -> bool:
        return self.training and self.settings.augment

    @property
    def _cropping(self) -> bool:
        return self._augmenting

    def _read(self, paths: Sequence[Path]) -> Tensor:
        pictures = in_threads(partial(read_xray, size=self.backbone.size), paths)
        return torch.from_numpy(np.stack(list(pictures)))

    def _encode(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.backbone(inputs, self.settings.grid)
        return features

    def _run(self, paths: Sequence[Path]) -> Tensor:
        if not self._cropping:
            return super()._run(paths)
        pixels = pinned(self._random_views(paths), self._place).to(self._place, non_blocking=True)
        return torch.cat([self._encode(part) for part in pixels.split(self._part_size(paths))])

    def _random_views(self, paths: Sequence[Path]) -> Tensor:
        """Files are decoded ahead, but cropped only now, so that the draws keep their order."""
        size, seeds = self.backbone.size, torch.randint(2**62, (len(paths),)).tolist()

        def view(of: tuple[Path, int, Image | None]) -> NDArray[np.float32]:
            path, seed, picture = of
            return random_view(picture or open_xray(path, size), size, np.random.default_rng(seed))

        views = in_threads(view, zip_longest(paths, seeds, self._ahead.take(self._open, paths)))
        return torch.from_numpy(np.stack(list(views)))

    def _open(self, paths: Sequence[Path]) -> list[Image]:
        """As many of the first pictures as may be held at their full size."""
        pictures, room = [], _MOST_OPEN_PIXELS
        for picture in in_threads(partial(open_xray, size=self.backbone.size), paths):
            pictures.append(picture)
            if (room := room - picture.width * picture.height) < 0:
                break
        return pictures


@torch.no_grad()
def _trial_features(backbone: Backbone, settings: XraySettings) -> Tensor:
    ramp = torch.linspace(0, 1, backbone.size).expand(1, backbone.size, -1)
    generator_state = torch.get_rng_state()
    try:
        features: Tensor = backbone(ramp, settings.grid)
    except (RuntimeError, ValueError):
        raise UserError(
            f"{settings.backbone} does not take {backbone.size} × {backbone.size} pixels. "
            "Change model.image_size, or choose another backbone."
        ) from None
    has_drawn = not generator_state.equal(torch.get_rng_state())
    if has_drawn and not torch.allclose(features, backbone(ramp, settings.grid), atol=1e-3):
        raise UserError(f"{settings.backbone} masks images at random. Choose another backbone.")
    return features


def _may_be_ours(backbone: Path) -> bool:
    """A checkpoint's backbone may have been trained on the very studies that it is now given."""
    if not backbone.is_dir():  # a hub name, or a folder that has moved and cannot be asked
        return backbone.name == _FOLDER
    # A family's second encoder lies one folder deeper.
    return any((folder / MANIFEST).is_file() for folder in backbone.resolve().parents[:2])
