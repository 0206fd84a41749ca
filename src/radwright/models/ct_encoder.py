"""A study's CT volumes to features. Volumes are read as they are needed, a few at a time."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import PositiveInt, model_validator
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn import functional

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.sequences import thinned
from radwright.core.settings import Overrides
from radwright.core.weights import weights_digest
from radwright.imaging.threads import in_threads
from radwright.imaging.volume import READER_VERSION, Grid, read_volume, volume_digest
from radwright.models.backbone import SCRATCH
from radwright.models.checkpoint import Checkpoint
from radwright.models.ct_vit import CtVit, Deviations, VitSettings
from radwright.models.file_cache import FileCache
from radwright.models.image_encoder import ImageEncoder, image_paths
from radwright.studies.study import Study

_WEIGHTS_FILE = "ct_encoder.safetensors"
_VOXELS_AT_ONCE = 2**25
_MOST_READERS = 4  # each holds a whole volume at the scanner's resolution
_VOLUMES_FOR_STATISTICS = 256
_STORED = np.dtype(np.int16)


class CtSettings(VitSettings):
    backbone: str = SCRATCH
    """A CT checkpoint whose encoder to start from, or `scratch`."""
    train_backbone: bool = True
    pooling: PositiveInt = 1
    """Tokens are averaged in cubes of this side."""

    @model_validator(mode="after")
    def _check_encoder(self) -> Self:
        if self.backbone == SCRATCH and not self.train_backbone:
            raise ValueError("an untrained CT encoder cannot be frozen; name a backbone")
        if any(count % self.pooling for count in self.patch_counts):
            raise ValueError("pooling must divide the number of patches along each axis")
        return self

    @property
    def grid(self) -> Grid:
        step, pixel = self.field_of_view / self.slices, self.field_of_view / self.image_size
        return Grid(
            shape=(self.slices, self.image_size, self.image_size), spacing=(step, pixel, pixel)
        )


class CtEncoder(ImageEncoder):
    """While it trains, the cache holds the prepared volumes; once it is frozen, their features."""

    def __init__(self, settings: CtSettings) -> None:
        super().__init__(settings.backbone)
        self.settings = settings
        self.vit = CtVit(settings).requires_grad_(settings.train_backbone)
        self.token_count = math.prod(settings.patch_counts) // settings.pooling**3
        self.feature_width = settings.vit_width
        self._volumes: FileCache | None = None

    @classmethod
    def create(cls, settings: CtSettings) -> Self:
        encoder = cls(settings)
        if settings.backbone != SCRATCH:
            encoder.vit.load_state_dict(_trained_vit(settings.backbone).state_dict())
        return encoder

    @classmethod
    def load(cls, checkpoint: Path, settings: CtSettings) -> Self:
        encoder = cls(settings)
        load_model(encoder.vit, checkpoint / _WEIGHTS_FILE)
        return encoder

    def save(self, checkpoint: Path) -> None:
        save_model(self.vit, str(checkpoint / _WEIGHTS_FILE))

    def fingerprint(self, device: Device) -> str:
        return digest(
            weights_digest(self.vit),
            self.settings.model_dump(include={*VitSettings.model_fields, "pooling"}),
            READER_VERSION,
            device.arithmetic,
        )

    def prepare(self, studies: Sequence[Study]) -> None:
        if isinstance(self.vit.embed, Deviations) and not self.pretrained:
            parts = self._inputs(image_paths(thinned(studies, _VOLUMES_FOR_STATISTICS)))
            self.vit.embed.fit(self.vit.patches(one)[0] for part in parts for one in part.split(1))

    def _fresh_digest(self, path: Path) -> str:
        return volume_digest(path)

    @property
    def _cacheable(self) -> bool:
        return True

    def _fill_cache(self, paths: Iterable[Path], device: Device) -> None:
        grid = self.settings.grid
        depends_on = grid.shape, grid.spacing, READER_VERSION
        self._volumes = FileCache("volumes", depends_on, self.file_digest)
        if self.frozen:
            super()._fill_cache(paths, device)
            return
        self._volumes.fill(
            paths,
            self._prepared,
            row_bytes=math.prod(grid.shape) * _STORED.itemsize,
            batch_size=self._files_at_once,
            task="Preparing volumes",
        )

    @property
    def _encoded_at_once(self) -> int:
        return max(_VOXELS_AT_ONCE // math.prod(self.settings.grid.shape), 1)

    @property
    def _files_at_once(self) -> int:
        """Enough for all readers, even where the network takes one volume at a time."""
        return self._encoded_at_once * math.ceil(_MOST_READERS / self._encoded_at_once)

    def _encode(self, inputs: Tensor) -> Tensor:
        pooled = [
            functional.avg_pool3d(self.vit(volumes).float().movedim(-1, 1), self.settings.pooling)
            for volumes in inputs.split(self._encoded_at_once)
        ]
        return torch.cat([tokens.flatten(2).mT for tokens in pooled])

    def _read(self, paths: Sequence[Path]) -> Tensor:
        volumes = self._volumes.rows(paths) if self._volumes else None
        return self._prepared(paths) if volumes is None else volumes

    def _prepared(self, paths: Sequence[Path]) -> Tensor:
        """In whole Hounsfield units, cached or not, so that the cache changes no result."""

        def read(path: Path) -> NDArray[np.int16]:
            hounsfield = read_volume(path, self.settings.grid)
            hounsfield.clip(max=np.iinfo(_STORED).max, out=hounsfield)
            return hounsfield.round(out=hounsfield).astype(_STORED)

        return torch.from_numpy(np.stack(list(in_threads(read, paths, _MOST_READERS))))


def default_sizes(study_count: int, device: Device) -> dict[str, Any]:
    """The whole chest on a coarse grid, for an encoder that learns from nothing."""
    if study_count < 5_000 or device.place.type == "cpu":
        sizes = {"slices": 64, "image_size": 96, "patch_slices": 8, "patch_size": 12}
        sizes |= {"vit_width": 128, "vit_heads": 4, "vit_layers": 1}
    else:
        sizes = {"slices": 96, "image_size": 144, "patch_slices": 8, "patch_size": 12}
        sizes |= {"vit_width": 256, "vit_heads": 8, "vit_layers": 3}
    return sizes | {"standardise": True}


def with_backbone(overrides: Overrides) -> Overrides:
    """The overrides, and the sizes of the trained encoder that they name, which starts frozen."""
    backbone = overrides.get("model.backbone", SCRATCH)
    if backbone == SCRATCH:
        return overrides
    theirs = _trained_vit(backbone).settings
    sizes = {f"model.{name}": getattr(theirs, name) for name in VitSettings.model_fields}
    if fixed := sorted(sizes.keys() & overrides.keys()):
        raise UserError(f"{backbone} fixes {', '.join(fixed)}. Drop that, or model.backbone.")
    return {"model.train_backbone": False, **sizes, **overrides}


def _trained_vit(checkpoint: str) -> CtVit:
    model = Checkpoint.load(checkpoint, Device(torch.device("cpu"))).model
    encoder = getattr(model, "encoder", None)
    if not isinstance(encoder, CtEncoder):
        raise UserError(f"{checkpoint} does not read CT. Give a ct2rep or 3d-ct-gpt checkpoint.")
    return encoder.vit
