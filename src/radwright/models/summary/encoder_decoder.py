"""BART, T5 or any other transformers encoder-decoder as a summariser."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, decode
from radwright.models.interface import Plan
from radwright.models.summary import packed, padded
from radwright.models.summary.engine import CONVERTED_TYPES, Engine
from radwright.models.summary.familiar import familiar_tokens, load_familiar, save_familiar
from radwright.models.summary.pretrained import adopt, load_network, within_positions
from radwright.models.summary.settings import (
    ALIGNMENT,
    EncoderDecoderSettings,
    plan_encoder_decoder,
)
from radwright.models.summary.state_cache import Source, StateCache, as_stored
from radwright.models.summary.summariser import Summariser, Writer
from radwright.models.text.layers import freeze_last_layers
from radwright.models.text.log_probs import OutputLayer, by_text
from radwright.models.text.shortlist import Shortlist
from radwright.models.text.steps import EncodedSteps
from radwright.models.text.tokens import Tokens
from radwright.studies.study import Study

_FEWEST_TOKENS_SPARED = 10_000  # or writing in the familiar ones gains too little


class EncoderDecoder(Summariser):
    """Its features are the encoder's states."""

    alignment_plan = ALIGNMENT
    training_material = "a list of their word pieces, unless `model.unseen_token_step` is 1"
    settings: EncoderDecoderSettings

    def __init__(self, settings: EncoderDecoderSettings, network: Any, tokens: Tokens) -> None:
        super().__init__()
        self.settings = settings
        self.network = network
        self.tokens = tokens
        self._start: int = network.generation_config.decoder_start_token_id
        self._packs = network.config.model_type in packed.PACKED_TYPES
        self._states: StateCache | None = None
        self._shortlist: Shortlist | None = None
        self.familiar: frozenset[int] = frozenset()
        """The tokens that it has met in training, if it is to write among them."""
        self._engine: Engine | None = None
        self.begin_stage(0)

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan_encoder_decoder(preset, study_count, overrides)

    @classmethod
    def create(cls, settings: EncoderDecoderSettings, texts: Sequence[str]) -> Self:
        return cls(*adopt(settings, texts))

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        model = cls(EncoderDecoderSettings(**settings), *load_network(str(folder)))
        model.familiar = load_familiar(folder)
        return model

    def save(self, folder: Path) -> None:
        hub.save(folder, self.network, self.tokens.tokenizer)
        save_familiar(folder, self.familiar)

    def fingerprint(self) -> str:
        return self._fingerprint_of(self.network, self.settings.model_dump())

    def is_cut(self, study: Study) -> bool:
        length = len(self.tokens.of(self.source(study))) + self.tokens.mark_count
        return length > self.settings.max_source_tokens

    def prepare(self, studies: Sequence[Study]) -> None:
        super().prepare(studies)
        if self._packs and (step := self.settings.unseen_token_step) > 1:
            texts = [text for study in studies for text in (self.source(study), study.impression)]
            size = len(OutputLayer.of(self.network).weight)
            self._shortlist = Shortlist({*chain(*map(self.tokens.of, texts))}, size, step)
            familiar = self.familiar | familiar_tokens(self.tokens, texts)
            spares = size - len(familiar) >= _FEWEST_TOKENS_SPARED
            self.familiar = familiar if spares else frozenset()

    def expect(self, texts: Sequence[str]) -> None:
        if self.familiar:
            self.familiar |= familiar_tokens(self.tokens, texts)

    def begin_step(self, number: int) -> None:
        if self._shortlist:
            self._shortlist.turn = number

    def begin_stage(self, freeze_last: int) -> None:
        self.requires_grad_(self.settings.trained != "decoder")
        for parameter in self._embeddings():
            parameter.requires_grad_(self.settings.trained == "all")
        for parameter in self.alignment_parameters():
            parameter.requires_grad_(True)
        for stack in (self.network.get_encoder(), self.network.get_decoder()):
            freeze_last_layers(stack, freeze_last)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if mode:
            self._engine = None  # it is about to be stale, and holds a copy of the weights
        self.network.get_encoder().train(mode and not self._encoder_is_frozen)
        return self

    def cache_features(self, studies: Sequence[Study]) -> None:
        if self._encoder_is_frozen:
            self._states = StateCache(self._fingerprint_of(self.network.get_encoder().eval()))
            with torch.no_grad(), self.device.autocast():
                self._states.fill(map(self._source_ids, studies), self._encode, self.width)

    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        sources = list(map(self._source_ids, studies))
        if not self._encoder_is_frozen:
            return self._encode(sources)
        cached = [self._states.get(source) for source in sources] if self._states else []
        found = [states for states in cached if states is not None]
        # Rounded as the cache rounds, so that results never depend on it.
        states = found if len(found) == len(sources) else self._encode(sources)
        return [as_stored(of_study).to(self.device.place, torch.float32) for of_study in states]

    def condition(self, features: Sequence[Tensor]) -> Sequence[Tensor]:
        return features

    def log_probs(
        self, condition: Sequence[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        inputs, targets = self._shifted(texts)
        if self._packs:
            states = packed.decode(self.network, condition, inputs, owners)
            scores = OutputLayer.of(self.network).log_probs(states, torch.cat(targets))
        else:
            scores = padded.log_probs(self.network, condition, inputs, targets, owners)
        return by_text(scores, targets)

    def loss(self, condition: Sequence[Tensor], texts: Sequence[str]) -> Tensor:
        if not (self.training and self._shortlist):
            return super().loss(condition, texts)
        inputs, targets = self._shifted(texts)
        states = packed.decode(self.network, condition, inputs, range(len(texts)))
        return self._shortlist.loss(states, OutputLayer.of(self.network), torch.cat(targets))

    def generate(self, condition: Sequence[Tensor], decoding: Decoding) -> list[str]:
        decoding = self._in_own_tokens(decoding)
        written = decode(
            EncodedSteps(self.network, condition, any_mask=self._packs),
            torch.full((len(condition),), self._start, device=self.device.place),
            decoding,
            end=self.tokens.end,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
        )
        return list(map(self.tokens.text, written))

    def writer(self, decoding: Decoding, *, in_bulk: bool) -> Writer:
        if decoding.temperature or self.network.config.model_type not in CONVERTED_TYPES:
            return super().writer(decoding, in_bulk=in_bulk)
        engine = self._engine
        if not (engine and engine.is_for(self.familiar, self.device)):
            engine = self._engine = Engine(self.network, self.tokens, self.familiar, self.device)
        if not engine.works:
            return super().writer(decoding, in_bulk=in_bulk)

        def write(studies: Sequence[Study]) -> list[str]:
            sources = list(map(self._source_ids, studies))
            written = engine.write(sources, self._in_own_tokens(decoding), in_bulk=in_bulk)
            return list(map(self.tokens.text, written))

        return write

    def token_count(self, text: str) -> int:
        return len(self._target(text))

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        """The decoder, less the embeddings that it shares with the encoder."""
        decoder = self.network.get_decoder()
        shared = {*self.network.get_encoder().parameters(), *self._embeddings()}
        return (parameter for parameter in decoder.parameters() if parameter not in shared)

    @property
    def width(self) -> int:
        return int(self.network.get_input_embeddings().embedding_dim)

    @property
    def _encoder_is_frozen(self) -> bool:
        return not any(weights.requires_grad for weights in self.network.get_encoder().parameters())

    def _fingerprint_of(self, part: nn.Module, *more: Any) -> str:
        kind, tokens = self.network.config.model_type, self.tokens.fingerprint()
        return digest(weights_digest(part), kind, tokens, self.device.arithmetic, *more)

    def _source_ids(self, study: Study) -> Source:
        return self.tokens.marked(self.source(study), self.settings.max_source_tokens)

    def _encode(self, sources: Sequence[Source]) -> list[Tensor]:
        encode = packed.encode if self._packs else padded.encode
        return encode(self.network, self._tensors(sources))

    def _target(self, text: str) -> tuple[int, ...]:
        # Without its "<s>", BART's first word would come from a place that never read the source.
        opening = self.tokens.opening
        return (*opening, *self.tokens.target(text, self.settings.max_tokens - len(opening)))

    def _shifted(self, texts: Sequence[str]) -> tuple[list[Tensor], list[Tensor]]:
        """What the decoder is fed for each text, and the tokens that it should answer."""
        targets = list(map(self._target, texts))
        inputs = [(self._start, *target[:-1]) for target in targets]
        return self._tensors(inputs), self._tensors(targets)

    def _embeddings(self) -> list[Tensor]:
        return [self.network.get_input_embeddings().weight, OutputLayer.of(self.network).weight]

    def _in_own_tokens(self, decoding: Decoding) -> Decoding:
        """With lengths that count the opening mark, and that the decoder has positions for."""
        most = within_positions(
            decoding.token_limit(self.settings.max_tokens), self.network.config, "decoder"
        )
        least = min(decoding.min_tokens + len(self.tokens.opening), most)
        return decoding.model_copy(update={"min_tokens": least, "max_tokens": most})

    def _tensors(self, sequences: Sequence[Sequence[int]]) -> list[Tensor]:
        """In one copy to the device."""
        joined = torch.tensor([*chain(*sequences)], device=self.device.place)
        return list(joined.split(list(map(len, sequences))))
