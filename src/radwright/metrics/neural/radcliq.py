"""RadCliQ (Yu et al., 2023): a linear estimate of a report's errors from other scores.

Lower is better. The constants are those of the authors' fitted normalisers and regressions.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from radwright.core.settings import Overrides
from radwright.labels.neural.chexbert import CheXbert
from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means, ratio
from radwright.metrics.neural.bertscore import DISTILROBERTA_BASELINE, TokenMatcher, rescale
from radwright.metrics.neural.extractor import load_extractor
from radwright.metrics.neural.graphs import radcliq_f1
from radwright.metrics.reports import References, Reports

# The least of each input. The most is 1.
_LEAST = {"radgraph": 0, "bertscore": rescale(0, DISTILROBERTA_BASELINE), "cosine": -1, "bleu2": 0}
_MATCHES_FOR_NONE = 0.1


class Term(NamedTuple):
    mean: float
    deviation: float
    weight: float

    def of(self, values: Floats) -> Floats:
        return self.weight * (values - self.mean) / self.deviation


@dataclass(frozen=True)
class Formula:
    intercept: float
    terms: Mapping[str, Term]

    def __call__(self, inputs: Mapping[str, Floats]) -> Floats:
        parts = [term.of(inputs[name]) for name, term in self.terms.items()]
        return np.asarray(self.intercept + np.sum(parts, axis=0))

    @property
    def scale(self) -> Scale:
        ends = [term.of(np.array([_LEAST[name], 1])) for name, term in self.terms.items()]
        least, most = (self.intercept + np.sort(ends).sum(axis=0)).tolist()
        return Scale("lower", least, most)


FORMULAS = {
    "radcliq_2022": Formula(
        1.64166667,
        {
            "radgraph": Term(0.53852981, 0.30106130, -0.52629441),
            "bleu2": Term(0.46427534, 0.30229107, -0.55863948),
        },
    ),
    "radcliq_v0": Formula(
        1.64166667,
        {
            "radgraph": Term(0.53983760, 0.30183444, -0.47962526),
            "bertscore": Term(0.63125496, 0.22466951, -0.67621705),
            "cosine": Term(0.77167979, 0.24750334, -0.46366575),
            "bleu2": Term(0.46073721, 0.30336671, 0.21658619),
        },
    ),
    "radcliq_v1": Formula(
        0.0,
        {
            "radgraph": Term(0.53792312, 0.30282584, -0.37708368),
            "bertscore": Term(0.61757256, 0.22430938, -0.37030010),
            "cosine": Term(0.76479421, 0.25394391, -0.25261622),
        },
    ),
}


class RadCliQ2022(Metric):
    """The first release, which needs only RadGraph and BLEU-2."""

    scales: ClassVar[Mapping[str, Scale]] = {"radcliq_2022": FORMULAS["radcliq_2022"].scale}
    runs_network = True

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._extractor = load_extractor(self.settings)
        self.variant = self._extractor.name

    def count(self, predictions: Reports, references: References) -> Floats:
        inputs = self._inputs(predictions.originals, references.originals)
        return counts_for_means(*(FORMULAS[name](inputs) for name in self.scales))

    def _inputs(self, predictions: Sequence[str], references: Sequence[str]) -> dict[str, Floats]:
        graphs = map(self._extractor.graphs, (predictions, references))
        return {
            "radgraph": np.array(list(map(radcliq_f1, *graphs))),
            "bleu2": np.array(list(map(sentence_bleu2, predictions, references))),
        }


class RadCliQ(RadCliQ2022):
    """Versions 0 and 1, which add BERTScore and the cosine of CheXbert's vectors."""

    scales: ClassVar[Mapping[str, Scale]] = {
        name: FORMULAS[name].scale for name in ("radcliq_v0", "radcliq_v1")
    }

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._chexbert = CheXbert(None, self.settings)
        self._matcher = TokenMatcher("radcliq_bertscore", DISTILROBERTA_BASELINE, self.settings)
        self.variant = "+".join([self.variant, self._chexbert.name, self._matcher.name])

    def _inputs(self, predictions: Sequence[str], references: Sequence[str]) -> dict[str, Floats]:
        sides = predictions, references
        written, wanted = (self._chexbert.vectors(texts).astype(float) for texts in sides)
        lengths = np.linalg.norm(written, axis=1) * np.linalg.norm(wanted, axis=1)
        single_spaced = ([re.sub(" +", " ", text) for text in texts] for texts in sides)
        return super()._inputs(predictions, references) | {
            "bertscore": self._matcher.f1(*single_spaced),
            "cosine": ratio((written * wanted).sum(axis=1), lengths).clip(-1, 1),
        }


def sentence_bleu2(prediction: str, reference: str) -> float:
    """With RadCliQ's tokens, and the smoothing of the fast-bleu package that it calls."""
    written, wanted = (
        list(filter(None, text.lower().replace(".", " .").split(" ")))
        for text in (prediction, reference)
    )
    words = (Counter(written) & Counter(wanted)).total()
    if not words:
        return 0.0
    bigrams = (Counter(pairwise(written)) & Counter(pairwise(wanted))).total() or _MATCHES_FOR_NONE
    brevity = math.exp(min(1 - len(wanted) / len(written), 0))
    return brevity * math.sqrt(words / len(written) * bigrams / max(len(written) - 1, 1))
