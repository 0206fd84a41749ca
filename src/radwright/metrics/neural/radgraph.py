"""F1-RadGraph (Delbrouck et al., 2022): the overlap of two reports' entities and relations."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.core.settings import Overrides
from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means
from radwright.metrics.neural.extractor import load_extractor
from radwright.metrics.neural.graphs import complete_f1, partial_f1, radcliq_f1, simple_f1
from radwright.metrics.reports import References, Reports

_VARIANTS = {
    "radgraph_simple": simple_f1,
    "radgraph_partial": partial_f1,
    "radgraph_complete": complete_f1,
    "radgraph_radcliq": radcliq_f1,
}


class RadGraphF1(Metric):
    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(_VARIANTS, Scale())
    runs_network = True

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._extractor = load_extractor(self.settings)
        self.variant = self._extractor.name

    def count(self, predictions: Reports, references: References) -> Floats:
        written = self._extractor.graphs(predictions.originals)
        wanted = self._extractor.graphs(references.originals)
        scores = (np.array(list(map(f1, written, wanted))) for f1 in _VARIANTS.values())
        return counts_for_means(*scores)
