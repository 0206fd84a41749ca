"""Training reports as vectors, and the nearest ones to an image that are not its patient's own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from radwright.core.sequences import numbered
from radwright.imaging.xray import image_digest
from radwright.models.promptmrg.retriever import fit_retriever, predict_reports
from radwright.models.promptmrg.states import FINDINGS, POSITIVE, read_states
from radwright.retrieval.embedders import embed
from radwright.studies.study import Study

_WORDING_WIDTH = 48
REPORT_WIDTH = len(FINDINGS) + _WORDING_WIDTH


class Retrieved(NamedTuple):
    reports: Tensor
    """[studies, neighbours, REPORT_WIDTH], with zeros where the bank has too few."""
    probe: Tensor
    """[studies, findings]: how far the retriever's reading moves each finding's log-odds."""

    @classmethod
    def nothing(cls, like: Tensor, neighbours: int) -> Self:
        reports = like.new_zeros(len(like), neighbours, REPORT_WIDTH)
        return cls(reports, like.new_zeros(len(like), len(FINDINGS)))


class ReportBank(nn.Module):
    """It knows a training study by its images' bytes, whatever table or path they come from.

    A group is a patient, joined with any other who has one of the same images.
    """

    reports: Tensor
    """One vector for each distinct text."""
    image_keys: Tensor
    """Sorted, of all training images, whether or not their reports are in the bank."""
    image_groups: Tensor
    own_reports: Tensor
    """[2, pairs]: a group, and a row of `reports` that is one of its texts."""
    image_mean: Tensor
    weights: Tensor
    probe_slopes: Tensor

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        if tensors.keys() != ReportBank.__annotations__.keys():
            raise ValueError("These are not the tensors of a report bank.")
        for name, tensor in sorted(tensors.items()):
            self.register_buffer(name, tensor.contiguous())

    @classmethod
    def build(
        cls, studies: Sequence[Study], texts: Sequence[str], sample: Sequence[int], images: Tensor
    ) -> Self:
        """From the `sample` of the training studies, whose flattened features are `images`."""
        keys, image_groups, groups = _group(studies)
        plain = [" ".join(text.lower().split()) for text in texts]
        distinct = {plain[number]: texts[number] for number in sample}
        row_of = {text: row for row, text in enumerate(distinct)}
        rows = torch.tensor([row_of.get(text, -1) for text in plain])

        vectors = _report_vectors(list(distinct.values()))
        vectors -= vectors[rows[sample]].mean(0)
        targets = vectors[rows[sample]]
        mean, weights = fit_retriever(images, targets, groups[sample])
        predicted = predict_reports(images, mean, weights, groups[sample])
        return cls(
            {
                "reports": vectors,
                "image_keys": keys,
                "image_groups": image_groups,
                "own_reports": torch.stack([groups, rows])[:, rows >= 0].unique(dim=1),
                "image_mean": mean,
                "weights": weights,
                "probe_slopes": _log_odds_slopes(predicted, targets)[: len(FINDINGS)],
            }
        )

    def forward(self, studies: Sequence[Study], images: Tensor, neighbours: int) -> Retrieved:
        groups = self._groups_of(studies)
        queries = predict_reports(images, self.image_mean, self.weights, groups.amax(1))
        likeness = queries @ nn.functional.normalize(self.reports).T
        owners, rows = self.own_reports
        asking, own = (groups[..., None] == owners).any(1).nonzero(as_tuple=True)
        likeness[asking, rows[own]] = -torch.inf
        best, nearest = likeness.topk(min(neighbours, len(self.reports)))
        reports = self.reports[nearest] * best.isfinite()[..., None]
        return Retrieved(reports, queries[:, : len(FINDINGS)] * self.probe_slopes)

    def _groups_of(self, studies: Sequence[Study]) -> Tensor:
        """[studies, views]: each image's group, or -1 if it is new or only padding."""
        by_study = [torch.tensor(_image_keys(study)) for study in studies]
        keys = pad_sequence(by_study, batch_first=True, padding_value=-1).to(self.image_keys.device)
        places = torch.searchsorted(self.image_keys, keys).clamp(max=len(self.image_keys) - 1)
        return self.image_groups[places].where(self.image_keys[places] == keys, -1)


def _image_keys(study: Study) -> list[int]:
    return [int(image_digest(path)[:15], 16) for path in study.images]


def _group(studies: Sequence[Study]) -> tuple[Tensor, Tensor, Tensor]:
    """The sorted keys of the images, the group of each, and the group of each study."""
    patients = numbered(study.patient or row for row, study in enumerate(studies))
    first_image = max(patients) + 1  # the graph's nodes are the patients, and then the images
    keys, images = np.unique([key for s in studies for key in _image_keys(s)], return_inverse=True)
    owners = np.repeat(patients, [len(study.image_names) for study in studies])
    nodes = first_image + len(keys)
    links = (np.ones(len(owners)), (owners, first_image + images))
    _, labels = connected_components(sparse.coo_array(links, (nodes, nodes)), directed=False)
    # In row order, an evenly spaced sample of the studies could fall into a single fold.
    groups = torch.from_numpy(np.random.default_rng(0).permutation(nodes)[labels])
    return torch.from_numpy(keys), groups[first_image:].clone(), groups[patients]


def _report_vectors(texts: Sequence[str]) -> Tensor:
    """Which findings a report states, then the main directions of its wording."""
    wording = torch.from_numpy(embed(texts, "lexical", {}))[:, :_WORDING_WIDTH]
    vectors = torch.cat([read_states(texts) == POSITIVE, wording], 1)
    return nn.functional.pad(vectors, (0, REPORT_WIDTH - vectors.size(1)))


def _log_odds_slopes(scores: Tensor, centred_truths: Tensor) -> Tensor:
    """Linear discriminant analysis of each column: the gap between classes over the variance."""
    gaps = (scores * centred_truths).mean(0) / centred_truths.square().mean(0).clamp(min=1e-6)
    return gaps.clamp(min=0) / scores.square().mean(0).clamp(min=1e-6)
