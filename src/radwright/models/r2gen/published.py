"""Weights under R2Gen's published names, rearranged for this implementation."""

from collections.abc import Mapping

import torch
from torch import Tensor

from radwright.core.errors import UserError
from radwright.models.r2gen.transformer import Transformer


def load_published_weights(transformer: Transformer, published: Mapping[str, Tensor]) -> None:
    """Load the `encoder_decoder.` tensors, all of which must be there and be used."""
    unused = {name.removeprefix("encoder_decoder."): tensor for name, tensor in published.items()}
    unused.pop("model.tgt_embed.1.pe", None)  # the fixed sinusoids
    state: dict[str, Tensor] = dict(transformer.encoder.named_buffers("encoder"))

    def take(name: str) -> Tensor:
        if name not in unused:
            raise UserError(f"The weights lack encoder_decoder.{name}. Check the model's sizes.")
        return unused.pop(name)

    def linear(ours: str, *theirs: str) -> None:
        for part in ("weight", "bias"):
            state[f"{ours}.{part}"] = torch.cat([take(f"{name}.{part}") for name in theirs])

    def attention(ours: str, theirs: str) -> None:
        linear(f"{ours}query", f"{theirs}.linears.0")
        linear(f"{ours}key_value", f"{theirs}.linears.1", f"{theirs}.linears.2")
        linear(f"{ours}output", f"{theirs}.linears.3")

    def feed_forward(layer: str) -> None:
        linear(f"{layer}.feed_forward.0", f"model.{layer}.feed_forward.w_1")
        linear(f"{layer}.feed_forward.3", f"model.{layer}.feed_forward.w_2")

    def norm(ours: str, theirs: str) -> None:
        state[f"{ours}.gain"] = take(f"model.{theirs}.gamma")
        state[f"{ours}.shift"] = take(f"model.{theirs}.beta")

    linear("encoder.embed.0", "att_embed.0")
    for number in range(len(transformer.encoder.layers)):
        layer = f"encoder.layers.{number}"
        norm(f"{layer}.attention_norm", f"{layer}.sublayer.0.norm")
        attention(f"{layer}.", f"model.{layer}.self_attn")
        norm(f"{layer}.feed_forward_norm", f"{layer}.sublayer.1.norm")
        feed_forward(layer)
    norm("encoder.norm", "encoder.norm")

    state["decoder.words.weight"] = take("model.tgt_embed.0.lut.weight")
    attention("decoder.memory.", "model.rm.attn")
    linear("decoder.memory.mlp.0", "model.rm.mlp.0")
    linear("decoder.memory.mlp.2", "model.rm.mlp.2")
    linear("decoder.memory.word_gates", "model.rm.W")
    linear("decoder.memory.memory_gates", "model.rm.U")
    conditioned = []
    for number in range(len(transformer.decoder.layers)):
        layer = f"decoder.layers.{number}"
        attention(f"{layer}.text_", f"model.{layer}.self_attn")
        attention(f"{layer}.image_", f"model.{layer}.src_attn")
        feed_forward(layer)
        for sublayer in range(3):
            owner = f"model.{layer}.sublayer.{sublayer}.norm"
            conditioned += [(f"{owner}.mlp_{p}", f"{owner}.{p}") for p in ("gamma", "beta")]
    linear("decoder.conditioner.hidden", *(f"{mlp}.0" for mlp, _ in conditioned))
    state["decoder.conditioner.weight"] = torch.stack(
        [take(f"{mlp}.2.weight") for mlp, _ in conditioned]
    )
    state["decoder.conditioner.bias"] = torch.stack(
        [take(f"{mlp}.2.bias") + take(base) for mlp, base in conditioned]
    )
    norm("decoder.norm", "decoder.norm")
    linear("decoder.logits", "logit")

    if unused:
        raise UserError(
            f"The weights have an extra tensor, {min(unused)}. Check the model's sizes."
        )
    transformer.load_state_dict(state)
