"""Log-probabilities under a large vocabulary, without holding the logits of all tokens.

Torch's `linear_cross_entropy` computes every logit twice when it gives a loss for each token.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_TOKENS_AT_ONCE = 256
# A config that sets one of these has its logits capped or scaled after the output layer.
_RESCALING = ("final_logit_softcapping", "logit_scale", "logits_scaling", "output_multiplier")


class OutputLayer(NamedTuple):
    weight: Tensor
    bias: Tensor | None

    @classmethod
    def of(cls, network: Any) -> Self:
        head = network.get_output_embeddings()
        bias = getattr(network, "final_logits_bias", head.bias)  # BART keeps it apart
        return cls(head.weight, None if bias is None else bias.flatten())

    def log_probs(self, states: Tensor, tokens: Tensor) -> Tensor:
        """In fp32: that of each of the `tokens`, given its row of `states` [tokens, width]."""
        kind = states.device.type
        half = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
        parts = [
            part if part is None else part.to(half or self.weight.dtype) for part in (states, *self)
        ]
        scores: Tensor = _InChunks.apply(*parts, tokens)  # type: ignore[no-untyped-call]
        return scores


def padded_log_probs(
    network: Any, inputs: Mapping[str, Any], starts: Sequence[int], targets: Sequence[Tensor]
) -> Tensor:
    """Of each token of each row's target, whose first the network predicts at the row's start.

    The output layer sees no prompt and no padding.
    """
    tokens, lengths = torch.cat(list(targets)), list(map(len, targets))
    rows = tokens.new_tensor(np.repeat(range(len(lengths)), lengths))
    spans = [np.arange(start, start + n) for start, n in zip(starts, lengths, strict=True)]
    seats = tokens.new_tensor(np.concatenate(spans))
    head = network.get_output_embeddings()

    def run(scored: slice) -> tuple[Tensor, Tensor]:
        """All the targets' states, and the network's own logits for those that are `scored`."""
        states = []

        def pick(_: nn.Module, given: tuple[Tensor]) -> Tensor:
            states.append(given[0][rows, ..., seats, :])
            return states[0][scored].movedim(0, -2)[None]

        with head.register_forward_pre_hook(pick):
            logits = network(**inputs, use_cache=False).logits[0]
        return states[0], logits

    config = network.config.get_text_config(decoder=True)
    if type(head) is nn.Linear and not any(getattr(config, name, None) for name in _RESCALING):
        states, first = run(slice(1))
        # One token's logits show whether the network does more to them than is known here.
        expected = head(states[None, :1])[0] + getattr(network, "final_logits_bias", 0)
        if first.float().allclose(expected.float(), rtol=0, atol=0, equal_nan=True):
            return OutputLayer.of(network).log_probs(states, tokens)
    return -functional.cross_entropy(run(slice(None))[1].float(), tokens, reduction="none")


def by_text(log_probs: Tensor, targets: Sequence[Tensor]) -> Tensor:
    """The sum for each target, where their tokens follow one another."""
    return nn.utils.rnn.pad_sequence(log_probs.split(list(map(len, targets))), True).sum(1)


class _InChunks(torch.autograd.Function):
    """A token's score depends on one state, so that gradient is formed in the forward pass.

    Only an output layer that is itself trained has its logits computed again.
    """

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, tokens: Tensor
    ) -> Tensor:
        scores = torch.empty(len(tokens), device=tokens.device)
        slopes = torch.zeros_like(states)
        for chunk, log_probs in _chunks(states, weight, bias):
            scores[chunk] = log_probs.gather(1, tokens[chunk, None])[:, 0]
            if ctx.needs_input_grad[0]:
                slopes[chunk] = _excess(log_probs, tokens[chunk]).to(weight.dtype) @ weight
        ctx.save_for_backward(slopes, states, weight, bias, tokens)
        return scores

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        slopes, states, weight, bias, tokens = ctx.saved_tensors
        shares = -upstream[:, None]
        if not any(ctx.needs_input_grad[1:]):
            return shares * slopes, None, None, None
        of_weight = torch.zeros_like(weight, dtype=torch.float32)
        of_bias = of_weight.new_zeros(len(weight))
        for chunk, log_probs in _chunks(states, weight, bias):
            of_logits = _excess(log_probs, tokens[chunk]).mul_(shares[chunk])
            of_weight += of_logits.T.to(states.dtype) @ states[chunk]
            of_bias += of_logits.sum(0)
        return shares * slopes, of_weight, None if bias is None else of_bias, None


def _chunks(states: Tensor, weight: Tensor, bias: Tensor | None) -> Iterator[tuple[slice, Tensor]]:
    for start in range(0, len(states), _TOKENS_AT_ONCE):
        chunk = slice(start, start + _TOKENS_AT_ONCE)
        yield chunk, functional.linear(states[chunk], weight, bias).log_softmax(1, torch.float32)


def _excess(log_probs: Tensor, tokens: Tensor) -> Tensor:
    """In place: probabilities less the truth, which is the cross-entropy's gradient in logits."""
    return log_probs.exp_().scatter_add_(
        1, tokens[:, None], log_probs.new_full((len(tokens), 1), -1)
    )
