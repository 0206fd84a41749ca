"""A causal model's logits for texts that continue embedded prompts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radwright.models.text.rows import Rows, attention_mask, deal, same

# These have nothing but attention to mix tokens, take any mask and positions, and leave their
# output layer's logits as they are.
_PLAIN_TYPES = ("gpt2", "llama", "mistral", "qwen2", "qwen3")


def continuation_logits(
    network: Any, prompts: Sequence[Tensor], targets: Sequence[Tensor], owners: Sequence[int]
) -> Tensor:
    """[tokens, vocabulary]: the prediction of each token of each target, after its owner's prompt.

    Where the architecture allows, a prompt is computed once for all its targets.
    """
    inputs, of_texts = _lay_out(network, prompts, targets, owners)
    head = network.get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, states: of_texts(states[0])[None]):
        logits: Tensor = network(**inputs).logits[0]
    return logits


def continuation_states(
    network: Any, prompts: Sequence[Tensor], targets: Sequence[Tensor]
) -> Tensor:
    """[tokens, width]: what a plain network's output layer reads, for one target a prompt."""
    inputs, of_texts = _lay_out(network, prompts, targets, range(len(targets)))
    return of_texts(network.base_model(**inputs).last_hidden_state)


def is_plain(network: Any) -> bool:
    config = network.config
    return config.model_type in _PLAIN_TYPES and not getattr(config, "sliding_window", None)


def _lay_out(
    network: Any, prompts: Sequence[Tensor], targets: Sequence[Tensor], owners: Sequence[int]
) -> tuple[dict[str, Any], Callable[[Tensor], Tensor]]:
    """The network's inputs, and what picks the targets' places from its states."""
    place, packed = prompts[0].device, is_plain(network)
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

    layout = {"inputs_embeds": rows.pack(torch.cat([*openings, *texts])), "use_cache": False}
    if packed:
        in_opening = rows.sequences[:, None] < len(own)
        of_study = same(rows.spread(study_of), rows.spread(study_of))
        visible = same(rows.sequences, rows.sequences) | (of_study & in_opening)
        offsets = [0] * len(own) + [lengths[study] for study in seated]
        layout["attention_mask"] = attention_mask(visible.tril())
        layout["position_ids"] = rows.positions + rows.spread(offsets).clamp(min=0)
    return layout, lambda states: rows.unpack(states)[sum(lengths[: len(own)]) :]


def summed_log_probs(logits: Tensor, tokens: Tensor, lengths: Sequence[int]) -> Tensor:
    """In fp32, for texts of these `lengths` whose tokens follow one another."""
    losses = torch.nn.functional.cross_entropy(logits.float(), tokens, reduction="none")
    return -torch.nn.utils.rnn.pad_sequence(losses.split(list(lengths)), True).sum(1)
