"""BART, T5 or any other transformers encoder-decoder as a summariser."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, decode
from radwright.models.interface import Plan
from radwright.models.summary import packed, padded
from radwright.models.summary.engine import CONVERTED_TYPES, Engine
from radwright.models.summary.pretrained import adopt, load_network, within_positions
from radwright.models.summary.settings import (
    ALIGNMENT,
    EncoderDecoderSettings,
    plan_encoder_decoder,
)
from radwright.models.summary.shortlist import Shortlist
from radwright.models.summary.state_cache import Source, StateCache
from radwright.models.summary.summariser import Summariser, Writer
from radwright.models.text.continuations import summed_log_probs
from radwright.models.text.layers import freeze_last_layers
from radwright.models.text.steps import EncodedSteps
from radwright.models.text.tokens import Tokens
from radwright.studies.study import Study


class EncoderDecoder(Summariser):
    """Its features are the encoder's states."""

    alignment_plan = ALIGNMENT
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
        self.begin_stage(0)

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan_encoder_decoder(preset, study_count, overrides)

    @classmethod
    def create(cls, settings: EncoderDecoderSettings, texts: Sequence[str]) -> Self:
        return cls(*adopt(settings, texts))

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        return cls(EncoderDecoderSettings(**settings), *load_network(str(folder)))

    def save(self, folder: Path) -> None:
        with hub.quiet():
            self.network.save_pretrained(folder)
            self.tokens.tokenizer.save_pretrained(folder)

    def fingerprint(self) -> str:
        return self._fingerprint_of(self.network, self.settings.model_dump())

    def is_cut(self, study: Study) -> bool:
        length = len(self.tokens.of(self.source(study))) + self.tokens.mark_count
        return length > self.settings.max_source_tokens

    def prepare(self, studies: Sequence[Study]) -> None:
        super().prepare(studies)
        if self._packs and (step := self.settings.unseen_token_step) > 1:
            texts = chain.from_iterable((self.source(study), study.impression) for study in studies)
            seen = set(chain.from_iterable(map(self.tokens.of, texts)))
            self._shortlist = Shortlist(seen, len(self._output_layer()[1]), step)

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
        return [of_study.half().to(self.device.place, torch.float32) for of_study in states]

    def condition(self, features: Sequence[Tensor]) -> Sequence[Tensor]:
        return features

    def log_probs(
        self, condition: Sequence[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        inputs, targets = self._shifted(texts)
        if self._packs:
            states = packed.decode(self.network, condition, inputs, owners)
            logits = functional.linear(states, *self._output_layer())
        else:
            logits = padded.logits(self.network, condition, inputs, owners)
        return summed_log_probs(logits, targets, list(map(len, inputs)))

    def loss(self, condition: Sequence[Tensor], texts: Sequence[str]) -> Tensor:
        if not (self.training and self._shortlist):
            return super().loss(condition, texts)
        inputs, targets = self._shifted(texts)
        states = packed.decode(self.network, condition, inputs, range(len(texts)))
        return self._shortlist.loss(states, *self._output_layer(), targets)

    def generate(self, condition: Sequence[Tensor], decoding: Decoding) -> list[str]:
        decoding = self._in_own_tokens(decoding)
        written = decode(
            EncodedSteps(self.network, condition),
            self._tensor([self._start] * len(condition)),
            decoding,
            end=self.tokens.end,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
        )
        return list(map(self.tokens.text, written))

    def writer(self, decoding: Decoding) -> Writer:
        converts = self.network.config.model_type in CONVERTED_TYPES
        if not converts or self.device.place.type != "cpu" or decoding.temperature:
            return super().writer(decoding)
        engine = Engine(
            self.network, self.tokens.tokenizer, self.fingerprint(), quantise=decoding.quantise
        )

        def write(studies: Sequence[Study]) -> list[str]:
            sources = list(map(self._source_ids, studies))
            written = engine.write(sources, self._in_own_tokens(decoding))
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
        return encode(self.network, list(map(self._tensor, sources)))

    def _target(self, text: str) -> tuple[int, ...]:
        # Without its "<s>", BART's first word would come from a place that never read the source.
        opening = self.tokens.opening
        return (*opening, *self.tokens.target(text, self.settings.max_tokens - len(opening)))

    def _shifted(self, texts: Sequence[str]) -> tuple[list[Tensor], Tensor]:
        """What the decoder is fed for each text, and all the tokens that it should answer."""
        targets = list(map(self._target, texts))
        inputs = [self._tensor([self._start, *target[:-1]]) for target in targets]
        return inputs, self._tensor(list(chain(*targets)))

    def _embeddings(self) -> list[Tensor]:
        return [self.network.get_input_embeddings().weight, self._output_layer()[0]]

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.network.get_output_embeddings().weight
        bias = getattr(self.network, "final_logits_bias", weight.new_zeros(len(weight)))
        return weight, bias.flatten()

    def _in_own_tokens(self, decoding: Decoding) -> Decoding:
        """With lengths that count the opening mark, and that the decoder has positions for."""
        most = within_positions(
            decoding.token_limit(self.settings.max_tokens), self.network.config, "decoder"
        )
        least = min(decoding.min_tokens + len(self.tokens.opening), most)
        return decoding.model_copy(update={"min_tokens": least, "max_tokens": most})

    def _tensor(self, ids: Sequence[int]) -> Tensor:
        return torch.tensor(ids, device=self.device.place)
