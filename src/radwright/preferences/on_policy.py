"""Pairs that reject a model's own reports, so that it learns from the mistakes it really makes."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from radwright.core.settings import Settings
from radwright.labels import Labeler
from radwright.labels.faithfulness import check_summary
from radwright.labels.revision import (
    Sentence,
    closed,
    read_sentences,
    revise,
    stated_findings,
    stated_in,
    wording,
)
from radwright.preferences.curation import cap_normal_share
from radwright.preferences.pair import Pair
from radwright.studies.sentences import split_sentences
from radwright.studies.study import Study


class OnPolicySettings(Settings):
    section = "on_policy"

    rounds: PositiveInt = 2
    samples: int = Field(2, ge=1, le=64)
    """Reports drawn for each study in each round."""
    temperature: float = Field(1, ge=0.01)
    studies: PositiveInt = 20_000
    """At most this many are drawn for a round."""
    chosen: Literal["truth", "best", "corrected"] = "corrected"
    """The true report, the best sample, or the rejected one with only its faults put right."""
    normal_share: float = Field(0.1, ge=0, le=1)
    """At most this share of a round's studies are normal."""


def draw_studies(
    studies: Sequence[Study],
    section: str,
    labeler: Labeler,
    settings: OnPolicySettings,
    rng: np.random.Generator,
) -> list[Study]:
    stated = stated_findings([study.text(section) for study in studies], labeler)
    normal = np.array([not findings for findings in stated])
    share = 1 if normal.all() else settings.normal_share
    rows = cap_normal_share(list(range(len(studies))), normal, share, rng)
    return [studies[row] for row in sorted(rng.permutation(rows)[: settings.studies])]


def pair_samples(
    studies: Sequence[Study],
    samples: Sequence[Sequence[str]],
    section: str,
    labeler: Labeler,
    settings: OnPolicySettings,
    *,
    summaries: bool = False,
) -> list[Pair]:
    """A pair for each study that has a sample with a fault: a missed or an invented finding."""
    reports = [
        [study.text(section), *filter(None, texts)]
        for study, texts in zip(studies, samples, strict=True)
    ]
    read = iter(read_sentences(list(chain.from_iterable(reports)), labeler))
    pairs = []
    for study, texts in zip(studies, reports, strict=True):
        truth, *drafts = islice(read, len(texts))
        findings = stated_in(truth)
        if summaries:  # what the findings support is no fault, though the impression omits it
            drafts = [d for d in drafts if not _only_adds_supported(d, findings, study)]
        if pair := _pair(study.id, truth, drafts, settings.chosen):
            pairs.append(pair)
    return pairs


def _pair(
    study_id: str, truth: list[Sentence], drafts: Sequence[list[Sentence]], choice: str
) -> Pair | None:
    findings = stated_in(truth)

    def faults(draft: list[Sentence]) -> int:
        return len(stated_in(draft) ^ findings)

    def length_gap(draft: list[Sentence]) -> int:
        return abs(len(_text(draft).split()) - len(_text(truth).split()))

    # Of equally right or wrong samples, that nearest the true length: length must earn nothing.
    worst = min(drafts, key=lambda draft: (-faults(draft), length_gap(draft)), default=truth)
    best = min(drafts, key=lambda draft: (faults(draft), length_gap(draft)), default=truth)
    if not faults(worst):
        return None
    chosen = _text(truth)
    if choice == "corrected":
        chosen = _corrected(worst, truth) or chosen
    elif choice == "best" and faults(best) < faults(worst):
        chosen = _text(best)
    return Pair(
        id=study_id,
        chosen=chosen,
        rejected=_text(worst),
        sub_preferred=_text([s for s in worst if s.agrees_with(findings)]),
        missed=sorted(findings - stated_in(worst)),
        invented=sorted(stated_in(worst) - findings),
        removed_sentences=[s.text for s in worst if not s.agrees_with(findings)],
    )


def _corrected(rejected: Sequence[Sentence], truth: Sequence[Sentence]) -> str | None:
    """None where the true report's sentences cannot, each alone, state its findings."""
    findings, true_text = stated_in(truth), _text(truth)
    if stated_in([s for s in truth if s.agrees_with(findings) and s.stands_alone]) != findings:
        return None
    draft = [s for s in rejected if not (s.stated and _has_wrong_side(s, true_text))]
    text = revise(draft, findings, truth)
    # Correcting mostly deletes, which would teach brevity, so true sentences make up the loss.
    for sentence in (s for s in truth if not s.stated and s.agrees_with(findings)):
        room = len(_text(rejected).split()) - len(text.split())
        is_new = wording(sentence.text) not in map(wording, split_sentences(text))
        if is_new and room > len(sentence.text.split()) / 2:
            text = f"{closed(text)} {sentence.text}"
    return text


def _has_wrong_side(sentence: Sentence, truth: str) -> bool:
    return any(flag.kind == "side" for flag in check_summary(truth, sentence.text))


def _only_adds_supported(draft: list[Sentence], findings: frozenset[str], study: Study) -> bool:
    return stated_in(draft) > findings and not check_summary(study.findings, _text(draft))


def _text(sentences: Sequence[Sentence]) -> str:
    return " ".join(sentence.text for sentence in sentences)
