"""Preference training on the corrections that `serve` has saved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from radwright.core.errors import Problems, UserError
from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.models.checkpoint import Checkpoint
from radwright.models.vocabulary import Vocabulary
from radwright.models.word_model import WordModel
from radwright.preferences.corrected_pairs import corrected_pairs
from radwright.preferences.pair import Pair
from radwright.studies.table import StudyTable
from radwright.studies.table_files import Table
from radwright.training.objectives import Preference
from radwright.training.settings import METHODS, ON_POLICY, AlignSettings
from radwright.training.validation import SCORE, Validation
from radwright.workflows.align_pairs import learn_pairs, pair_schedule
from radwright.workflows.corpus import Corpus
from radwright.workflows.generated import reports_by_id
from radwright.workflows.inputs import check_inputs
from radwright.workflows.job import Job
from radwright.workflows.methods import PAPER_METHOD, used_settings

_FEWEST_STEPS = 3
# DPO is content if both texts fall and the draft falls further. This weight forbids that.
_CHOSEN_WEIGHT = 5


@dataclass(frozen=True)
class Corrections:
    """Someone asked for these very texts, so they are taught as written, and val undoes nothing."""

    method: str
    pairs: Sequence[Pair]
    corrected: Corpus
    schedule: AlignSettings

    @classmethod
    def plan(
        cls,
        policy: Checkpoint,
        corpus: Corpus,
        folder: StrPath,
        method: str | None,
        preset: str,
        overrides: Overrides,
    ) -> Self:
        method, model = method or PAPER_METHOD, policy.model
        _check_request(method, overrides)
        table = corpus.table.studies
        pairs, studies = corrected_pairs(Path(folder), policy.section, model.reads, table)
        problems = Problems(folder)
        check_inputs(studies, model.reads, problems)
        problems.raise_if_any()
        if isinstance(model, WordModel):
            _note_unknown_words(model.vocabulary, pairs)
        schedule = pair_schedule(model, method, preset, len(pairs), overrides)
        if preset != "paper":
            overrides = {**_for_corrections(schedule, len(pairs)), **overrides}
            schedule = schedule.overridden(overrides)
        return cls(method, pairs, replace(empty_corpus(folder, policy), train=studies), schedule)

    def run(self, policy: Checkpoint, corpus: Corpus, job: Job) -> Sequence[Pair]:
        policy.model.freeze_for_alignment()
        before, agreed = _val_figures(policy, corpus), self._count_agreeing(policy, job.seed)
        objective = learn_pairs(policy, self.corrected, self.method, self.pairs, self.schedule, job)
        likelier = _count_likelier(objective)
        note(f"{likelier:,} of {len(self.pairs):,} corrected texts are now likelier.")
        agree = self._count_agreeing(policy, job.seed)
        note(
            f"Drafts that state exactly the corrected findings: {agreed:,} of {len(self.pairs):,} "
            f"before, and {agree:,} now."
        )
        if after := _val_figures(policy, corpus):
            note(
                f"The val score of {corpus.table.path} went from {before[SCORE]:.3f} to "
                f"{after[SCORE]:.3f}. The corrections are kept either way."
            )
        if policy.clinical and policy.decoding.clinical:
            note(
                "The clinical decoder is unchanged, and still decides which findings a draft "
                "states. To move it, add the corrected reports to the table, and align on that."
            )
        counts = {"likelier": likelier, "agreed_before": agreed, "agreed_after": agree}
        stage = policy.stages[-1]
        stage |= {"kept": stage["kept"] | after, "corrections": counts}
        return self.pairs

    def _count_agreeing(self, policy: Checkpoint, seed: int) -> int:
        """The cases whose drafts state the findings of their corrections, and no other."""
        drafts = reports_by_id(policy, self.corrected.train, seed)
        labeler = load_labeler(labels=self.corrected.labels)
        stated = stated_findings([drafts[pair.id] for pair in self.pairs], labeler)
        wanted = stated_findings([pair.chosen for pair in self.pairs], labeler)
        return sum(ours == theirs for ours, theirs in zip(stated, wanted, strict=True))


def empty_corpus(folder: StrPath, policy: Checkpoint) -> Corpus:
    """For corrections that stand in for a table."""
    table = StudyTable(Table(Path(folder), {}, []), [])
    return Corpus(table, policy.section, policy.model.reads, [], [], [])


def _check_request(method: str, overrides: Overrides) -> None:
    methods = [name for name in METHODS if name != ON_POLICY]
    if method not in methods:
        raise UserError(f"Corrections are learnt with one of: {', '.join(methods)}. Drop --method.")
    used = {name for name in used_settings(method, overrides) if not name.startswith("targets.")}
    if unused := ", ".join(sorted(overrides.keys() - used)):
        raise UserError(f"Learning from corrections does not use {unused}. Drop it.")


def _note_unknown_words(vocabulary: Vocabulary, pairs: Sequence[Pair]) -> None:
    if count := sum(vocabulary.unknown in vocabulary.encode(pair.chosen) for pair in pairs):
        note(
            f"{count:,} of {len(pairs):,} corrections have words outside the model's vocabulary, "
            "which only training anew can add."
        )


def _for_corrections(usual: AlignSettings, pair_count: int) -> Overrides:
    epoch_steps = math.ceil(pair_count / usual.batch_size)
    return {
        "align.epochs": max(usual.epochs, math.ceil(_FEWEST_STEPS / epoch_steps)),
        "align.chosen_weight": usual.chosen_weight and _CHOSEN_WEIGHT,
    }


def _val_figures(policy: Checkpoint, corpus: Corpus) -> dict[str, float]:
    if not corpus.val:
        return {}
    policy.model.cache_features(corpus.val)
    labeler = load_labeler(labels=corpus.labels)
    return Validation(policy.model, corpus.val, corpus.section, labeler, policy.decoding)()


@torch.no_grad()
def _count_likelier(objective: Preference) -> int:
    with objective.model.device.autocast():
        return sum(bool(objective([n])["drift/chosen"] > 0) for n in range(len(objective.lengths)))
