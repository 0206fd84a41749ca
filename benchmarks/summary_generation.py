"""Beam-5 summaries of distinct Open-i test findings, beside bare CTranslate2 and transformers.

All get the checkpoint's weights and decoding settings. A time holds tokenising and writing, but
not converting or loading. A checkpoint with no list of familiar tokens is given the one that
training would have saved.

CTranslate2's best settings are those of its performance guide: a worker on each core, and batches
by tokens. The guide also suggests a vocabulary map, but the library builds none, so one contestant
borrows Radwright's and uses it for every study. Transformers runs once.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.timing import Given, Row, Timing, race, timed
from radwright.core import hub
from radwright.core.device import choose_device
from radwright.core.progress import console
from radwright.labels import load_labeler
from radwright.metrics.reports import as_references, read_reports
from radwright.metrics.rouge import StemmedRouge
from radwright.models.checkpoint import Checkpoint
from radwright.models.summary.engine import write_vocabulary_map
from radwright.models.writing import write_reports
from radwright.workflows.corpus import read_corpus

PACKAGES = ("ctranslate2", "torch", "transformers")

STUDIES = 96
SINGLE_STUDIES = 12
MOST_ROUNDS = 2
BATCH = 16
BY_TOKENS = {"batch_type": "tokens", "max_batch_size": 2048}

Texts = Timing[list[str]]


class Contest:
    def __init__(self, given: Given, folder: Path) -> None:
        table = given.data / "openi" / "studies.csv"
        corpus = read_corpus(table, "impression", "text", scored_split="test")
        checkpoint = Checkpoint.load(folder, choose_device({"device.name": "cpu"}))
        self._model: Any = checkpoint.model
        if not self._model.familiar:
            self._model.prepare(corpus.train)
        distinct = {self._model.source(study): study for study in corpus.scored}
        self._findings = list(distinct)[:STUDIES]
        self._studies = [distinct[text] for text in self._findings]
        self._decoding = checkpoint.decoding
        self._folder, self._scratch = str(folder), given.scratch
        self._tokenizer = hub.load(AutoTokenizer, self._folder)

    def ours(self, precision: str, calls: Sequence[slice]) -> Texts:
        decoding = self._decoding.model_copy(update={"quantise": precision == "int8"})
        in_bulk = len(self._studies[calls[0]]) > decoding.batch_size
        self._model.writer(decoding, in_bulk=in_bulk)(self._studies[:1])  # converts and loads
        return _timed(lambda call: write_reports(self._model, self._studies[call], decoding), calls)

    def bare(
        self, precision: str, calls: Sequence[slice], threads: Mapping[str, int], **options: Any
    ) -> Texts:
        tokenizer, cores = self._tokenizer, torch.get_num_threads()
        translator = ctranslate2.Translator(self._converted(precision), **threads)
        torch.set_num_threads(cores)  # which that has changed
        options |= {
            "beam_size": self._decoding.beams,
            "length_penalty": self._decoding.length_penalty,
            "no_repeat_ngram_size": self._decoding.no_repeat_ngram,
            "min_decoding_length": self._decoding.min_tokens,
            "max_decoding_length": self._decoding.token_limit(self._model.settings.max_tokens),
        }
        translator.translate_batch([[tokenizer.eos_token]], max_decoding_length=1)

        def write(call: slice) -> list[str]:
            sources = map(
                tokenizer.convert_ids_to_tokens, tokenizer(self._findings[call]).input_ids
            )
            results = translator.translate_batch(list(sources), **options)
            ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
            return list(map(self._model.tokens.text, ids))

        return _timed(write, calls)

    def transformers(self) -> Texts:
        network = hub.load_model(AutoModelForSeq2SeqLM, self._folder)

        def write(call: slice) -> list[str]:
            inputs = self._tokenizer(self._findings[call], padding=True, return_tensors="pt")
            ids = network.generate(**inputs, length_penalty=self._decoding.length_penalty)
            return list(map(self._model.tokens.text, ids.tolist()))

        return _timed(write, [slice(start, start + BATCH) for start in range(0, STUDIES, BATCH)])

    def rows(self, work: str, timings: Mapping[str, Texts]) -> Iterator[Row]:
        (_, ours), *peers = timings.items()
        for name, peer in peers:
            changed = sum(a != b for a, b in zip(ours.result, peer.result, strict=True))
            scores = f"{self._rouge(ours.result):.1f} against {self._rouge(peer.result):.1f}"
            yield Row(
                work,
                ours.seconds,
                name,
                peer.seconds,
                f"Texts that differ: {changed}; ROUGE-L {scores}",
            )

    def _rouge(self, texts: Sequence[str]) -> float:
        labeler, metric = load_labeler(), StemmedRouge()
        truth = [study.impression for study in self._studies[: len(texts)]]
        references = as_references(read_reports(truth, labeler))
        counts = metric.count(read_reports(texts, labeler), references).sum(axis=0)
        return 100 * float(metric.score(counts)["rouge_l_stemmed"])

    def _converted(self, precision: str) -> str:
        path, vmap = self._scratch / precision, self._scratch / "vmap.txt"
        if not path.exists():
            write_vocabulary_map(vmap, self._tokenizer, self._model.familiar)
            with hub.quiet():
                converter = ctranslate2.converters.TransformersConverter(self._folder)
                converter.convert(str(path), str(vmap), precision)
        return str(path)


def _timed(write: Callable[[slice], list[str]], calls: Sequence[slice]) -> Texts:
    return timed(lambda: [text for call in calls for text in write(call)])


def measure(given: Given) -> Iterator[Row]:
    if given.summariser is None:
        print("summary_generation needs --summariser, a trained BART checkpoint.", file=sys.stderr)
        return
    console.quiet = True
    contest, rounds = Contest(given, given.summariser), min(given.rounds, MOST_ROUNDS)
    cores, whole = torch.get_num_threads(), [slice(STUDIES)]
    workers = {"inter_threads": cores, "intra_threads": 1}
    for precision in ("float32", "int8"):
        bare = partial(contest.bare, precision, whole)
        contestants = {
            "ours": partial(contest.ours, precision, whole),
            "CTranslate2, defaults": partial(bare, {}),
            "CTranslate2, best settings": partial(bare, workers, **BY_TOKENS),
            "The same, with Radwright's token list": partial(
                bare, workers, **BY_TOKENS, use_vmap=True
            ),
        }
        timings = race(contestants, rounds)
        if precision == "float32":
            timings[f"transformers, batches of {BATCH}"] = contest.transformers()
        yield from contest.rows(f"Summaries of {STUDIES} findings in {precision}", timings)

    singly = [slice(number, number + 1) for number in range(SINGLE_STUDIES)]
    contestants = {
        "ours": partial(contest.ours, "float32", singly),
        "CTranslate2 on all cores": partial(
            contest.bare, "float32", singly, {"intra_threads": cores}
        ),
    }
    yield from contest.rows(f"{SINGLE_STUDIES} findings, one a call", race(contestants, rounds))
