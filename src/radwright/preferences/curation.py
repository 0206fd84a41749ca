"""RRG-DPO's preference data, from the training reports alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from radwright.core.settings import Overrides, Settings
from radwright.labels import NO_FINDING, Labeler, positive
from radwright.labels.faithfulness import check_summary
from radwright.preferences.candidates import ReportPool
from radwright.preferences.conflicts import ConflictRule, sort_sentences
from radwright.preferences.pair import Pair
from radwright.retrieval.cells import NOBODY, Rows
from radwright.retrieval.embedders import embed
from radwright.studies.study import Study


class PairSettings(Settings):
    section = "pairs"

    selection: Literal["random", "retrieved", "abnormality-aware"] = "abnormality-aware"
    """Reject any report, any of the candidates, or the candidate whose findings differ most."""
    embedder: str = "lexical"
    """`lexical`, `biomedvlp`, or a sentence encoder's hub name or folder."""
    labeler: Literal["builtin", "chexbert", "radbert-ct"] = "builtin"
    labels: str | None = None
    """The label set: `ct-rate` for CT, and otherwise the labeler's own."""
    similar: Literal["reports", "findings"] = "reports"
    """Candidates are the nearest reports, or those of the studies with the nearest findings."""
    candidates: PositiveInt = 20
    unsupported_only: bool = False
    """Reject only what the faithfulness check flags against the study's findings."""
    ties: Literal["nearest", "shortest"] = "nearest"
    """Which to reject of the candidates whose findings differ equally."""
    conflict_rule: ConflictRule = "contradiction"
    normal_share: float = Field(0.1, ge=0, le=1)
    """At most this share of the pairs choose a normal report."""


_DEFAULTS = {
    "xray": PairSettings(),
    "ct": PairSettings(labels="ct-rate"),
    "text": PairSettings(
        similar="findings", unsupported_only=True, ties="shortest", normal_share=0.3
    ),
}
_PAPER = PairSettings(embedder="biomedvlp", labeler="chexbert", normal_share=1)
_PAPERS = {
    "xray": _PAPER,
    "ct": _PAPER.model_copy(update={"labeler": "radbert-ct", "labels": "ct-rate"}),
    "text": _DEFAULTS["text"],  # neither paper aligns a summariser
}


def pair_settings(preset: str, reads: str, overrides: Overrides) -> PairSettings:
    return (_PAPERS if preset == "paper" else _DEFAULTS)[reads].overridden(overrides)


@dataclass(frozen=True)
class Curation:
    pairs: list[Pair]
    left_out: dict[str, int]
    """How many training studies gave no pair, by reason."""


def curate(
    studies: Sequence[Study],
    section: str,
    labeler: Labeler,
    settings: PairSettings,
    seed: int,
    device_overrides: Overrides,
) -> Curation:
    """A pair for each study of the training split. Other splits are never read."""
    training = [study for study in studies if study.split == "train" and study.text(section)]
    if not training:
        return Curation([], {})
    texts = [study.text(section) for study in training]
    findings = positive(labeler.label(texts))
    rng = np.random.default_rng(seed)

    by_findings = settings.similar == "findings" and all(study.findings for study in training)
    pool = ReportPool(training, "findings" if by_findings else section)
    if settings.selection == "random":
        candidates = pool.random(rng)
    else:
        vectors = embed(pool.texts, settings.embedder, device_overrides)
        candidates = pool.nearest(vectors, settings.candidates)
    alone = int((candidates[:, 0] == NOBODY).sum())

    bits = np.packbits(findings, axis=1)
    if settings.ties == "shortest":
        lengths = np.array([len(text.split()) for text in texts])
        candidates = _sorted_by(candidates, lengths[candidates])
    must_differ = settings.selection == "abnormality-aware"
    if must_differ:
        candidates = _sorted_by(candidates, -jaccard_distance(bits[candidates], bits[:, None]))
    picks = _picks(training, texts, candidates, settings, rng)
    supported = int((picks == NOBODY).sum()) - alone
    distances = jaccard_distance(bits[picks], bits)
    usable = (picks != NOBODY) & ((distances > 0) | (not must_differ))
    paired = np.flatnonzero(usable).tolist()

    normal = findings.sum(axis=1) == 0
    if NO_FINDING in labeler.findings:
        normal = findings[:, labeler.findings.index(NO_FINDING)]
    chosen = cap_normal_share(paired, normal, settings.normal_share, rng)
    rejected = picks[chosen].tolist()
    sentences = sort_sentences(
        [texts[other] for other in rejected], findings[chosen], labeler, settings.conflict_rule
    )

    def only_in(study: int, other: int) -> list[str]:
        names = compress(labeler.findings, (findings[study] > findings[other]).tolist())
        return [name for name in names if name != NO_FINDING]

    pairs = [
        Pair(
            id=training[study].id,
            chosen=texts[study],
            rejected=texts[other],
            rejected_id=training[other].id,
            sub_preferred=" ".join(kept),
            missed=only_in(study, other),
            invented=only_in(other, study),
            removed_sentences=conflicting,
            jaccard_distance=round(float(distances[study]), 4),
        )
        for study, other, (kept, conflicting) in zip(chosen, rejected, sentences, strict=True)
    ]
    left_out = {
        "no other patient has a different report": alone,
        "the findings support every candidate": supported,
        "no candidate with other findings": len(training) - alone - supported - len(paired),
        "normal, and past pairs.normal_share": len(paired) - len(pairs),
    }
    return Curation(pairs, {reason: count for reason, count in left_out.items() if count})


def _sorted_by(candidates: Rows, keys: NDArray[np.number]) -> Rows:
    """Each study's candidates, with those that tie left in their order."""
    return np.take_along_axis(candidates, keys.argsort(axis=1, kind="stable"), axis=1)


def _picks(
    studies: Sequence[Study],
    texts: Sequence[str],
    candidates: Rows,
    settings: PairSettings,
    rng: np.random.Generator,
) -> Rows:
    """Of each study's candidates that may be rejected: the first, or any if selection is blind."""
    picks = np.full(len(studies), NOBODY)
    for number, (study, row) in enumerate(zip(studies, candidates, strict=True)):
        others = (other for other in row.tolist() if other != NOBODY)
        if settings.unsupported_only:  # lazily, as the check is slow
            others = (other for other in others if _is_unsupported(texts[other], study))
        if settings.selection == "abnormality-aware":
            picks[number] = next(others, NOBODY)
        elif theirs := list(others):
            picks[number] = theirs[rng.integers(len(theirs))]
    return picks


def _is_unsupported(impression: str, study: Study) -> bool:
    """An impression that the findings support is right too, however unlike the true one it is."""
    if not study.findings:
        return True
    return impression != study.impression and bool(check_summary(study.findings, impression))


def jaccard_distance(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Between sets of findings, packed as bits along the last axis."""
    differing, either = (np.bitwise_count(x).sum(-1) for x in (first ^ second, first | second))
    return np.asarray(differing / np.maximum(either, 1))


def cap_normal_share(
    studies: list[int], normal: NDArray[np.bool_], share: float, rng: np.random.Generator
) -> list[int]:
    if share == 1:
        return studies
    abnormal = [study for study in studies if not normal[study]]
    allowed = int(len(abnormal) * share / (1 - share))
    normals = rng.permutation([study for study in studies if normal[study]])[:allowed]
    return sorted([*abnormal, *normals.tolist()])
