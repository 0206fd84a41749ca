"""A causal BERT that attends to image patches at their own width."""

from typing import Any

from torch import nn
from transformers import AutoConfig, BertConfig, BertLMHeadModel

from radwright.core import hub
from radwright.core.errors import UserError
from radwright.models.promptmrg.settings import PromptSettings


class PatchBert(BertLMHeadModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        layers: Any = self.bert.encoder.layer
        for layer in layers:
            for name in ("key", "value"):
                projection = nn.Linear(config.patch_width, config.hidden_size)
                setattr(layer.crossattention.self, name, projection)


def new_bert(
    settings: PromptSettings, patch_width: int, token_count: int, positions: int
) -> PatchBert:
    config: dict[str, Any] = {
        "vocab_size": token_count,
        "hidden_size": settings.width,
        "intermediate_size": settings.feed_forward_width,
        "num_attention_heads": settings.heads,
        "num_hidden_layers": settings.decoder_layers,
        "max_position_embeddings": positions,
        "initializer_range": (2 * settings.width) ** -0.5,  # BERT's own is too small at this width
        "attention_probs_dropout_prob": 0.0,  # it would rule out a CPU's fast attention
        "tie_word_embeddings": False,
        "pad_token_id": None,
    }
    return PatchBert(BertConfig(**config, **_as_decoder(settings, patch_width)))


def pretrained_bert(settings: PromptSettings, patch_width: int, token_count: int) -> PatchBert:
    """With new cross-attention, and new rows for the tokens past its own."""
    name = settings.language_model
    config = hub.load(AutoConfig, name)
    if config.model_type != "bert":
        raise UserError(
            f"PromptMRG's decoder is a BERT, and {name} is a {config.model_type}. "
            "Set model.language_model to google-bert/bert-base-uncased, or to scratch."
        )
    weights = hub.load_model(BertLMHeadModel, name).state_dict()
    config.update(_as_decoder(settings, patch_width))
    network = PatchBert(config)
    network.load_state_dict(weights, strict=False)
    network.resize_token_embeddings(token_count, mean_resizing=False)
    return network


def _as_decoder(settings: PromptSettings, patch_width: int) -> dict[str, Any]:
    return {
        "is_decoder": True,
        "add_cross_attention": True,
        "patch_width": patch_width,
        "hidden_dropout_prob": settings.dropout,
    }
