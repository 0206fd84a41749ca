"""One epoch of fine-tuning BART-base on distinct Open-i reports, beside `Seq2SeqTrainer`.

Loading and saving the model are left out on both sides. Radwright's time holds its preparation,
which only a first epoch pays for. Its defaults freeze the embeddings and sample the softmax, so
the trainer's best settings freeze them too, besides taking the same batch size, grouping by length,
and using bf16 where the processor has it. Each remark gives the mean loss a token on other reports,
under the full softmax, afterwards.
"""

import os
import random
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from tempfile import mkdtemp
from typing import Any

import torch
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

from benchmarks.timing import Given, Row, Timing, race, timed
from radwright.core.device import choose_device
from radwright.core.progress import console
from radwright.models.summary.encoder_decoder import EncoderDecoder
from radwright.models.summary.pretrained import load_network
from radwright.models.text.tokens import Tokens
from radwright.studies.study import Study
from radwright.training.loop import fit
from radwright.training.objectives import Supervised
from radwright.training.settings import train_settings
from radwright.workflows.corpus import read_corpus

PACKAGES = ("torch", "transformers")

MODEL = "facebook/bart-base"
STUDIES = 64
HELD_OUT = 16
MOST_ROUNDS = 2


class Contest:
    def __init__(self, given: Given) -> None:
        train = read_corpus(given.data / "openi" / "studies.csv", "impression", "text").train
        distinct = list({study.findings: study for study in train}.values())
        drawn = random.Random(0).sample(distinct, STUDIES + HELD_OUT)
        self._studies, self._held_out = drawn[:STUDIES], drawn[STUDIES:]
        self._scratch = given.scratch
        self._device = choose_device({"device.name": "cpu"})

    def ours(self, trained: str) -> Timing[float]:
        os.environ["RADWRIGHT_CACHE"] = mkdtemp(dir=self._scratch)
        studies, overrides = (
            self._studies,
            {"model.language_model": MODEL, "model.trained": trained},
        )
        plan = EncoderDecoder.plan("default", STUDIES, self._device, overrides)
        model = EncoderDecoder.create(plan.model, [study.impression for study in studies])
        settings = train_settings(plan.training, STUDIES, {"train.epochs": 1})
        torch.manual_seed(0)

        def train() -> None:
            model.place_on(self._device).cache_features(studies)
            model.prepare(studies)
            fit(model, Supervised(model, studies, "impression"), settings, None, seed=0)

        return Timing(timed(train).seconds, self._loss(model.network, model.tokens))

    def best(self, trained: str) -> Timing[float]:
        planned = EncoderDecoder.plan("default", STUDIES, self._device, {}).training
        return self.trainer(
            trained,
            per_device_train_batch_size=planned["batch_size"],
            learning_rate=planned["learning_rate"],
            train_sampling_strategy="group_by_length",
            bf16=self._device.precision == "bf16",
        )

    def trainer(self, trained: str, **options: Any) -> Timing[float]:
        network, tokens = load_network(MODEL)
        network.get_encoder().requires_grad_(trained != "decoder")
        network.get_input_embeddings().requires_grad_(trained == "all")
        options |= {"num_train_epochs": 1, "save_strategy": "no", "disable_tqdm": True}
        trainer = Seq2SeqTrainer(
            network,
            Seq2SeqTrainingArguments(str(self._scratch), use_cpu=True, **options),
            DataCollatorForSeq2Seq(tokens.tokenizer, network),
            _examples(self._studies, tokens),
        )
        with redirect_stdout(StringIO()):
            return Timing(timed(trainer.train).seconds, self._loss(network, tokens))

    @torch.no_grad()
    def _loss(self, network: Any, tokens: Tokens) -> float:
        batch = DataCollatorForSeq2Seq(tokens.tokenizer, network)(_examples(self._held_out, tokens))
        return float(network.eval()(**batch).loss)


def _examples(studies: Sequence[Study], tokens: Tokens) -> list[Any]:
    return [tokens.tokenizer(study.findings, text_target=study.impression) for study in studies]


def measure(given: Given) -> Iterator[Row]:
    console.quiet = True
    contest, work = Contest(given), f"An epoch of BART-base on {STUDIES} reports"
    for trained, name in (("layers", work), ("decoder", f"{work}, with a frozen encoder")):
        contestants = {
            "ours": partial(contest.ours, trained),
            "best settings": partial(contest.best, trained),
        }
        timings = race(contestants, min(given.rounds, MOST_ROUNDS))
        if trained == "layers":
            timings["defaults"] = contest.trainer("all")
        ours = timings.pop("ours")
        for label, peer in timings.items():
            remark = f"Held-out loss {ours.result:.2f} against {peer.result:.2f}"
            yield Row(name, ours.seconds, f"`Seq2SeqTrainer`, {label}", peer.seconds, remark)
