"""BERTScore (Zhang et al., 2020): tokens are matched by the cosine of their contextual states."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from radwright.core import hub
from radwright.core.errors import UserError
from radwright.core.progress import progress
from radwright.core.sequences import in_batches
from radwright.core.settings import Overrides
from radwright.core.sources import Sources
from radwright.core.texts import BATCH_SIZE, scoring_device, tokenize
from radwright.core.weights import weights_digest
from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means
from radwright.metrics.reports import References, Reports

# The mean F1 of unrelated sentences, as the authors publish it for layer 5 of each model.
DISTILBERT_BASELINE = 0.66620487
DISTILROBERTA_BASELINE = 0.8473319

_LAYER = 5
_PAIRS_AT_ONCE = 512
_REMEMBERED_TOKENS = 2**18  # 800 MB of states


def rescale(f1: float, baseline: float) -> float:
    return (f1 - baseline) / (1 - baseline)


class BertScore(Metric):
    scales: ClassVar[Mapping[str, Scale]] = {
        "bertscore": Scale(least=rescale(0, DISTILBERT_BASELINE))
    }
    runs_network = True

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._matcher = TokenMatcher("bertscore", DISTILBERT_BASELINE, self.settings)
        self.variant = self._matcher.name

    def count(self, predictions: Reports, references: References) -> Floats:
        return counts_for_means(self._matcher.f1(predictions.originals, references.originals))


class TokenMatcher:
    """Rescaled BERTScore F1, without idf weights, by the encoder that `weights.<setting>` names."""

    def __init__(self, setting: str, baseline: float, settings: Overrides) -> None:
        self._baseline = baseline
        self._device = scoring_device(settings)
        with Sources().overridden(settings).needed(setting) as source:
            config = hub.load(AutoConfig, source)
            if config.num_hidden_layers < _LAYER:
                raise UserError(f"{source} has no layer {_LAYER}, which BERTScore reads.")
            config.num_hidden_layers = _LAYER
            # RoBERTa spells a first word like any other only after a space.
            options = {"add_prefix_space": True} if config.model_type == "roberta" else {}
            self._tokenizer = hub.load(AutoTokenizer, source, **options)
            self._network = hub.load_model(AutoModel, source, config=config)
        self.name = f"{config.model_type}-{weights_digest(self._network)[:8]}-L{_LAYER}-rescaled"
        self._network.to(self._device.place)
        self._states: dict[str, Tensor] = {}

    def f1(self, predictions: Sequence[str], references: Sequence[str]) -> Floats:
        pairs = [(a.strip(), b.strip()) for a, b in zip(predictions, references, strict=True)]
        distinct = list(dict.fromkeys(pairs))
        scores: dict[tuple[str, str], float] = {}
        with progress("Matching tokens", len(distinct)) as advance:
            for some in in_batches(distinct, _PAIRS_AT_ONCE):
                self._embed([text for pair in some for text in pair])
                scores |= {(a, b): _greedy_f1(self._states[a], self._states[b]) for a, b in some}
                advance(len(some))
        return np.array([rescale(scores[pair], self._baseline) for pair in pairs])

    @torch.no_grad()
    def _embed(self, texts: Sequence[str]) -> None:
        """Have each text's unit token states in memory. They are too large to be worth a disk."""
        if sum(map(len, self._states.values())) > _REMEMBERED_TOKENS:
            self._states = {text: self._states[text] for text in texts if text in self._states}
        new = sorted((text for text in dict.fromkeys(texts) if text not in self._states), key=len)
        for batch in in_batches(new, BATCH_SIZE):
            tokens = tokenize(self._tokenizer, batch, self._device)
            with self._device.autocast():
                states = self._network(tokens.input_ids, tokens.attention_mask).last_hidden_state
            states = torch.nn.functional.normalize(states.float(), dim=-1).cpu()
            for text, row, real in zip(batch, states, tokens.attention_mask.cpu(), strict=True):
                self._states[text] = row[real.bool()]


def _greedy_f1(prediction: Tensor, reference: Tensor) -> float:
    """The first and last tokens are special: they may be matched, but need no match themselves."""
    if min(len(prediction), len(reference)) <= 2:
        return 0.0
    cosines = (prediction @ reference.T).clamp(0, 1)
    precision, recall = cosines[1:-1].amax(1).mean(), cosines[:, 1:-1].amax(0).mean()
    return float((2 * precision * recall / (precision + recall)).nan_to_num())
