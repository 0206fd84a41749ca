"""A causal model's scores for texts that continue embedded prompts."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from radwright.models.prefix_tree import PrefixTree, StudyPrefixes
from radwright.models.text.log_probs import OutputLayer, by_text, padded_log_probs
from radwright.models.text.rows import attention_mask, deal

Target = Sequence[int]

# These have nothing but attention to mix tokens, take any mask and positions, and leave their
# output layer's logits as they are.
_PLAIN_TYPES = ("gpt2", "llama", "mistral", "qwen2", "qwen3")


def continuation_log_probs(
    network: Any,
    prompts: Sequence[Tensor],
    targets: Sequence[Target],
    owners: Sequence[int],
    opening: int = 0,
) -> Tensor:
    """Of each target, after its owner's prompt. All prompts start with one `opening`, this long."""
    tokens = torch.tensor([*chain(*targets)], device=prompts[0].device)
    texts = tokens.split(list(map(len, targets)))
    if is_plain(network):
        states = continuation_states(network, prompts, targets, owners, opening)
        return by_text(OutputLayer.of(network).log_probs(states, tokens), texts)
    embed = network.get_input_embeddings()
    rows = [torch.cat([prompts[o], embed(t[:-1])]) for o, t in zip(owners, texts, strict=True)]
    inputs = {"inputs_embeds": pad_sequence(rows, batch_first=True)}
    starts = [len(prompts[owner]) - 1 for owner in owners]
    return by_text(padded_log_probs(network, inputs, starts, texts), texts)


def continuation_states(
    network: Any,
    prompts: Sequence[Tensor],
    targets: Sequence[Target],
    owners: Sequence[int],
    opening: int = 0,
) -> Tensor:
    """[tokens, width]: what a plain network's output layer reads for each token of each target.

    A row holds a few studies as a prefix tree, so it computes the opening once, each prompt once,
    and once whatever a study's targets begin alike.
    """
    place = prompts[0].device
    embeddings, sequences = _numbered(network, prompts, targets, owners, opening)
    studies, seated = np.unique(owners, return_inverse=True)
    written = np.bincount(seated, [len(target) - 1 for target in targets])
    row_of_study = deal(written + [len(prompts[study]) - opening for study in studies])
    tree = PrefixTree(sequences, place)
    rows = StudyPrefixes(tree, [row_of_study[s] for s in seated], max(row_of_study) + 1, place)
    states = network.base_model(
        inputs_embeds=rows.by_study(embeddings.index_select(0, tree.tokens[rows.nodes])),
        position_ids=rows.by_study(tree.depths[rows.nodes, None])[..., 0],
        attention_mask=attention_mask(rows.visible[:, 0]),
        use_cache=False,
    ).last_hidden_state
    paths = rows.row_of_token.split(list(map(len, sequences)))
    predicting = [path[-len(target) :] for path, target in zip(paths, targets, strict=True)]
    return rows.as_rows(states).index_select(0, torch.cat(predicting))


def is_plain(network: Any) -> bool:
    config = network.config
    return config.model_type in _PLAIN_TYPES and not getattr(config, "sliding_window", None)


def _numbered(
    network: Any,
    prompts: Sequence[Tensor],
    targets: Sequence[Target],
    owners: Sequence[int],
    opening: int,
) -> tuple[Tensor, list[list[int]]]:
    """A table of embeddings, and the rows of it that are fed to the network for each target."""
    bounds = [0, *accumulate(map(len, prompts))]
    row_of = {token: row for row, token in enumerate(sorted({*chain(*targets)}), bounds[-1])}
    sequences = [
        [*range(opening), *range(bounds[o] + opening, bounds[o + 1]), *(row_of[n] for n in t[:-1])]
        for o, t in zip(owners, targets, strict=True)
    ]
    words = network.get_input_embeddings()(torch.tensor([*row_of], device=prompts[0].device))
    return torch.cat([*prompts, words]), sequences
