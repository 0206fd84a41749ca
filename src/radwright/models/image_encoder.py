"""What X-ray and CT encoders share, and what the models that read through one do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

import torch
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.models.backbone import SCRATCH
from radwright.models.file_cache import FileCache
from radwright.models.interface import Condition, ReportModel
from radwright.models.scaler import FeatureScaler
from radwright.studies.study import Study

_STUDIES_FOR_STATISTICS = 2048
_EVIDENCE_TOKENS = 64


class ImageEncoder(nn.Module, ABC):
    """A study's image files to features, from the disk cache while the backbone is frozen."""

    token_count: int
    """Of one file."""
    feature_width: int
    fixed = False
    """Whether it is known never to have been trained on the studies."""

    def __init__(self, backbone_name: str) -> None:
        super().__init__()
        self.pretrained = backbone_name != SCRATCH
        self._features: FileCache | None = None

    @abstractmethod
    def save(self, checkpoint: Path) -> None: ...

    @abstractmethod
    def fingerprint(self, device: Device) -> str:
        """A name for all that features depend on besides the file."""

    @abstractmethod
    def file_digest(self, path: Path) -> str: ...

    @abstractmethod
    def _run(self, paths: Sequence[Path]) -> Tensor:
        """[files, tokens, width]"""

    @property
    @abstractmethod
    def _files_at_once(self) -> int: ...

    @property
    def frozen(self) -> bool:
        return not next(self.parameters()).requires_grad

    @property
    def _place(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def _augmenting(self) -> bool:
        return False

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for backbone in self.children():  # frozen means its running statistics too
            backbone.train(mode and not self.frozen)
        return self

    def prepare(self, studies: Sequence[Study]) -> None:
        """Take from the training studies whatever statistics a new backbone needs."""

    def cache_features(self, studies: Sequence[Study], device: Device) -> None:
        if not self.frozen or self._augmenting:
            return

        @torch.no_grad()
        def compute(paths: Sequence[Path]) -> Tensor:
            with device.autocast():
                return self._run(paths).half()

        self._features = FileCache("features", self.fingerprint(device), self.file_digest)
        self._features.fill(
            image_paths(studies),
            compute,
            row_bytes=self.token_count * self.feature_width * torch.half.itemsize,
            batch_size=self._files_at_once,
            task="Encoding images",
        )

    def forward(self, studies: Sequence[Study]) -> list[Tensor]:
        """For each study, the tokens of all its files: [files × tokens, width]."""
        paths = image_paths(studies)
        features = self._features.rows(paths) if self._features and not self._augmenting else None
        if features is None:
            features = self._run(paths)
        if self.frozen:  # rounded as the cache rounds, so that results never depend on it
            features = features.half()
        files = features.to(self._place).float().split([len(s.image_names) for s in studies])
        return [tokens.flatten(0, 1) for tokens in files]

    def pooled(self, features: Sequence[Tensor], most_tokens: int) -> Tensor:
        """[studies, tokens, width]: the mean of each study's views, with runs of tokens merged."""
        count = self.token_count
        channels = torch.stack([each.unflatten(0, (-1, count)).mean(0).T for each in features])
        return nn.functional.adaptive_avg_pool1d(channels, min(count, most_tokens)).mT


class ImageReportModel(ReportModel[Condition]):
    encoder: ImageEncoder

    def input_fingerprint(self, study: Study) -> str:
        return digest([self.encoder.file_digest(path) for path in study.images])

    def cache_features(self, studies: Sequence[Study]) -> None:
        self.encoder.cache_features(studies, self.device)

    def prepare(self, studies: Sequence[Study]) -> None:
        self.encoder.prepare(studies)

    @torch.no_grad()
    def fit_scaler(self, scaler: FeatureScaler, studies: Sequence[Study]) -> None:
        """A backbone that is trained would outgrow its statistics, so its scaler is left idle."""
        if self.encoder.frozen:
            sample = studies[:: 1 + len(studies) // _STUDIES_FOR_STATISTICS]
            self.eval()
            with self.device.autocast():
                scaler.fit(torch.cat([self.encoder([study])[0] for study in sample]))

    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        features: list[Tensor] = self.encoder(studies)
        return features

    @property
    def evidence_encoder(self) -> ImageEncoder:
        """The one that regressions read. A family may hold a frozen one beside its own."""
        return self.encoder

    @property
    def evidence_kind(self) -> Literal["fixed", "learnt"]:
        return "fixed" if self.evidence_encoder.fixed else "learnt"

    def evidence(self, studies: Sequence[Study]) -> Tensor:
        return self.evidence_encoder.pooled(self.evidence_encoder(studies), _EVIDENCE_TOKENS)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters() if self.encoder.pretrained else iter(())


def image_paths(studies: Sequence[Study]) -> list[Path]:
    return [path for study in studies for path in study.images]
