"""Instance-level knowledge: an embedded typical report for each finding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from radwright.models.ekagen.diagnosis import Diagnosis
from radwright.models.ridge import UNSEEN
from radwright.models.vocabulary import split_words
from radwright.retrieval.embedders import embed

KNOWLEDGE_WIDTH = 128

_POSITIONS = 128
_PHRASE_WORDS = 3


class Knowledge(nn.Module):
    """Each finding, and the lack of any, has the training report nearest to its reports' mean.

    The studies in that report's fold get the nearest report from another fold in its place, so
    no study is ever told its own report, or its patient's.
    """

    prototypes: Tensor
    """[usual or stand-in, findings + 1, positions, width]"""
    home_folds: Tensor

    def __init__(self, finding_count: int) -> None:
        super().__init__()
        shape = 2, finding_count + 1, _POSITIONS, KNOWLEDGE_WIDTH
        self.register_buffer("prototypes", torch.zeros(shape))
        self.register_buffer("home_folds", torch.zeros(finding_count + 1, dtype=torch.long))

    def fit(self, texts: Sequence[str], labels: Tensor, folds: Tensor) -> None:
        vectors = _embed(texts).to(labels.device)
        chosen: dict[tuple[int, int], str] = {}
        for finding, reported in enumerate(_with_normal(labels).T):
            closeness = vectors @ vectors[reported].sum(0)
            usual = closeness.where(reported, -torch.inf).argmax()
            self.home_folds[finding] = folds[usual]
            for role, allowed in enumerate([reported, reported & (folds != folds[usual])]):
                if allowed.any():
                    nearest = int(closeness.where(allowed, -torch.inf).argmax())
                    chosen[role, finding] = texts[nearest]
        self.prototypes.zero_()
        embedded = _embed_by_position(list(chosen.values()), texts)
        for slot, prototype in zip(chosen, embedded, strict=True):
            self.prototypes[slot] = prototype

    def forward(self, diagnosis: Diagnosis) -> Tensor:
        """[studies, positions, width]: the mean of the predicted findings' prototypes."""
        shares = functional.normalize(_with_normal(diagnosis.findings).float(), 1)
        folds = diagnosis.folds[:, None]
        at_home = (folds == self.home_folds) & (folds != UNSEEN)
        by_role = torch.stack([shares * ~at_home, shares * at_home], 1)
        return torch.einsum("srf,rfpw->spw", by_role, self.prototypes)


def _with_normal(findings: Tensor) -> Tensor:
    return torch.cat([findings, ~findings.any(1, keepdim=True)], 1)


def _embed(texts: Sequence[str]) -> Tensor:
    """Unit vectors. A small corpus spans fewer dimensions, and leaves the rest at 0."""
    vectors = torch.from_numpy(embed(texts, "lexical", {}))
    return functional.pad(vectors, (0, KNOWLEDGE_WIDTH - vectors.size(1)))


def _embed_by_position(reports: Sequence[str], corpus: Sequence[str]) -> Tensor:
    """[reports, positions, width]: the whole report's vector plus that of the phrase there."""
    pieces = []
    for report in reports:
        words = split_words(report, "none")
        pieces += [report, *(" ".join(words[n : n + _PHRASE_WORDS]) for n in range(_POSITIONS))]
    vectors = _embed([*pieces, *corpus])[: len(pieces)].view(len(reports), -1, KNOWLEDGE_WIDTH)
    scale: float = (KNOWLEDGE_WIDTH / 2) ** 0.5  # to entries of about 1, as the decoder's are
    return scale * (vectors[:, :1] + vectors[:, 1:])
