"""R2Gen as a report model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.interface import Plan
from radwright.models.r2gen.settings import R2GenSettings, plan
from radwright.models.r2gen.transformer import MemoryDrivenModel
from radwright.models.vocabulary import learn_vocabulary
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study


class R2Gen(MemoryDrivenModel):
    reads = "xray"
    settings: R2GenSettings

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @classmethod
    def create(cls, settings: R2GenSettings, texts: Sequence[str]) -> Self:
        vocabulary = learn_vocabulary(settings, texts)
        return cls(settings, XrayEncoder.create(settings), vocabulary)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed = R2GenSettings(**settings)
        return cls.restored(folder, parsed, XrayEncoder.load(folder, parsed))

    def prepare(self, studies: Sequence[Study]) -> None:
        if self.settings.standardise:
            self.fit_scaler(self.transformer.encoder.scaler, studies)
