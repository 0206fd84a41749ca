"""EKAGen's X-ray encoder: DETR's way with a ResNet, dimmed pixels, and its own augmentation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from transformers import ResNetModel

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.models.backbone import Backbone
from radwright.models.ekagen.settings import EKAGenSettings
from radwright.models.image_encoder import by_study, image_paths
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study

_JITTER = 0.2


class PixelEncoder(XrayEncoder):
    settings: EKAGenSettings

    def __init__(self, backbone: Backbone, settings: EKAGenSettings) -> None:
        network = backbone.network
        if settings.detr_resnet and not isinstance(network, ResNetModel):
            raise UserError(f"{settings.backbone} is not a ResNet. Set model.detr_resnet=false.")
        if settings.detr_resnet:
            _dilate(network.encoder.stages[-1])
        super().__init__(backbone, settings)
        self._untrained: list[nn.Module] = []
        if settings.detr_resnet:
            norms = [part for part in network.modules() if isinstance(part, nn.BatchNorm2d)]
            self._untrained = [network.embedder, network.encoder.stages[0], *norms]
        for part in self._untrained:
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self._untrained:
            part.eval()
        return self

    def fingerprint(self, device: Device) -> str:
        plain = super().fingerprint(device)
        return digest(plain, "dilated") if self.settings.detr_resnet else plain

    def dimmed(self, studies: Sequence[Study], brightness: Tensor) -> list[Tensor]:
        """As `forward`, with each view's pixels scaled by `brightness` [views, size, size]."""
        return by_study(self._run(image_paths(studies), brightness).float(), studies)

    @property
    def _cropping(self) -> bool:
        return False

    def _run(self, paths: Sequence[Path], brightness: Tensor | None = None) -> Tensor:
        if brightness is None and not self._augmenting:
            return super()._run(paths)
        pixels = torch.cat(list(self._inputs(paths)))
        if brightness is not None:
            pixels = pixels * brightness
        if self._augmenting:
            pixels = torch.stack([_augmented(picture) for picture in pixels])
        return self._encode(pixels)


def _dilate(stage: nn.Module) -> None:
    """Keep the stage's resolution. The blocks after its stride reach as far as they did."""
    for number, block in enumerate(stage.get_submodule("layers").children()):
        for part in block.modules():
            if isinstance(part, nn.Conv2d):
                part.stride = 1, 1
                if number and part.kernel_size == (3, 3):
                    part.dilation = part.padding = 2, 2


def _augmented(picture: Tensor) -> Tensor:
    """Any of the eight quarter turns and mirror images, with jittered brightness and contrast."""
    mirrored, turns = divmod(int(torch.randint(8, ())), 4)
    picture = (picture.flip(1) if mirrored else picture).rot90(turns)
    brightness, contrast = torch.empty(2).uniform_(1 - _JITTER, 1 + _JITTER).tolist()
    jittered: Tensor = brightness * picture.mean().lerp(picture, contrast)
    return jittered.clamp(0, 1)
