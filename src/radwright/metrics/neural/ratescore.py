"""RaTEScore (Zhao et al., 2024), by its makers' package, whose sentence splitting sets it."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import ClassVar

import numpy as np
from transformers import AutoConfig

from radwright.core import hub
from radwright.core.progress import progress
from radwright.core.settings import Overrides
from radwright.core.sources import Sources
from radwright.core.texts import scoring_device
from radwright.core.weights import weights_digest
from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means
from radwright.metrics.neural.optional import import_extra, silenced
from radwright.metrics.reports import References, Reports


class RaTEScore(Metric):
    scales: ClassVar[Mapping[str, Scale]] = {"ratescore": Scale()}
    runs_network = True

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        sources = Sources().overridden(self.settings)
        place = scoring_device(self.settings).place
        package = import_extra("RaTEScore", "ratescore")
        self._split = package.sentence_split
        with suppress(ImportError):  # the sentence splitter would log the reports
            import_module("loguru").logger.disable("PyRuSH")
        # The configs fail before any big download, and refuse a model that needs remote code.
        for setting in ("ratescore_tagger", "ratescore_encoder"):
            with sources.needed(setting) as source:
                hub.load(AutoConfig, source)
        tagger, encoder = sources.ratescore_tagger, sources.ratescore_encoder
        with sources.needed("ratescore_tagger"), hub.loading(f"{tagger} or {encoder}"):
            self._scorer = package.RaTEScore(tagger, encoder, use_gpu=False, affinity_matrix="long")
        networks = self._scorer.model, self._scorer.eval_model
        self.variant = "-".join(["long", *(weights_digest(network)[:8] for network in networks)])
        self._scorer.device = place  # the package knows only the first GPU
        for network in networks:
            network.to(place)

    def count(self, predictions: Reports, references: References) -> Floats:
        pairs = list(zip(predictions.originals, references.originals, strict=True))
        scores = dict.fromkeys(pairs, 0.0)
        with progress("Matching entities", len(scores)) as advance:
            for pair in scores:
                scores[pair] = self._score_pair(*pair)
                advance(1)
        return counts_for_means(np.array([scores[pair] for pair in pairs]))

    def _score_pair(self, prediction: str, reference: str) -> float:
        """Given lists, the package drops a text with no sentence and shifts the later pairs."""
        with silenced():
            if not all(self._split([text])[0] for text in (prediction, reference)):
                return 0.0
            (score,) = self._scorer.compute_score([prediction], [reference])
        return float(np.clip(score, 0, 1))
