"""A causal language model that answers a prompt, into which a family splices what it has seen."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.core.weights import state_digest
from radwright.models.backbone import SCRATCH
from radwright.models.decoding import Decoding, decode
from radwright.models.text.adapters import adapter_parameters, add_adapters, folded_weights
from radwright.models.text.continuations import (
    continuation_log_probs,
    continuation_states,
    is_plain,
)
from radwright.models.text.layers import checkpoint_layers, layers_of
from radwright.models.text.log_probs import OutputLayer
from radwright.models.text.settings import LanguageSettings
from radwright.models.text.shortlist import Shortlist
from radwright.models.text.steps import PromptedSteps
from radwright.models.text.tokens import Tokens, learn_tokenizer

_SLOT = "\0"
_SCRATCH_TOKENS = 1024


class LanguageModel(nn.Module):
    def __init__(self, settings: LanguageSettings, network: Any, tokenizer: Any) -> None:
        super().__init__()
        self.settings = settings
        self.network = network
        self.tokens = Tokens(tokenizer)
        self.width: int = network.get_input_embeddings().embedding_dim
        self._scratch = settings.language_model == SCRATCH
        if settings.lora_rank and not self._scratch:
            add_adapters(network, settings.lora_rank, settings.dropout)
        if settings.gradient_checkpointing:
            checkpoint_layers(network)
        self._shortlist: Shortlist | None = None
        self.unfreeze()

    @classmethod
    def create(cls, settings: LanguageSettings, texts: Sequence[str]) -> Self:
        if settings.language_model == SCRATCH:
            tokenizer = learn_tokenizer(texts, _SCRATCH_TOKENS)
            model = cls(settings, _scratch_network(tokenizer), tokenizer)
        else:
            model = cls.load(settings.language_model, settings)
        model.tokens.note_cuts(texts, settings.max_tokens)
        return model

    @classmethod
    def load(cls, source: str | Path, settings: LanguageSettings) -> Self:
        name = hub.saved(source) if isinstance(source, Path) else source
        network = hub.load_model(AutoModelForCausalLM, name)
        return cls(settings, network, hub.load(AutoTokenizer, name))

    def save(self, folder: Path) -> None:
        """As a plain transformers model. Loaded again, it gets new adapters."""
        with hub.quiet():
            self.network.save_pretrained(folder, state_dict=folded_weights(self.network))
            self.tokens.tokenizer.save_pretrained(folder)

    def fingerprint(self) -> str:
        weights = state_digest(folded_weights(self.network))
        return digest(weights, self.tokens.fingerprint(), self.tokens.tokenizer.chat_template)

    @property
    def learns(self) -> bool:
        return self._scratch or self.settings.lora_rank > 0

    @property
    def layers(self) -> list[nn.Module]:
        return layers_of(self.network)

    def trained_parameters(self) -> Iterator[nn.Parameter]:
        return self.parameters() if self._scratch else adapter_parameters(self)

    def unfreeze(self) -> None:
        self.requires_grad_(False)
        for parameter in self.trained_parameters():
            parameter.requires_grad_(True)

    def frame(self, before: str, after: str) -> tuple[list[int], list[int]]:
        """The tokens on either side of what is spliced in, in the model's chat format if any."""
        tokenizer, question = self.tokens.tokenizer, f"{before}{_SLOT}{after}"
        if tokenizer.chat_template:
            text = _in_chat(tokenizer, question)
        else:
            text = f"{tokenizer.bos_token or ''}{question}\n"
        opening, closing = tokenizer(text.split(_SLOT), add_special_tokens=False).input_ids
        return opening, closing

    def prompts(self, before: str, spliced: Sequence[Tensor], after: str) -> list[Tensor]:
        """A prompt [tokens, width] around each of `spliced`, which are embeddings too."""
        opening, closing = map(self.embed, self.frame(before, after))
        return [torch.cat([opening, part.to(opening.dtype), closing]) for part in spliced]

    def embed(self, ids: Sequence[int] | Tensor) -> Tensor:
        embedded: Tensor = self.network.get_input_embeddings()(self._tensor(ids))
        return embedded

    def log_probs(
        self,
        prompts: Sequence[Tensor],
        texts: Sequence[str],
        owners: Sequence[int],
        opening: int = 0,
    ) -> Tensor:
        """`opening` is how many tokens all the prompts begin with alike."""
        return continuation_log_probs(self.network, prompts, self._targets(texts), owners, opening)

    def shortlist(self, texts: Sequence[str], step: int) -> None:
        """Let training score these texts' tokens, and only one in `step` of the others."""
        if step > 1 and is_plain(self.network):
            seen = {self.tokens.end, *chain.from_iterable(map(self.tokens.of, texts))}
            self._shortlist = Shortlist(seen, self.network.config.vocab_size, step)

    def begin_step(self, number: int) -> None:
        if self._shortlist:
            self._shortlist.turn = number

    def loss(self, prompts: Sequence[Tensor], texts: Sequence[str]) -> Tensor:
        if not (self.training and self._shortlist):
            return -self.log_probs(prompts, texts, range(len(texts))).sum()
        targets = self._targets(texts)
        states = continuation_states(self.network, prompts, targets, range(len(texts)))
        tokens = self._tensor([*chain(*targets)])
        return self._shortlist.loss(states, OutputLayer.of(self.network), tokens)

    def generate(self, prompts: Sequence[Tensor], decoding: Decoding) -> list[str]:
        written = decode(
            PromptedSteps(self.network, prompts, any_mask=is_plain(self.network)),
            self._tensor([self.tokens.end] * len(prompts)),
            decoding,
            end=self.tokens.end,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
        )
        return [self.tokens.text(ids) for ids in written]

    def token_count(self, text: str) -> int:
        return len(self.tokens.target(text, self.settings.max_tokens))

    def _targets(self, texts: Sequence[str]) -> list[tuple[int, ...]]:
        return [self.tokens.target(text, self.settings.max_tokens) for text in texts]

    def _tensor(self, ids: Sequence[int] | Tensor) -> Tensor:
        place = self.network.get_input_embeddings().weight.device
        return torch.as_tensor(ids, dtype=torch.long, device=place)


def _in_chat(tokenizer: Any, question: str) -> str:
    """The template of a model that also reads images may take only a list of parts."""
    for content in (question, [{"type": "text", "text": question}]):
        chat = [{"role": "user", "content": content}]
        text: str = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        if text.count(_SLOT) == 1:
            return text
    raise UserError(
        "The model's chat template drops or repeats the user's words. Mend it, or choose another "
        "model."
    )


def _scratch_network(tokenizer: Any) -> Any:
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config: dict[str, Any] = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, **sizes, **ids}
    return LlamaForCausalLM(LlamaConfig(**config, initializer_range=0.08))
