"""What training, alignment and generation need of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import torch
from torch import Tensor, nn

from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.registry import Registry
from radwright.core.settings import Overrides, Settings
from radwright.models.decoding import Decoding
from radwright.models.sharding import shard_frozen_weights
from radwright.studies.study import Study

Condition = TypeVar("Condition")
Input = Literal["xray", "ct", "text"]

FAMILIES: Registry[type["ReportModel[Any]"]] = Registry(
    "model",
    {
        "r2gen": "radwright.models.r2gen.model:R2Gen",
        "ekagen": "radwright.models.ekagen.model:EKAGen",
        "promptmrg": "radwright.models.promptmrg.model:PromptMRG",
        "r2gengpt": "radwright.models.r2gengpt.model:R2GenGPT",
        "vision-language": "radwright.models.vision_language.model:VisionLanguage",
        "ct2rep": "radwright.models.ct2rep:CT2Rep",
        "3d-ct-gpt": "radwright.models.ctgpt:CtGpt",
        "encoder-decoder": "radwright.models.summary.encoder_decoder:EncoderDecoder",
        "decoder-only": "radwright.models.summary.decoder_only:DecoderOnly",
    },
    group="radwright.models",
)


@dataclass(frozen=True)
class Plan:
    """A family's choices for a preset, a corpus and a machine, before anything is loaded."""

    model: Settings
    training: dict[str, Any]
    """Values for the `train` settings."""
    decoding: Decoding


@dataclass(frozen=True)
class Lessons:
    """The training split, as a family sees it when it builds a bank, prototypes or a teacher."""

    studies: Sequence[Study]
    texts: Sequence[str]
    teach: Callable[["ReportModel[Any]"], None]
    """Train another model on them, as the model itself will be trained."""


class ReportModel(nn.Module, ABC, Generic[Condition]):
    """A study goes in, text comes out.

    `features` → `condition` → `log_probs`, `loss` or `generate`. One condition serves all of a
    study's texts.
    """

    reads: ClassVar[Input] = "xray"
    """What it needs of a study: X-rays, a CT volume, or the findings."""
    alignment_plan: ClassVar[Mapping[str, Any]] = {}
    """Values for the `align` settings, where the usual defaults do not suit the family."""
    training_material: ClassVar[str] = ""
    """For the model card: what a checkpoint keeps of its training reports, besides weights."""
    settings: Settings
    device = Device(torch.device("cpu"))

    @classmethod
    @abstractmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan: ...

    @classmethod
    @abstractmethod
    def create(cls, settings: Any, texts: Sequence[str]) -> Self:
        """An untrained model for a corpus of training texts."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self: ...

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs besides the settings."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A name for all that scores depend on in the model: weights, settings, precision."""

    @abstractmethod
    def input_fingerprint(self, study: Study) -> str:
        """A name for all that scores depend on in a study."""

    @abstractmethod
    def cache_features(self, studies: Sequence[Study]) -> None:
        """Compute ahead, and keep on disk, whatever of `features` is frozen."""

    @abstractmethod
    def prepare(self, studies: Sequence[Study]) -> None:
        """Build from the training studies whatever a new model needs before its first step."""

    @abstractmethod
    def features(self, studies: Sequence[Study]) -> list[Tensor]: ...

    @abstractmethod
    def condition(self, features: Sequence[Tensor]) -> Condition: ...

    @abstractmethod
    def log_probs(
        self, condition: Condition, texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        """log π(text | study) in fp32, summed over each text. `owners` says whose text each is."""

    @abstractmethod
    def generate(self, condition: Condition, decoding: Decoding) -> list[str]: ...

    @abstractmethod
    def token_count(self, text: str) -> int:
        """How many tokens `log_probs` sums over."""

    @abstractmethod
    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        """Those that supervised training moves more gently, if at all."""

    @abstractmethod
    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        """The text side, which is all that alignment trains."""

    @property
    @abstractmethod
    def width(self) -> int:
        """Of the text decoder. Learning rates scale with it."""

    def lasting_fingerprint(self) -> str:
        """As `fingerprint`, and equal for the same model in another process."""
        return self.fingerprint()

    def loss(self, condition: Condition, texts: Sequence[str]) -> Tensor:
        """The supervised loss of one text a study, summed over tokens and studies."""
        return -self.log_probs(condition, texts, range(len(texts))).sum()

    def encode(self, studies: Sequence[Study]) -> Condition:
        return self.condition(self.features(studies))

    def write(self, studies: Sequence[Study], decoding: Decoding) -> Iterator[list[str]]:
        """The studies' texts in order, some at a time."""
        size = decoding.batch_size
        for start in range(0, len(studies), size):
            self.prefetch(studies[start + size : start + 2 * size])
            yield self.generate(self.encode(studies[start : start + size]), decoding)

    def prefetch(self, studies: Sequence[Study]) -> None:
        """Start reading the inputs of the batch after the one that is about to be encoded."""

    def encoding_once(self) -> AbstractContextManager[None]:
        """Within, it may hold each study's features in memory, as they will be read again."""
        return nullcontext()

    def language_layers(self) -> Sequence[nn.Module]:
        """The decoder layers of its causal language model, if any, which FSDP shards."""
        return ()

    @property
    def evidence_kind(self) -> Literal["fixed", "learnt"] | None:
        """Whether training has shaped its `evidence`. None if it has none."""
        return None

    def evidence(self, studies: Sequence[Study]) -> Tensor:
        """What a diagnosis head reads of each study: [studies, a few tokens, width]."""
        raise NotImplementedError

    def note_cuts(self, studies: Sequence[Study]) -> None:
        """Say how many of the studies are too long to be read whole."""

    def expect(self, texts: Sequence[str]) -> None:
        """Before alignment: it must be able to write these, whatever words are new in them."""

    def build_aids(self, lessons: Lessons) -> None:
        """After `prepare`: build what the family takes from the training reports on the side."""

    def begin_step(self, number: int) -> None:
        """Before each training step. All processes and passes that share it get one number."""

    def end_epoch(self, studies: Sequence[Study], texts: Sequence[str]) -> None:
        """After each supervised epoch, in eval mode, with the val studies, of which may be none."""

    def begin_stage(self, freeze_last: int) -> None:
        """Get ready for a supervised stage that leaves each stack's last layers as they are."""
        if freeze_last:
            raise UserError("Only a summariser can freeze its last layers. Drop freeze_last.")

    def place_on(self, device: Device) -> Self:
        self.device = device
        if device.sharded:  # first, or the whole model would have to fit one GPU
            shard_frozen_weights(self.language_layers(), device.place)
        return self.to(device.place)

    def freeze_for_alignment(self) -> None:
        self.eval().requires_grad_(False)
        for parameter in self.alignment_parameters():
            parameter.requires_grad_(True)
