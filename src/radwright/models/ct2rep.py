"""CT2Rep (Hamamci et al.): CT-ViT in front of R2Gen's encoder-decoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.ct_encoder import CtEncoder, CtSettings, default_sizes, with_backbone
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.r2gen.settings import PAPER_TRAINING, TransformerSettings
from radwright.models.r2gen.transformer import MemoryDrivenModel
from radwright.models.vocabulary import learn_vocabulary


class CT2RepSettings(TransformerSettings, CtSettings):
    pass


PAPER = CT2RepSettings(codes=8192, cleaning="mimic", max_tokens=199)  # 200 with the opening
_PAPER_TRAINING = PAPER_TRAINING | {"epochs": 100, "batch_size": 2, "schedule": "constant"}


class CT2Rep(MemoryDrivenModel):
    reads = "ct"
    settings: CT2RepSettings

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        overrides = with_backbone(overrides)
        if preset == "paper":
            return Plan(PAPER.overridden(overrides), _PAPER_TRAINING, Decoding(batch_size=2))
        sizes = default_sizes(study_count, device)
        settings = CT2RepSettings(
            **sizes,
            width=sizes["vit_width"],
            feed_forward_width=2 * sizes["vit_width"],
            heads=4,
            encoder_layers=0,
            decoder_layers=2,
            patch_dropout=0.1,
            max_tokens=768,
        ).overridden(overrides)
        training = {"learning_rate": 2e-3 * min(128 / settings.width, 1), "batch_size": 16}
        return Plan(settings, training, Decoding())

    @classmethod
    def create(cls, settings: CT2RepSettings, texts: Sequence[str]) -> Self:
        return cls(settings, CtEncoder.create(settings), learn_vocabulary(settings, texts))

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed = CT2RepSettings(**settings)
        return cls.restored(folder, parsed, CtEncoder.load(folder, parsed))
