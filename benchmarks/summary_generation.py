"""Beam-5 summaries of distinct findings: Radwright beside transformers and bare CTranslate2.

Usage: python -m benchmarks.summary_generation CHECKPOINT TABLE [--split test] [--studies N]

All get the checkpoint's weights and decoding settings. Loading is left out, except that
Radwright's time holds the loading of its converted model.
"""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from tempfile import TemporaryDirectory

import ctranslate2
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.timing import machine, timed
from radwright.core.device import choose_device
from radwright.core.progress import console
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.writing import write_reports
from radwright.studies.table import read_studies
from radwright.workflows.evaluate import score_systems

BATCH = 16

Writer = Callable[[], list[str]]


def transformers_writer(folder: str, findings: Sequence[str], decoding: Decoding) -> Writer:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSeq2SeqLM.from_pretrained(folder)

    def write() -> list[str]:
        texts = []
        for start in range(0, len(findings), BATCH):
            inputs = tokenizer(findings[start : start + BATCH], padding=True, return_tensors="pt")
            ids = network.generate(**inputs, length_penalty=decoding.length_penalty)
            texts += tokenizer.batch_decode(ids, skip_special_tokens=True)
        return texts

    return write


def ctranslate2_writer(
    folder: str, findings: Sequence[str], decoding: Decoding, precision: str
) -> Writer:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    with TemporaryDirectory() as converted:
        converter = ctranslate2.converters.TransformersConverter(folder)
        converter.convert(converted, quantization=precision, force=True)
        translator = ctranslate2.Translator(converted, intra_threads=torch.get_num_threads())

    def write() -> list[str]:
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in findings],
            max_batch_size=BATCH,
            beam_size=decoding.beams,
            length_penalty=decoding.length_penalty,
        )
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return write


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("table")
    parser.add_argument("--split", default="test")
    parser.add_argument("--studies", type=int)
    asked = parser.parse_args()
    console.quiet = True

    table = read_studies(asked.table)
    usable = (s for s in table.in_split(asked.split) if s.findings and s.impression)
    distinct = {" ".join(study.findings.split()): study for study in usable}
    findings = list(distinct)[: asked.studies]
    studies = [distinct[text] for text in findings]
    table.studies[:] = studies
    checkpoint = Checkpoint.load(asked.checkpoint, choose_device({"device.name": "cpu"}))
    decoding = checkpoint.decoding

    def ours(quantise: bool) -> Writer:
        changed = decoding.model_copy(update={"quantise": quantise})
        write_reports(checkpoint.model, studies[:1], changed)  # converts, as a first use does
        return partial(write_reports, checkpoint.model, studies, changed)

    peer = asked.checkpoint, findings, decoding
    writers = {
        "transformers": partial(transformers_writer, *peer),
        "bare CTranslate2, fp32": partial(ctranslate2_writer, *peer, "float32"),
        "bare CTranslate2, int8": partial(ctranslate2_writer, *peer, "int8"),
        "Radwright, fp32": partial(ours, False),
        "Radwright, int8": partial(ours, True),
    }
    print(f"{machine()}; {len(studies)} distinct findings")
    slowest = 0.0
    for name, prepare in writers.items():
        seconds, texts = timed(prepare())
        slowest = slowest or seconds
        written = {study.id: text for study, text in zip(studies, texts, strict=True)}
        scores = score_systems(
            {name: written}, table, split=asked.split, section="impression"
        ).scores
        print(
            f"{name}: {len(studies) / seconds:.2f} reports/s, {slowest / seconds:.1f}×; "
            f"ROUGE-L {100 * scores['rouge_l_stemmed'].value:.2f}, "
            f"abnormal F1 {scores['abnormal_f1'].value:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
