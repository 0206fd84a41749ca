"""What X-ray and CT encoders share, and what the models that read through one do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal, Self

import torch
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.sequences import in_batches, thinned
from radwright.imaging.faults import distinct_files
from radwright.imaging.threads import in_threads
from radwright.models.backbone import SCRATCH
from radwright.models.file_cache import FileCache
from radwright.models.interface import Condition, ReportModel
from radwright.models.read_ahead import ReadAhead, pinned
from radwright.models.scaler import FeatureScaler
from radwright.studies.study import Study

_STUDIES_FOR_STATISTICS = 2048
_EVIDENCE_TOKENS = 64
# The cache is built in runs of parts, and only a run's first part is waited for.
_MOST_PARTS_IN_A_RUN = 16
_MOST_BYTES_IN_A_RUN = 2**27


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
        self._digests: dict[str, str] = {}
        self._ahead = ReadAhead()
        self._remembered: dict[Path, Tensor] | None = None

    @abstractmethod
    def save(self, checkpoint: Path) -> None: ...

    @abstractmethod
    def fingerprint(self, device: Device) -> str:
        """A name for all that features depend on besides the file."""

    @abstractmethod
    def _fresh_digest(self, path: Path) -> str: ...

    @abstractmethod
    def _read(self, paths: Sequence[Path]) -> Tensor:
        """The backbone's input, on the CPU. It may be called in another thread."""

    @abstractmethod
    def _encode(self, inputs: Tensor) -> Tensor:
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

    @property
    def _cacheable(self) -> bool:
        return self.frozen and not self._augmenting

    @property
    def _uses_cache(self) -> bool:
        return self._features is not None and not self._augmenting

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for backbone in self.children():  # frozen means its running statistics too
            backbone.train(mode and not self.frozen)
        return self

    def prepare(self, studies: Sequence[Study]) -> None:
        """Take from the training studies whatever statistics a new backbone needs."""

    def cache_features(self, studies: Sequence[Study], device: Device) -> None:
        """Every command starts here, so nothing that was known of a file outlasts it."""
        self._ahead.forget()
        self._features, self._digests = None, {}
        if studies and self._cacheable:
            files = distinct_files(studies)
            digests = in_threads(self._fresh_digest, map(Path, files))
            self._digests = dict(zip(files, digests, strict=True))
            self._fill_cache(map(Path, files), device)

    def file_digest(self, path: Path) -> str:
        """As it was when the cache was filled, so that no batch has to visit the files."""
        return self._digests.get(str(path)) or self._fresh_digest(path)

    def prefetch(self, studies: Sequence[Study]) -> None:
        paths = image_paths(studies)
        if self._uses_cache:
            self._ahead.start(self._cached_features, paths)
        elif paths:
            self._ahead.start(self._pinned_inputs, paths[: self._part_size(paths)])

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Within, no file is encoded twice, though nothing is put on disk."""
        self._remembered = {}
        try:
            yield
        finally:
            self._remembered = None

    def forward(self, studies: Sequence[Study]) -> list[Tensor]:
        """For each study, the tokens of all its files: [files × tokens, width]."""
        paths = image_paths(studies)
        features = self._ahead.take(self._cached_features, paths) if self._uses_cache else None
        if features is None:
            features = self._run_unless_remembered(paths)
        if self.frozen:  # rounded as the cache rounds, so that results never depend on it
            features = features.half()
        features = features.to(self._place, non_blocking=True).float()
        return by_study(features, studies)

    def pooled(self, features: Sequence[Tensor], most_tokens: int) -> Tensor:
        """[studies, tokens, width]: the mean of each study's views, with runs of tokens merged."""
        count = self.token_count
        channels = torch.stack([each.unflatten(0, (-1, count)).mean(0).T for each in features])
        return nn.functional.adaptive_avg_pool1d(channels, min(count, most_tokens)).mT

    def _fill_cache(self, paths: Iterable[Path], device: Device) -> None:
        @torch.no_grad()
        def compute(paths: Sequence[Path]) -> Tensor:
            with device.autocast():
                parts = [self._encode(part).half() for part in self._inputs(paths)]
            return torch.cat(parts)  # autocast to bf16 refuses to join fp16

        row_bytes = self.token_count * self.feature_width * torch.half.itemsize
        fitting = _MOST_BYTES_IN_A_RUN // (row_bytes * self._files_at_once)
        run = self._files_at_once * min(max(fitting, 1), _MOST_PARTS_IN_A_RUN)
        cache = FileCache("features", self.fingerprint(device), self.file_digest)
        if cache.fill(paths, compute, row_bytes=row_bytes, batch_size=run, task="Encoding images"):
            self._features = cache

    def _cached_features(self, paths: Sequence[Path]) -> Tensor | None:
        rows = self._features.rows(paths) if self._features else None
        return None if rows is None else pinned(rows, self._place)

    def _run_unless_remembered(self, paths: Sequence[Path]) -> Tensor:
        if self._remembered is None:
            return self._run(paths)
        if new := [path for path in dict.fromkeys(paths) if path not in self._remembered]:
            self._remembered.update(zip(new, self._run(new), strict=True))
        return torch.stack([self._remembered[path] for path in paths])

    def _run(self, paths: Sequence[Path]) -> Tensor:
        return torch.cat([self._encode(part) for part in self._inputs(paths)])

    def _inputs(self, paths: Sequence[Path]) -> Iterator[Tensor]:
        """A few files at a time, on the device. The next few are read meanwhile."""
        parts = in_batches(paths, self._part_size(paths))
        for part in self._ahead.each(self._pinned_inputs, parts):
            yield part.to(self._place, non_blocking=True)

    def _pinned_inputs(self, paths: Sequence[Path]) -> Tensor:
        return pinned(self._read(paths), self._place)

    def _part_size(self, paths: Sequence[Path]) -> int:
        return self._files_at_once


class ImageReportModel(ReportModel[Condition]):
    encoder: ImageEncoder

    def input_fingerprint(self, study: Study) -> str:
        return digest([self.encoder.file_digest(path) for path in study.images])

    def cache_features(self, studies: Sequence[Study]) -> None:
        self.encoder.cache_features(studies, self.device)

    def prefetch(self, studies: Sequence[Study]) -> None:
        for part in self.children():
            if isinstance(part, ImageEncoder):
                part.prefetch(studies)

    def encoding_once(self) -> AbstractContextManager[None]:
        return self.evidence_encoder.remembering()

    def prepare(self, studies: Sequence[Study]) -> None:
        self.encoder.prepare(studies)

    @torch.no_grad()
    def fit_scaler(self, scaler: FeatureScaler, studies: Sequence[Study]) -> None:
        """A backbone that is trained would outgrow its statistics, so its scaler is left idle."""
        if self.encoder.frozen:
            sample = thinned(studies, _STUDIES_FOR_STATISTICS)
            self.eval()
            with self.device.autocast():
                scaler.fit(self.encoder([study])[0] for study in sample)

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


def by_study(features: Tensor, studies: Sequence[Study]) -> list[Tensor]:
    """[files, tokens, width] as each study's [files × tokens, width]."""
    return [own.flatten(0, 1) for own in features.split([len(s.image_names) for s in studies])]
