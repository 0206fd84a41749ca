"""Models that read image tokens in a prompt: Gemma 3, LLaVA, Qwen-VL and their kind."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils.generic import ModelOutput

from radwright.core import hub
from radwright.core.cache import digest
from radwright.models.decoding import Steps
from radwright.models.text.steps import PromptedSteps, real_tokens
from radwright.models.vision_language.architecture import Architecture, Sight
from radwright.models.vision_language.chat_format import ChatFormat
from radwright.models.vision_language.processors import load_processor
from radwright.models.vision_language.settings import VisionLanguageSettings

_TOKEN_TYPES = ("token_type_ids", "mm_token_type_ids")


class Chat(Architecture):
    """A sight is a prompt's ids, types and positions, and what its image tokens stand for."""

    def __init__(self, network: Any, source: str, settings: VisionLanguageSettings) -> None:
        self.network = network
        self._processor = load_processor(source, network.config)
        self._options = settings.image_options
        self._format = ChatFormat(self._processor, network.config, settings.instruction)
        self.image_processor = self._processor.image_processor
        self.tokens = self._format.tokens
        # Most mark their image tokens with a 1. PaliGemma marks what may not look ahead.
        self._report_type = int(network.config.model_type == "paligemma")

    def save(self, folder: Path) -> None:
        hub.save(folder, self._processor)

    def fingerprint(self) -> str:
        return digest(self._processor.to_json_string(), self._format.prompt(2))

    def inputs(self, pictures: Sequence[Image]) -> Mapping[str, Any]:
        """What the processor makes of a study, for the network's own `forward` and `generate`."""
        prompt, start = self._format.prompt(len(pictures)), self.tokens.tokenizer.bos_token
        options = {"add_special_tokens": False} if start and prompt.startswith(start) else {}
        inputs: Mapping[str, Any] = self._processor(
            images=[list(pictures)], text=[prompt], return_tensors="pt", **options, **self._options
        ).to(self.network.device, self.network.dtype)
        return inputs

    def see(self, pictures: Sequence[Image]) -> Sight:
        inputs, body = self.inputs(pictures), self.network.base_model
        sight = {name: inputs[name][0] for name in ("input_ids", *_TOKEN_TYPES) if name in inputs}
        if hasattr(body, "get_rope_index"):  # a time, a row and a column for each token
            sight["position_ids"] = body.get_rope_index(**inputs)[0][:, 0].T
        else:
            sight["position_ids"] = torch.arange(len(sight["input_ids"]), device=body.device)

        wanted = inspect.signature(body.get_image_features).parameters.keys() & inputs.keys()
        seen = body.get_image_features(**{name: inputs[name] for name in wanted}, return_dict=True)
        if isinstance(seen.pooler_output, Tensor):
            sight["images"] = seen.pooler_output
        else:
            sight["image_list"] = torch.cat(list(seen.pooler_output))
        if layers := seen.get("deepstack_features"):  # Qwen3-VL adds these to its first layers
            sight["deepstack"] = torch.stack([torch.cat(list(layer)) for layer in layers])
        return sight

    def prompt_length(self, sight: Sight) -> int:
        return len(sight["input_ids"])

    def log_probs(self, sights: Sequence[Sight], targets: Sequence[Tensor]) -> Tensor:
        rows = [self._continued(s, t[:-1]) for s, t in zip(sights, targets, strict=True)]
        mask = real_tokens([row["input_ids"] for row in rows])
        batch = self._batch(rows, "right")
        return self._target_log_probs(self.network, sights, targets, attention_mask=mask, **batch)

    def steps(self, sights: Sequence[Sight]) -> tuple[Steps, Tensor]:
        batch = self._batch(sights, "left")
        prompts = [sight["input_ids"] for sight in sights]
        steps = _ChatSteps(self.network, prompts, batch, any_mask=self._takes_any_mask)
        return steps, batch["input_ids"][:, -1]

    def _continued(self, sight: Sight, ids: Tensor) -> Sight:
        last = sight["position_ids"][-1:]
        onward = last + torch.ones_like(last).repeat_interleave(len(ids), 0).cumsum(0)
        more = {name: torch.full_like(ids, self._report_type) for name in _TOKEN_TYPES}
        more |= {"input_ids": ids, "position_ids": onward}
        return sight | {name: torch.cat([sight[name], more[name]]) for name in more.keys() & sight}

    def _batch(self, rows: Sequence[Sight], side: str) -> dict[str, Any]:
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        fills = {"input_ids": self.tokens.end, "position_ids": 0}
        fills |= dict.fromkeys(columns.keys() & _TOKEN_TYPES, self._report_type)
        batch = {name: pad_sequence(columns[name], True, fills[name], side) for name in fills}
        if batch["position_ids"].ndim == 3:
            batch["position_ids"] = batch["position_ids"].movedim(2, 0)
        seen = ModelOutput()
        seen["pooler_output"] = columns.get("image_list") or torch.cat(columns["images"])
        if "deepstack" in columns:
            seen["deepstack_features"] = list(zip(*columns["deepstack"], strict=True))
        return {**batch, "mm_encoder_outputs": {"image": seen}}


class _ChatSteps(PromptedSteps):
    """Only the first step is given images and token types."""

    def __init__(
        self, network: Any, prompts: Sequence[Tensor], batch: dict[str, Any], *, any_mask: bool
    ) -> None:
        super().__init__(network, prompts, any_mask=any_mask)
        self._batch = batch
        self._positions = batch["position_ids"][..., -1:]

    def step(self, tokens: Tensor) -> Tensor:
        if self._cache is None:
            return self._run(tokens, **self._batch, logits_to_keep=1)
        self._positions = self._positions + 1
        self._mask = torch.cat([self._mask, self._mask[:, -1:]], dim=1)
        return self._run(tokens, input_ids=tokens.view(-1, 1), position_ids=self._positions)

    def _keep_rows(self, rows: Tensor) -> None:
        super()._keep_rows(rows)
        self._positions = self._positions[..., rows, :]
