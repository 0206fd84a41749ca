"""All that EKAGen takes from the training split before it learns to write."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from radwright.core.device import Device
from radwright.core.sequences import in_batches
from radwright.labels import load_label_set, load_labeler, positive
from radwright.models.ekagen.diagnosis import Classifier, Diagnosis
from radwright.models.ekagen.knowledge import Knowledge
from radwright.models.image_encoder import ImageEncoder
from radwright.models.interface import Lessons
from radwright.models.ridge import affordable_studies, fold_of
from radwright.studies.study import Study

_LABELS = "chexpert"
_MOST_STUDIES = 8192  # the classifier solves a system of this size
_STUDIES_AT_ONCE = 64


class Expert(nn.Module):
    """A classifier on an encoder's frozen features, and the knowledge that its findings key."""

    def __init__(self, encoder: ImageEncoder) -> None:
        super().__init__()
        self._finding_count = len(load_label_set(_LABELS).columns)  # No Finding comes after these
        self.classifier = Classifier(
            encoder.token_count, encoder.feature_width, self._finding_count
        )
        self.knowledge = Knowledge(self._finding_count)

    @torch.no_grad()
    def fit(self, lessons: Lessons, encoder: ImageEncoder, device: Device) -> None:
        most = affordable_studies(_MOST_STUDIES, self.classifier.centre.numel())
        sample = torch.randperm(len(lessons.studies))[:most].sort().values.tolist()
        studies, texts = [lessons.studies[n] for n in sample], [lessons.texts[n] for n in sample]
        states = load_labeler(labels=_LABELS).label(texts)[:, : self._finding_count]
        labels, folds = torch.from_numpy(positive(states)).to(device.place), self._folds(studies)
        features: list[Tensor] = []
        with device.autocast():
            for batch in in_batches(studies, _STUDIES_AT_ONCE):
                features += encoder(batch)
        self.classifier.fit(features, labels, folds)
        self.knowledge.fit(texts, labels, folds)

    def diagnose(self, studies: Sequence[Study], features: Sequence[Tensor]) -> Diagnosis:
        diagnosis: Diagnosis = self.classifier(features, self._folds(studies))
        return diagnosis

    def _folds(self, studies: Sequence[Study]) -> Tensor:
        return torch.tensor([fold_of(s) for s in studies], device=self.classifier.centre.device)
