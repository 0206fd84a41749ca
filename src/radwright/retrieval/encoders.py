"""Embedders from the hub: BiomedVLP's text encoder, and sentence encoders."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, BertModel, BertPreTrainedModel, BertTokenizer

from radwright.core import hub
from radwright.core.cache import RowCache
from radwright.core.device import Device, choose_device
from radwright.core.errors import UserError
from radwright.core.settings import Overrides
from radwright.core.texts import cached_rows, tokenize
from radwright.core.weights import weights_digest
from radwright.retrieval.embedders import Vectors

BIOMEDVLP = "microsoft/BiomedVLP-CXR-BERT-specialized"

_TEXTS_AT_ONCE = 1024
_BATCH_TOKENS = {"cpu": 2048, "cuda": 16_384}
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "last"}


def embed_with_biomedvlp(texts: Sequence[str], overrides: Overrides) -> Vectors:
    return embed_with_encoder(BIOMEDVLP, texts, overrides)


def embed_with_encoder(name: str, texts: Sequence[str], overrides: Overrides) -> Vectors:
    device = choose_device(overrides)
    is_biomedvlp = (hub.read_json(name, "config.json") or {}).get("model_type") == "cxr-bert"
    encoder = _BiomedVlp(name) if is_biomedvlp else _SentenceEncoder(name)
    return encoder.to(device.place).embed(texts, device)


class _Encoder(nn.Module):
    network: Any
    tokenizer: Any
    pooling = "cls"
    max_tokens = 512

    def clean(self, text: str) -> str:
        return text

    def embed(self, texts: Sequence[str], device: Device) -> Vectors:
        tokenizer = self.tokenizer.backend_tokenizer.to_str()
        settings = self.pooling, self.max_tokens, device.arithmetic
        cache = RowCache("embeddings", [weights_digest(self), tokenizer, settings])
        compute = partial(self._vectors, device=device)
        return cached_rows(cache, texts, compute, "Embedding reports", _TEXTS_AT_ONCE)

    @torch.inference_mode()
    def _vectors(self, texts: Sequence[str], device: Device) -> Vectors:
        """Characters predict tokens only roughly, so the texts are sorted again before batching."""
        tokens = tokenize(self.tokenizer, list(map(self.clean, texts)), device, self.max_tokens)
        lengths, order = tokens["attention_mask"].sum(1).sort(descending=True, stable=True)
        with device.autocast():
            vectors = [
                self({name: values[order[rows], :width] for name, values in tokens.items()})
                for rows, width in _batches(lengths.tolist(), _BATCH_TOKENS[device.place.type])
            ]
        return cast(Vectors, torch.cat(vectors)[order.argsort()].float().cpu().numpy())


def _batches(falling_lengths: Sequence[int], tokens: int) -> Iterator[tuple[slice, int]]:
    """The rows and the width of each batch."""
    start = 0
    while start < len(falling_lengths):
        width = max(1, falling_lengths[start])
        end = start + max(1, tokens // width)
        yield slice(start, end), width
        start = end


class _CxrBert(BertPreTrainedModel):
    """BiomedVLP's published layout, so that it loads without the repository's own code."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        size = config.projection_size
        self.bert = BertModel(config, add_pooling_layer=False)
        self.cls_projection_head = nn.Sequential()
        self.cls_projection_head.add_module("dense_to_hidden", nn.Linear(config.hidden_size, size))
        self.cls_projection_head.add_module("activation", nn.GELU())
        self.cls_projection_head.add_module("LayerNorm", nn.LayerNorm(size, eps=1e-12))
        self.cls_projection_head.add_module("dense_to_output", nn.Linear(size, size))
        self.post_init()  # type: ignore[no-untyped-call]


class _BiomedVlp(_Encoder):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = hub.load_model(_CxrBert, name)
        self.tokenizer = hub.load(BertTokenizer, name)

    def clean(self, text: str) -> str:
        return text.rstrip("!?.")

    def forward(self, tokens: Any) -> Tensor:
        states = self.network.bert(**tokens).last_hidden_state
        return cast(Tensor, self.network.cls_projection_head(states[:, 0]))


class _SentenceEncoder(_Encoder):
    """Pooled as its sentence-transformers files say, or by the mean where it has none."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = hub.load_model(AutoModel, name)
        if self.network.config.is_encoder_decoder:
            self.network = self.network.get_encoder()
        self.tokenizer = hub.load(AutoTokenizer, name)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        limits = hub.read_json(name, "sentence_bert_config.json") or {}
        self.max_tokens = limits.get("max_seq_length") or min(self.tokenizer.model_max_length, 512)
        pooling = hub.read_json(name, "1_Pooling/config.json") or {}
        flagged = [ours for key, ours in _POOLINGS.items() if pooling.get(f"pooling_mode_{key}")]
        self.pooling = pooling.get("pooling_mode") or next(iter(flagged), "mean")
        if self.pooling not in ("mean", "cls", "max", "last", "lasttoken"):
            raise UserError(
                f"{name} pools by {self.pooling}. Choose an encoder that uses the mean."
            )

    def forward(self, tokens: Any) -> Tensor:
        states: Tensor = self.network(**tokens).last_hidden_state
        real: Tensor = tokens["attention_mask"][..., None]
        if self.pooling == "mean":
            return (states * real).sum(1) / real.sum(1)
        if self.pooling == "max":
            return states.masked_fill(real == 0, -torch.inf).amax(1)
        if self.pooling == "cls":
            return states[:, 0]
        return states[torch.arange(len(states)), real.sum((1, 2)) - 1]
