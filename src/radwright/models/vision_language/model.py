"""Any transformers image-text-to-text or vision-encoder-decoder model, tuned through LoRA."""

import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from PIL.Image import Image
from torch import Tensor, nn
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.sequences import in_batches
from radwright.core.settings import Overrides
from radwright.imaging.threads import in_threads
from radwright.imaging.xray import READER_VERSION, image_digest, read_picture
from radwright.models.decoding import Decoding, decode
from radwright.models.interface import Plan, ReportModel
from radwright.models.read_ahead import ReadAhead, pinned
from radwright.models.text.layers import layers_of
from radwright.models.text.log_probs import by_text
from radwright.models.vision_language.adapted import AdaptedNetwork, check_rank
from radwright.models.vision_language.architecture import Sight
from radwright.models.vision_language.captioner import Captioner
from radwright.models.vision_language.chat import Chat
from radwright.models.vision_language.processors import check_image_options, trying_image_options
from radwright.models.vision_language.settings import VisionLanguageSettings
from radwright.models.vision_language.sight_cache import SightCache
from radwright.models.vision_language.trial import check_agreement, unsupported
from radwright.studies.study import Study

_NETWORK, _ADAPTERS = "network", "adapters"
_TRAINING = {"learning_rate": 2e-4, "epochs": 3, "batch_size": 8}
_DECODING = Decoding(beams=1, batch_size=8)
_READ_AT_ONCE = 8


