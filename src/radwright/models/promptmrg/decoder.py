"""The text side: a report, written after a prompt of one token for each finding's state."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from radwright.core import hub
from radwright.core.errors import UserError
from radwright.models.backbone import SCRATCH
from radwright.models.decoding import Decoding, decode
from radwright.models.promptmrg.bert import PatchBert, new_bert, pretrained_bert
from radwright.models.promptmrg.settings import PromptSettings
from radwright.models.promptmrg.states import FINDINGS, STATES
from radwright.models.text.steps import EncodedSteps, real_tokens
from radwright.models.text.tokens import Tokens, learn_tokenizer
from radwright.models.vocabulary import cleaned

_PROMPT_LENGTH = 1 + len(FINDINGS)


class Decoder(nn.Module):
    """The prompt's tokens come after the tokenizer's own, so no text can hold one."""

    def __init__(self, settings: PromptSettings, network: Any, tokenizer: Any) -> None:
        super().__init__()
        self.settings = settings
        self.network = network
        self.tokens = Tokens(tokenizer)
        self._opening = len(tokenizer)
        self._room: int = network.config.max_position_embeddings - _PROMPT_LENGTH
        if settings.max_tokens > self._room:
            raise UserError(
                f"{settings.language_model} has room for {self._room} tokens after the prompt. "
                "Lower model.max_tokens."
            )

    @classmethod
    def create(cls, settings: PromptSettings, patch_width: int, texts: Sequence[str]) -> Self:
        texts = [cleaned(text, settings.cleaning) for text in texts]
        added = 1 + _first_state_tokens(settings)[-1] + len(STATES)
        if settings.language_model == SCRATCH:
            tokenizer = learn_tokenizer(texts, settings.vocabulary_size)
            positions = _PROMPT_LENGTH + settings.max_tokens
            network: Any = new_bert(settings, patch_width, len(tokenizer) + added, positions)
            _relate_states(network.get_input_embeddings().weight.detach()[len(tokenizer) + 1 :])
        else:
            tokenizer = hub.load(AutoTokenizer, settings.language_model)
            tokenizer.eos_token = tokenizer.sep_token
            network = pretrained_bert(settings, patch_width, len(tokenizer) + added)
        decoder = cls(settings, network, tokenizer)
        decoder.tokens.note_cuts(texts, settings.max_tokens)
        return decoder

    @classmethod
    def load(cls, folder: Path, settings: PromptSettings) -> Self:
        name = hub.saved(folder)
        return cls(settings, hub.load_model(PatchBert, name), hub.load(AutoTokenizer, name))

    def save(self, folder: Path) -> None:
        hub.save(folder, self.network, self.tokens.tokenizer)

    def used_parameters(self) -> Iterator[nn.Parameter]:
        """BERT's head has a spare bias, which is only read if it is tied to the output layer's."""
        head = self.network.cls.predictions
        return nn.ModuleList([self.network.bert, head.transform, head.decoder]).parameters()

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        if self.settings.language_model != SCRATCH:
            yield from (p for name, p in self.named_parameters() if "crossattention" not in name)

    def target(self, text: str) -> tuple[int, ...]:
        return self.tokens.target(cleaned(text, self.settings.cleaning), self.settings.max_tokens)

    def losses(
        self, patches: Sequence[Tensor], states: Tensor, texts: Sequence[str], smoothing: float = 0
    ) -> Tensor:
        """Each text's cross-entropy in fp32, summed over its own tokens and never the prompt's."""
        by_text = [torch.tensor(self.target(text)) for text in texts]
        targets = pad_sequence(by_text, batch_first=True, padding_value=-1).to(states.device)
        real = targets >= 0
        hidden = self.network.bert(
            torch.cat([self._prompts(states), targets[:, :-1].clamp(min=0)], 1),
            encoder_hidden_states=pad_sequence(list(patches), True),
            encoder_attention_mask=real_tokens(patches),
            use_cache=False,
        ).last_hidden_state
        logits = self.network.cls(hidden[:, _PROMPT_LENGTH - 1 :][real]).float()
        losses = nn.functional.cross_entropy(
            logits, targets[real], reduction="none", label_smoothing=smoothing
        )
        return losses.new_zeros(real.shape).masked_scatter(real, losses).sum(1)

    def generate(self, patches: Sequence[Tensor], states: Tensor, decoding: Decoding) -> list[str]:
        prompts = self._prompts(states)

        def as_encoder_decoder(
            encoder_outputs: Any,
            attention_mask: Tensor,
            decoder_input_ids: Tensor,
            decoder_attention_mask: Tensor | None = None,
            **options: Any,
        ) -> Any:
            return self.network(
                prompts if options["cache"] is None else decoder_input_ids,
                attention_mask=decoder_attention_mask,
                encoder_hidden_states=encoder_outputs.last_hidden_state,
                encoder_attention_mask=attention_mask,
                logits_to_keep=1,
                **options,
            )

        marks = set(self.tokens.tokenizer.all_special_ids) - {self.tokens.end}
        written = decode(
            EncodedSteps(as_encoder_decoder, patches, any_mask=True),
            prompts[:, -1],
            decoding,
            end=self.tokens.end,
            max_tokens=min(decoding.token_limit(self.settings.max_tokens), self._room),
            banned=[*marks, *range(self._opening, self.network.config.vocab_size)],
        )
        return [self.tokens.text(ids) for ids in written]

    def _prompts(self, states: Tensor) -> Tensor:
        tokens = 1 + states.new_tensor(_first_state_tokens(self.settings)) + states
        return self._opening + nn.functional.pad(tokens, (1, 0))


def _first_state_tokens(settings: PromptSettings) -> list[int]:
    """As published, findings share four tokens, and only its place says whose state a token is.

    A decoder that starts from nothing is spared learning that: each finding gets its own four.
    """
    stride = len(STATES) if settings.language_model == SCRATCH else 0
    return [stride * finding for finding in range(len(FINDINGS))]


def _relate_states(embeddings: Tensor) -> None:
    """Start the tokens of one state alike, so that attention can look for any positive finding."""
    shared = torch.randn_like(embeddings[: len(STATES)]) * embeddings.std()
    embeddings += shared.repeat(len(FINDINGS), 1)
