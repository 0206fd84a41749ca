"""R2Gen as a report model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.backbone import Backbone
from radwright.models.interface import Plan
from radwright.models.r2gen.settings import R2GenSettings, plan
from radwright.models.r2gen.transformer import MemoryDrivenModel, learn_vocabulary
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study

_STUDIES_FOR_STATISTICS = 2048


class R2Gen(MemoryDrivenModel):
    reads = "xray"
    settings: R2GenSettings

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @classmethod
    def create(cls, settings: R2GenSettings, texts: Sequence[str]) -> Self:
        vocabulary = learn_vocabulary(settings, texts)
        backbone = Backbone.load(settings.backbone, settings.image_size, settings.backbone_layers)
        return cls(settings, XrayEncoder(backbone, settings), vocabulary)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed = R2GenSettings(**settings)
        return cls.restored(folder, parsed, XrayEncoder.load(folder, parsed))

    @torch.no_grad()
    def prepare(self, studies: Sequence[Study]) -> None:
        if not (self.settings.standardise and self.encoder.frozen):
            return
        sample = studies[:: 1 + len(studies) // _STUDIES_FOR_STATISTICS]
        self.eval()
        with self.device.autocast():
            tokens = torch.cat([self.features([study])[0] for study in sample])
        self.transformer.encoder.scaler.fit(tokens)