class VisionLanguage(ReportModel[list[Sight]]):
    alignment_plan: ClassVar[dict[str, Any]] = {"learning_rate": 2e-5, "epochs": 1, "batch_size": 4}
    settings: VisionLanguageSettings

    def __init__(self, settings: VisionLanguageSettings, source: str) -> None:
        super().__init__()
        config = hub.load(AutoConfig, source)
        loader, kind = _classes(config)
        network = hub.load_model(loader, source, dtype="auto")
        self.architecture = kind(network, source, settings)
        check_image_options(self.architecture.image_processor, settings.image_options)
        self.settings = settings
        self.tokens = self.architecture.tokens
        self.adapted = AdaptedNetwork(network, settings)
        self._text_config = network.get_decoder().config
        self._positions = getattr(self._text_config, "max_position_embeddings", None) or 2**31
        self._sights: SightCache | None = None
        self._ahead = ReadAhead()

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return Plan(VisionLanguageSettings().overridden(overrides), _TRAINING, _DECODING)

    @classmethod
    def create(cls, settings: VisionLanguageSettings, texts: Sequence[str]) -> Self:
        source = settings.language_model
        if Path(source, _ADAPTERS).is_dir() and Path(source, _NETWORK).is_dir():
            check_rank(Path(source, _ADAPTERS), settings.lora_rank)
            with hub.loading(source):  # a checkpoint of ours, to be trained further
                model = cls.load(Path(source), settings.model_dump())
        else:
            model = cls(settings, source)
            if isinstance(model.architecture, Captioner):
                with trying_image_options(settings.image_options):
                    model.architecture.find_opening()
        if isinstance(model.architecture, Captioner):
            room = model._positions - model.architecture.prompt_length({})
            model.settings = settings.model_copy(
                update={"max_tokens": min(settings.max_tokens, room)}
            )
        model.tokens.note_cuts(texts, model.settings.max_tokens)
        return model

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        model = cls(VisionLanguageSettings(**settings), hub.saved(folder / _NETWORK))
        model.adapted.load_adapters(folder / _ADAPTERS)
        return model

    def save(self, folder: Path) -> None:
        self.adapted.save_network(folder / _NETWORK)
        self.adapted.save_adapters(folder / _ADAPTERS)
        self.architecture.save(folder / _NETWORK)

    def place_on(self, device: Device) -> Self:
        self.adapted.set_precision(device)
        self._sights = None
        self._ahead.forget()
        return super().place_on(device)

    def language_layers(self) -> Sequence[nn.Module]:
        return layers_of(self.adapted.network.get_decoder())

    def fingerprint(self) -> str:
        return digest(
            self._sight_fingerprint(), self.adapted.fingerprint(), self.settings.max_tokens
        )

    def input_fingerprint(self, study: Study) -> str:
        return digest([image_digest(path) for path in study.images])

    def cache_features(self, studies: Sequence[Study]) -> None:
        """Training and alignment both start here, so this is where an architecture is tried."""
        self._ahead.forget()
        try:
            with self.eval().device.autocast():
                for sight in self.encode(studies[:1]):
                    check_agreement(self.architecture, sight, in_half=self.device.half is not None)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            kind = self.adapted.network.config.model_type
            raise unsupported(kind, f"its first study failed with {error!r}") from error
        self._sights = SightCache(self._sight_fingerprint())
        keys = in_threads(self.input_fingerprint, studies)
        self._sights.fill(dict(zip(keys, studies, strict=True)), self._see_each)

    def prefetch(self, studies: Sequence[Study]) -> None:
        self._ahead.start(self._read, studies)

    def prepare(self, studies: Sequence[Study]) -> None:
        """The processor has the statistics that the model was published with."""

    def features(self, studies: Sequence[Study]) -> list[Any]:
        """Each study's sight, which is several tensors."""
        sights: dict[str, Sight] = {}
        read = self._ahead.take(self._read, studies)
        for study, (key, stored) in zip(studies, read, strict=True):
            if key not in sights:
                sights[key] = self._sight(stored)
                self._check_room(study, sights[key])
        return [sights[key] for key, _ in read]

    def condition(self, features: Sequence[Any]) -> list[Sight]:
        place = self.device.place
        return [
            {name: part.to(place, non_blocking=True) for name, part in sight.items()}
            for sight in features
        ]

    def log_probs(
        self, condition: list[Sight], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        ids = [self.tokens.target(text, self.settings.max_tokens) for text in texts]
        targets = [torch.tensor(of_text, device=self.device.place) for of_text in ids]
        scores = self.architecture.log_probs([condition[owner] for owner in owners], targets)
        return by_text(scores, targets)

    def generate(self, condition: list[Sight], decoding: Decoding) -> list[str]:
        room = self._positions - max(map(self.architecture.prompt_length, condition))
        written = decode(
            *self.architecture.steps(condition),
            decoding,
            end=self.tokens.end,
            max_tokens=min(decoding.token_limit(self.settings.max_tokens), room),
            banned=self.tokens.banned,
        )
        return [self.tokens.text(ids) for ids in written]

    def token_count(self, text: str) -> int:
        return len(self.tokens.target(text, self.settings.max_tokens))

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return (weights for weights in self.parameters() if not weights.requires_grad)

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.adapted.adapter_parameters()

    @property
    def width(self) -> int:
        return int(self._text_config.hidden_size)

    def _read(self, studies: Sequence[Study]) -> list[tuple[str, Sight | list[Image]]]:
        """Each study's key, with its sight if that is cached, or else its pictures."""

        def read(study: Study) -> tuple[str, Sight | list[Image]]:
            key = self.input_fingerprint(study)
            if sight := self._sights and self._sights.get(key):
                return key, {name: pinned(part, self.device.place) for name, part in sight.items()}
            return key, [read_picture(path, self.settings.image_size) for path in study.images]

        distinct = dict.fromkeys(studies)  # sampling repeats each study
        found = dict(zip(distinct, in_threads(read, distinct), strict=True))
        return [found[study] for study in studies]

    def _see_each(self, studies: Sequence[Study]) -> Iterator[Sight]:
        for batch in self._ahead.each(self._read, in_batches(studies, _READ_AT_ONCE)):
            yield from (self._sight(stored) for _, stored in batch)

    def _check_room(self, study: Study, sight: Sight) -> None:
        length = self.architecture.prompt_length(sight)
        if length + self.settings.max_tokens > self._positions:
            raise UserError(
                f"{study.place}: its images and the instruction take {length:,} of the model's "
                f"{self._positions:,} positions, which leaves no room for a report. Give fewer "
                "images, or lower model.image_size or model.max_tokens."
            )

    @torch.no_grad()
    def _sight(self, stored: Sight | list[Image]) -> Sight:
        if isinstance(stored, dict):
            return stored
        with self.device.autocast(), hub.quiet(), trying_image_options(self.settings.image_options):
            return self.architecture.see(stored)

    def _sight_fingerprint(self) -> str:
        return digest(
            self.adapted.frozen_fingerprint,
            self.architecture.fingerprint(),
            self.tokens.fingerprint(),
            self.settings.model_dump(include={"image_size", "image_options"}),
            READER_VERSION,
            self.device.arithmetic,
        )


def _classes(config: Any) -> tuple[Any, type[Chat | Captioner]]:
    """Transformers' class for a config, and ours. Nothing is downloaded for one that is refused."""
    loader: Any = MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(type(config), None)
    if loader is None:
        raise unsupported(config.model_type, "it does not write text from images")
    if config.model_type == "vision-encoder-decoder":
        return loader, Captioner
    takes_features = "mm_encoder_outputs" in inspect.signature(loader.forward).parameters
    if config.is_encoder_decoder or not takes_features:
        raise unsupported(config.model_type, "it does not read images as tokens of a chat")
    return loader, Chat
