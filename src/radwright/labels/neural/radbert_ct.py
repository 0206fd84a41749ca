"""CT-RATE's report labeler (Hamamci et al., 2024): RadBERT with 18 yes-or-no outputs."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from transformers import RobertaModel

from radwright.labels import PRESENT, UNMENTIONED
from radwright.labels.neural.labeler import Classifier, NetworkLabeler
from radwright.studies.importers.true_labels import CT_RATE


class RadBertCt(NetworkLabeler):
    family = "radbert-ct"
    label_set = "ct-rate"
    filename = "models/RadBertClassifier.pth"
    repo_type = "dataset"
    known_answers: ClassVar[Mapping[str, str]] = {
        "Hiatal hernia": "A sliding type hiatal hernia was observed at the end of the esophagus.",
        "Emphysema": "There are diffuse emphysematous changes in both lungs.",
    }
    # In the order of the outputs.
    findings = CT_RATE

    def build(self, config: Any) -> Classifier:
        return _Network(config)


class _Network(Classifier):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.model = RobertaModel(config)
        self.classifier = nn.Linear(config.hidden_size, len(RadBertCt.findings))

    def forward(self, tokens: Any) -> Tensor:
        return cast(Tensor, self.model(**tokens).pooler_output)

    def states(self, vectors: Tensor) -> Tensor:
        # A "no" covers silence as well as denial. Called ABSENT, it would make every sentence
        # contradict all that it does not mention.
        return torch.where(self.classifier(vectors) > 0, PRESENT, UNMENTIONED)
