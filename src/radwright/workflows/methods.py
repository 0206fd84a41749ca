"""From `--method` and the settings to the steps of an alignment."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint
from radwright.models.clinical.fitting import TooLittleData
from radwright.preferences.pair import Pair
from radwright.training.settings import METHODS, ON_POLICY
from radwright.workflows.align_clinical import CLINICAL, ClinicalStep
from radwright.workflows.align_pairs import FixedPairs, OnPolicy
from radwright.workflows.corpus import Corpus
from radwright.workflows.job import Job

PAPER_METHOD = "rrg-dpo"


class Step(Protocol):
    """A part of an alignment, with all that could be refused already settled."""

    def run(self, policy: Checkpoint, corpus: Corpus, job: Job) -> Sequence[Pair]:
        """Change the checkpoint, and return the pairs that it was taught, if any."""


def plan_steps(
    policy: Checkpoint,
    corpus: Corpus,
    method: str | None,
    preset: str,
    seed: int,
    overrides: Overrides,
    pairs_file: StrPath | None = None,
    targets: Corpus | None = None,
) -> list[Step]:
    """`targets` is `corpus.as_targets`, where the caller has it already."""
    needs_clinical = method is not None and _parts(method)[1]
    method = method or _default_method(corpus.reads, preset, overrides, pairs_file)
    training, clinical = _parts(method)
    if policy.clinical and not clinical:  # the one that it has would go stale
        method, clinical = f"{method}+{CLINICAL}", True
    if pairs_file and training in (None, ON_POLICY):
        raise UserError(f"{method} does not learn from a file. Drop --pairs, or --method.")
    if unused := ", ".join(sorted(overrides.keys() - used_settings(method, overrides).keys())):
        raise UserError(f"{method} does not use {unused}. Drop it, or change --method.")

    taught = cache(lambda: targets or corpus.as_targets(preset, overrides))  # fixed pairs need none
    steps: list[Step] = []
    if training == ON_POLICY:
        steps.append(OnPolicy.plan(policy.model, taught(), preset, overrides))
    elif training:
        steps.append(
            FixedPairs.plan(policy.model, corpus, training, preset, seed, overrides, pairs_file)
        )
    if clinical:
        try:
            steps.append(ClinicalStep.plan(policy, taught(), overrides))
        except TooLittleData as error:
            if needs_clinical:
                raise UserError(f"{error} Add rows, or choose another method.") from None
            if policy.clinical and not policy.clinical.head:  # its samples are about to change
                policy.clinical = None
            outcome = "The earlier decoder is kept." if policy.clinical else "It is left out."
            note(f"{error} {outcome}")
    return steps


def _default_method(
    reads: str, preset: str, overrides: Overrides, pairs_file: StrPath | None
) -> str:
    asks_for_pairs = pairs_file or any(name.startswith("pairs.") for name in overrides)
    if preset == "paper" or asks_for_pairs:
        return PAPER_METHOD
    return f"{PAPER_METHOD if reads == 'text' else ON_POLICY}+{CLINICAL}"


def _parts(method: str) -> tuple[str | None, bool]:
    """The preference training that a method asks for, and whether clinical decoding follows."""
    if method == CLINICAL:
        return None, True
    training = method.removesuffix(f"+{CLINICAL}")
    if training not in METHODS:
        raise UserError(
            f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}, {CLINICAL}, or one "
            f"followed by +{CLINICAL}."
        )
    return training, training != method


def used_settings(method: str | None, overrides: Overrides) -> Overrides:
    """Without those that belong to other methods."""
    training, clinical = _parts(method) if method else (None, False)
    used = {
        "align": training is not None,
        "pairs": training not in (None, ON_POLICY),
        "on_policy": training == ON_POLICY,
        "clinical": clinical,
        "decoding.recall_weight": clinical,
    }
    return {
        name: value
        for name, value in overrides.items()
        if used.get(name, used.get(name.partition(".")[0], True))
    }
