"""DPO on a small causal language model, with findings as the prompt, beside TRL's `DPOTrainer`.

The pairs are a random few of those that `radwright.pairs` builds from Open-i. Both sides start
from the same adapters, and take the same tokens in the same batches with AdamW at one rate. A time
holds tokenising, scoring the reference and one epoch, but not loading the model.

TRL's best settings precompute the reference, recompute no layer and pad to no round length. They
are run on whole batches, and on one pair at a time with accumulation, which leaves almost no
padding. Its defaults run once. bf16 is one of them, but is used, on both sides, only where the
processor has its instructions: elsewhere it is many times slower.
"""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from tempfile import mkdtemp
from typing import Any

from datasets import Dataset, disable_progress_bars
from peft import get_peft_model
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig, DPOTrainer

import radwright
from benchmarks.timing import Given, Row, Timing, race, timed
from radwright.core import hub
from radwright.core.device import choose_device
from radwright.core.progress import console
from radwright.models.summary.decoder_only import AFTER, BEFORE, DecoderOnly
from radwright.models.summary.settings import LORA_ALIGNMENT, DecoderOnlySettings
from radwright.preferences.pair import Pair
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.training.loop import fit
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings

PACKAGES = ("torch", "transformers", "peft", "trl")

PAIRS = 32
MOST_ROUNDS = 2
MODEL = DecoderOnlySettings(language_model="HuggingFaceTB/SmolLM2-135M-Instruct", dropout=0)
DPO = AlignSettings(
    epochs=1,
    batch_size=8,
    learning_rate=LORA_ALIGNMENT["learning_rate"],
    schedule="constant",
    beta=0.1,
    chosen_weight=0,
    sub_preferred_weight=0,
)
TOLERANCE = {"fp32": 5e-5, "bf16": 5e-2}
"""Of each step's loss."""

BEST = {
    "precompute_ref_log_probs": True,
    "activation_checkpointing": False,
    "pad_to_multiple_of": None,
}
SINGLY = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": DPO.batch_size}


@dataclass
class Course:
    """What our loop did, for TRL to repeat."""

    pairs: list[Pair]
    losses: list[float]


class Recorded(Preference):
    def __init__(
        self, model: DecoderOnly, pairs: Sequence[Pair], studies: Mapping[str, Study]
    ) -> None:
        super().__init__(model, pairs, studies, DPO)
        self._pairs = pairs
        self.course = Course([], [])

    def __call__(self, samples: Sequence[int]) -> Mapping[str, Tensor]:
        figures = super().__call__(samples)
        self.course.pairs += [self._pairs[n] for n in samples]
        self.course.losses.append(figures["loss"].item())
        return figures


class Contest:
    def __init__(self, given: Given) -> None:
        table = given.data / "openi" / "studies.csv"
        drawn = random.Random(0).sample(radwright.pairs(table, task="summary"), PAIRS)
        self.device = choose_device({"device.name": "cpu"})
        self._pairs = [replace(pair, sub_preferred="") for pair in drawn]  # DPO has no use for it
        self._studies = {study.id: study for study in read_studies(table).studies}
        self._scratch = given.scratch
        self._start = DecoderOnly.create(MODEL, [])
        self.course = Course([], [])

    def ours(self) -> Timing[list[float]]:
        os.environ["RADWRIGHT_CACHE"] = mkdtemp(dir=self._scratch)  # with no reference scores
        model = DecoderOnly.create(MODEL, []).place_on(self.device)
        model.freeze_for_alignment()

        def align() -> list[float]:
            objective = Recorded(model, self._pairs, self._studies)
            fit(model, objective, DPO, None, seed=0)
            self.course = objective.course
            return self.course.losses

        return timed(align)

    def trl(self, **options: Any) -> Timing[list[float]]:
        adapted = self._start.language.network
        tokenizer = hub.load(AutoTokenizer, MODEL.language_model)
        network = hub.load_model(AutoModelForCausalLM, MODEL.language_model)
        model = get_peft_model(network, replace(adapted.peft_config["default"]))
        network.load_state_dict(adapted.state_dict())
        rows = Dataset.from_list([self._row(pair, tokenizer) for pair in self.course.pairs])
        config = DPOConfig(
            mkdtemp(dir=self._scratch),
            num_train_epochs=1,
            train_sampling_strategy="sequential",
            learning_rate=DPO.learning_rate,
            lr_scheduler_type="constant",
            weight_decay=DPO.weight_decay,
            beta=DPO.beta,
            use_cpu=True,
            bf16=self.device.precision == "bf16",
            logging_steps=1,
            save_strategy="no",
            disable_tqdm=True,
            **{"per_device_train_batch_size": DPO.batch_size} | options,
        )

        def align() -> list[float]:
            trainer = DPOTrainer(model, args=config, train_dataset=rows, processing_class=tokenizer)
            trainer.train()
            return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]

        with redirect_stdout(StringIO()):
            return timed(align)

    def _row(self, pair: Pair, tokenizer: Any) -> dict[str, str]:
        question = f"{BEFORE}{self._start.source(self._studies[pair.id])}{AFTER}"
        chat = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return {"prompt": prompt, "chosen": pair.chosen, "rejected": pair.rejected}


def measure(given: Given) -> Iterator[Row]:
    console.quiet = True
    disable_progress_bars()
    contest = Contest(given)
    contestants = {
        "ours": contest.ours,
        "best settings, whole batches": partial(contest.trl, **BEST),
        "best settings, a pair at a time": partial(contest.trl, **BEST, **SINGLY),
    }
    timings = race(contestants, min(given.rounds, MOST_ROUNDS)) | {"defaults": contest.trl()}
    ours, precision = timings.pop("ours"), contest.device.precision
    for name, peer in timings.items():
        gap = max(abs(a - b) for a, b in zip(ours.result, peer.result, strict=True))
        verdict = "within" if gap <= TOLERANCE[precision] else "OUTSIDE"
        yield Row(
            f"DPO on SmolLM2-135M, {PAIRS} pairs in {precision}",
            ours.seconds,
            f"TRL, {name}",
            peer.seconds,
            f"{PAIRS / ours.seconds:.2f} pairs/s; the loss goes from {ours.result[0]:.5f} to "
            f"{ours.result[-1]:.5f}, and each step's differs by at most {gap:.0e}, {verdict} "
            f"{TOLERANCE[precision]:g}",
        )
