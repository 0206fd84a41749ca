"""CheXbert (Smit et al., 2020): BERT with a linear head for each of CheXpert's observations."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from transformers import BertModel

from radwright.labels import ABSENT, NO_FINDING, PRESENT, UNCERTAIN, UNMENTIONED
from radwright.labels.neural.labeler import Classifier, NetworkLabeler
from radwright.studies.importers.true_labels import CHEXPERT

# No Finding's head has only the first two classes.
_STATE_OF_CLASS = (UNMENTIONED, PRESENT, ABSENT, UNCERTAIN)


class CheXbert(NetworkLabeler):
    family = "chexbert"
    label_set = "chexpert"
    filename = "chexbert.pth"
    known_answers: ClassVar[Mapping[str, str]] = {
        "Cardiomegaly": "Moderate cardiomegaly. No pneumothorax.",
        "Pneumothorax": "There is a large right pneumothorax.",
        "Pleural Effusion": "There is a small left pleural effusion.",
    }
    # In the order of the heads.
    findings = (*CHEXPERT, NO_FINDING)

    def build(self, config: Any) -> Classifier:
        return _Network(config)


class _Network(Classifier):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.bert = BertModel(config)
        self.linear_heads = nn.ModuleList(
            nn.Linear(config.hidden_size, 2 if finding == NO_FINDING else len(_STATE_OF_CLASS))
            for finding in CheXbert.findings
        )

    def forward(self, tokens: Any) -> Tensor:
        # The checkpoint has a pooler, but the heads do not read it.
        return cast(Tensor, self.bert(**tokens).last_hidden_state[:, 0])

    def states(self, vectors: Tensor) -> Tensor:
        classes = torch.stack([head(vectors).argmax(1) for head in self.linear_heads], dim=1)
        return classes.new_tensor(_STATE_OF_CLASS)[classes]
