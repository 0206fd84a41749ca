"""Vision-encoder-decoder models, whose decoder cross-attends to the patches of all views."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoImageProcessor, AutoTokenizer

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.models.decoding import Steps
from radwright.models.text.steps import EncodedSteps, real_tokens
from radwright.models.vision_language.architecture import (
    Architecture,
    ReportTokens,
    Sight,
)
from radwright.models.vision_language.settings import VisionLanguageSettings


class Captioner(Architecture):
    """The decoder is called directly, as the whole network would not mask a missing view."""

    def __init__(self, network: Any, source: str, settings: VisionLanguageSettings) -> None:
        self.network = network
        self.image_processor = hub.load(AutoImageProcessor, source)
        self._options = settings.image_options
        tokenizer, published = hub.load(AutoTokenizer, source), network.generation_config
        ends = tokenizer.eos_token_id, tokenizer.sep_token_id
        starts = published.decoder_start_token_id, tokenizer.bos_token_id, tokenizer.cls_token_id
        end, start = (next((n for n in ids if n is not None), None) for ids in (ends, starts))
        if end is None or start is None:
            raise UserError(f"{source} names no start or end token. Add them to its tokenizer.")
        self.tokens = ReportTokens(tokenizer, network.config, end)
        self._start = start

    @torch.no_grad()
    def find_opening(self) -> None:
        """Some were taught to write the tokenizer's "<s>" first. It is then given, not scored."""
        published = self.network.generation_config
        if self.tokens.opening and published.forced_bos_token_id is None:
            steps, starts = self.steps([self.see([Image.new("RGB", (64, 64), "grey")])])
            if steps.step(starts[:, None]).argmax() == self.tokens.opening[0]:
                published.forced_bos_token_id = self.tokens.opening[0]

    def save(self, folder: Path) -> None:
        hub.save(folder, self.image_processor, self.tokens.tokenizer)

    def fingerprint(self) -> str:
        return digest(self.image_processor.to_json_string(), self._opening().tolist())

    def see(self, pictures: Sequence[Image.Image]) -> Sight:
        pixels = self.image_processor(list(pictures), return_tensors="pt", **self._options)
        network = self.network
        states = network.encoder(pixels.pixel_values.to(network.device, network.dtype))[0]
        if hasattr(network, "enc_to_dec_proj"):
            states = network.enc_to_dec_proj(states)
        return {"states": states.flatten(0, 1)}

    def prompt_length(self, sight: Sight) -> int:
        return len(self._opening())

    def log_probs(self, sights: Sequence[Sight], targets: Sequence[Tensor]) -> Tensor:
        states, opening = [sight["states"] for sight in sights], self._opening()
        rows = [torch.cat([opening, target[:-1]]) for target in targets]
        return self._target_log_probs(
            self.network.decoder,
            sights,
            targets,
            input_ids=pad_sequence(rows, batch_first=True),
            attention_mask=real_tokens(rows),
            encoder_hidden_states=pad_sequence(states, batch_first=True),
            encoder_attention_mask=real_tokens(states),
        )

    def steps(self, sights: Sequence[Sight]) -> tuple[Steps, Tensor]:
        states = [sight["states"] for sight in sights]
        steps = EncodedSteps(self._decode, states, any_mask=self._takes_any_mask)
        *given, last = self._opening()[:, None].repeat(1, len(sights))
        for tokens in given:
            steps.step(tokens[:, None])
        return steps, last

    def _decode(
        self,
        encoder_outputs: Any,
        attention_mask: Tensor,
        decoder_input_ids: Tensor,
        decoder_attention_mask: Tensor | None = None,
        **cache: Any,
    ) -> Any:
        return self.network.decoder(
            input_ids=decoder_input_ids,
            attention_mask=decoder_attention_mask,
            encoder_hidden_states=encoder_outputs.last_hidden_state,
            encoder_attention_mask=attention_mask,
            **cache,
        )

    def _opening(self) -> Tensor:
        forced = self.network.generation_config.forced_bos_token_id
        ids = [self._start] if forced is None else [self._start, forced]
        return torch.tensor(ids, device=self.network.device)
