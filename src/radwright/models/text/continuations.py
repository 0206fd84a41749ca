"""A causal model's logits for texts that continue embedded prompts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radwright.models.text.rows import Rows, attention_mask, deal, same

# These have nothing but attention to mix tokens, and take any mask and positions.
_PACKED_TYPES = ("gpt2", "llama", "mistral", "qwen2", "qwen3")


def continuation_logits(
    network: Any, prompts: Sequence[Tensor], targets: Sequence[Tensor], owners: Sequence[int]
) -> Tensor:
    """[tokens, vocabulary]: the prediction of each token of each target, after its owner's prompt.

    Where the architecture allows, a prompt is computed once for all its targets.
    """
    config, place = network.config, prompts[0].device
    packed = config.model_type in _PACKED_TYPES and not getattr(config, "sliding_window", None)
    studies, seated = np.unique(owners if packed else range(len(owners)), return_inverse=True)
    own = [prompts[study if packed else owners[study]] for study in studies]

    # A prompt's last token predicts a target's first, so each target starts with a copy of it.
    embed = network.get_input_embeddings()
    openings = [prompt[:-1] for prompt in own]
    texts = [torch.cat([own[s][-1:], embed(t[:-1])]) for s, t in zip(seated, targets, strict=True)]
    lengths = [len(sequence) for sequence in (*openings, *texts)]
    study_of = np.concatenate([np.arange(len(own)), seated])
    row_of_study = deal(np.bincount(study_of, lengths)) if packed else studies
    rows = Rows(lengths, [row_of_study[study] for study in study_of], place)

    layout = {}
    if packed:
        in_opening = rows.sequences[:, None] < len(own)
        of_study = same(rows.spread(study_of), rows.spread(study_of))
        visible = same(rows.sequences, rows.sequences) | (of_study & in_opening)
        offsets = [0] * len(own) + [lengths[study] for study in seated]
        layout["attention_mask"] = attention_mask(visible.tril())
        layout["position_ids"] = rows.positions + rows.spread(offsets).clamp(min=0)

    def texts_only(_: Any, states: tuple[Tensor]) -> Tensor:
        return rows.unpack(states[0])[None, sum(lengths[: len(own)]) :]

    embedded = rows.pack(torch.cat([*openings, *texts]))
    with network.get_output_embeddings().register_forward_pre_hook(texts_only):
        logits: Tensor = network(inputs_embeds=embedded, use_cache=False, **layout).logits[0]
    return logits


def summed_log_probs(logits: Tensor, tokens: Tensor, lengths: Sequence[int]) -> Tensor:
    """In fp32, for texts of these `lengths` whose tokens follow one another."""
    losses = torch.nn.functional.cross_entropy(logits.float(), tokens, reduction="none")
    return -torch.nn.utils.rnn.pad_sequence(losses.split(list(lengths)), True).sum(1)
