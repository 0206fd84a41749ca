"""Beam search in CTranslate2, for the architectures that it converts."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import torch
from filelock import FileLock

from radwright.core.cache import cache_folder, digest
from radwright.core.files import atomic
from radwright.models.decoding import Decoding

CONVERTED_TYPES = ("bart", "mt5", "t5")

# Each check in training converts other weights, so only the latest conversions are kept.
_KEPT_CONVERSIONS = 3
_STUDIES_A_THREAD = 16


class Engine:
    def __init__(self, network: Any, tokenizer: Any, fingerprint: str, *, quantise: bool) -> None:
        self._tokenizer = tokenizer
        precision = "int8" if quantise else "float32"
        folder = cache_folder() / "ctranslate2"
        folder.mkdir(mode=0o700, exist_ok=True)
        path = folder / digest(fingerprint, precision, ctranslate2.__version__)
        with FileLock(folder / "lock"):
            if not path.exists():
                _convert(network, tokenizer, precision, path)
            path.touch()
            by_use = sorted(filter(Path.is_dir, folder.iterdir()), key=lambda p: -p.stat().st_mtime)
            for stale in by_use[_KEPT_CONVERSIONS:]:
                shutil.rmtree(stale)
            # Batches side by side keep cores busier than one batch shared among them.
            threads = torch.get_num_threads()
            self._translator = ctranslate2.Translator(
                str(path), compute_type=precision, inter_threads=threads, intra_threads=1
            )
        torch.set_num_threads(threads)  # that has set OpenMP's count, which torch shares, to 1

    def write(self, sources: Sequence[Sequence[int]], decoding: Decoding) -> list[list[int]]:
        results = self._translator.translate_batch(
            [self._tokenizer.convert_ids_to_tokens(list(source)) for source in sources],
            max_batch_size=min(decoding.batch_size, _STUDIES_A_THREAD),
            beam_size=decoding.beams,
            length_penalty=decoding.length_penalty,
            no_repeat_ngram_size=decoding.no_repeat_ngram,
            min_decoding_length=decoding.min_tokens,
            max_decoding_length=decoding.max_tokens,
            max_input_length=0,
        )
        return [self._tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]


def _convert(network: Any, tokenizer: Any, precision: str, path: Path) -> None:
    class FromMemory(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return deepcopy(network)  # quantising overwrites the weights that it is given

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    if network.config.model_type == "bart":  # the converter asks for what transformers has dropped
        network.config.normalize_before = False
    with TemporaryDirectory() as config, atomic(path) as draft:
        network.config.save_pretrained(config)
        FromMemory(config).convert(str(draft), quantization=precision)
