"""One epoch of fine-tuning BART: Radwright beside transformers' Seq2SeqTrainer.

Usage: python -m benchmarks.summary_training TABLE [--studies 128] [--model NAME]

Loading and saving the model are left out on both sides. Radwright's time holds the filling of its
cache, which only a first epoch pays for.
"""

import os
import random
from argparse import ArgumentParser
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from benchmarks.timing import machine, timed
from radwright.core.device import choose_device
from radwright.core.progress import console
from radwright.models.summary.encoder_decoder import EncoderDecoder
from radwright.studies.study import Study
from radwright.training.loop import fit
from radwright.training.objectives import Supervised
from radwright.training.settings import train_settings
from radwright.workflows.corpus import read_corpus


def trainer_seconds(name: str, studies: Sequence[Study], *, frozen: bool, **options: Any) -> float:
    tokenizer = AutoTokenizer.from_pretrained(name)
    network = AutoModelForSeq2SeqLM.from_pretrained(name)
    network.get_encoder().requires_grad_(not frozen)
    with TemporaryDirectory() as folder:
        trainer = Seq2SeqTrainer(
            network,
            Seq2SeqTrainingArguments(
                folder, num_train_epochs=1, save_strategy="no", disable_tqdm=True, **options
            ),
            DataCollatorForSeq2Seq(tokenizer, network),
            [tokenizer(study.findings, text_target=study.impression) for study in studies],
        )
        return timed(trainer.train)[0]


def our_seconds(name: str, studies: Sequence[Study], trained: str) -> tuple[float, float, int]:
    """Preparing, one epoch, and how many epochs the defaults would run on 2,000 studies."""
    overrides = {"model.language_model": name, "model.trained": trained}
    device = choose_device({})
    plan = EncoderDecoder.plan("default", 2000, device, overrides)
    model = EncoderDecoder.create(plan.model, [s.impression for s in studies]).place_on(device)
    settings = train_settings(plan.training, len(studies), {"train.epochs": 1})
    with TemporaryDirectory() as cache:
        os.environ["RADWRIGHT_CACHE"] = cache
        preparing, _ = timed(lambda: (model.cache_features(studies), model.prepare(studies)))
        objective = Supervised(model, studies, "impression")
        epoch, _ = timed(lambda: fit(model, objective, settings, None, seed=0))
    return preparing, epoch, plan.training["epochs"]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--studies", type=int, default=128)
    parser.add_argument("--model", default="facebook/bart-base")
    asked = parser.parse_args()
    console.quiet = True
    distinct = {s.findings: s for s in read_corpus(asked.table, "impression", "text").train}
    studies, name = random.Random(0).sample(list(distinct.values()), asked.studies), asked.model

    best = {
        "per_device_train_batch_size": 16,
        "train_sampling_strategy": "group_by_length",
        "bf16": choose_device({}).bf16,
        "use_cpu": choose_device({}).place.type == "cpu",
    }
    peers = {
        "defaults": trainer_seconds(name, studies, frozen=False),
        "best settings": trainer_seconds(name, studies, frozen=False, **best),
        "best settings, frozen encoder": trainer_seconds(name, studies, frozen=True, **best),
    }
    print(machine())
    for label, seconds in peers.items():
        print(f"Seq2SeqTrainer, {label}: {len(studies) / seconds:.2f} reports/s")
    for trained in ("layers", "decoder"):
        preparing, epoch, epochs = our_seconds(name, studies, trained)
        for count in (1, epochs):
            seconds = epoch + preparing / count
            ratios = ", ".join(f"{theirs / seconds:.1f}×" for theirs in peers.values())
            rate = len(studies) / seconds
            print(
                f"Radwright, trained={trained}, over {count} epochs: {rate:.2f} reports/s; {ratios}"
            )


if __name__ == "__main__":
    main()
