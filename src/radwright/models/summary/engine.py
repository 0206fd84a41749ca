"""Beam search in CTranslate2, for the architectures that it converts."""

import shutil
from collections.abc import Collection, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import torch
from filelock import FileLock

from radwright.core.cache import cache_folder, digest
from radwright.core.device import Device
from radwright.core.files import atomic
from radwright.core.progress import note
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding
from radwright.models.text.tokens import Tokens

CONVERTED_TYPES = ("bart", "mt5", "t5")

# Each check in training converts other weights, so only the latest conversions are kept.
_KEPT_CONVERSIONS = 3
_STUDIES_A_THREAD = 32
_SAMPLED_WEIGHTS = 64
_GPU_TYPES = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}


class Engine:
    """A network's weights as they were when it was made.

    A source of `familiar` tokens is answered in those alone, which spares most of the output layer.
    """

    def __init__(
        self, network: Any, tokens: Tokens, familiar: frozenset[int], device: Device
    ) -> None:
        self._network = network
        self._tokenizer = tokens.tokenizer
        self._familiar = familiar
        self._device = device
        self._marks = _change_marks(network)
        kind = network.config.model_type
        self._name = digest(weights_digest(network), kind, tokens.fingerprint(), sorted(familiar))
        self._translators: dict[tuple[str, int], Any] = {}
        self.works = device.place.type == "cpu" or self._works_on_gpu()

    def is_for(self, familiar: frozenset[int], device: Device) -> bool:
        """Whether nothing has changed since it was made."""
        same = (familiar, device) == (self._familiar, self._device)
        return same and self._marks == _change_marks(self._network)

    def write(
        self, sources: Sequence[Sequence[int]], decoding: Decoding, *, in_bulk: bool
    ) -> list[list[int]]:
        """In bulk each core takes a batch, which keeps them busier than sharing one does."""
        side_by_side = in_bulk and self._device.place.type == "cpu"
        workers = torch.get_num_threads() if side_by_side else 1
        translator = self._translator(self._precision(quantise=decoding.quantise), workers)
        size = min(decoding.batch_size, _STUDIES_A_THREAD) if side_by_side else decoding.batch_size
        groups: dict[bool, list[int]] = {False: [], True: []}
        for number, source in enumerate(sources):
            groups[self._familiar.issuperset(source)].append(number)
        pending: dict[int, Any] = {}
        for is_familiar, numbers in groups.items():
            results = translator.translate_batch(
                [self._tokenizer.convert_ids_to_tokens(list(sources[n])) for n in numbers],
                max_batch_size=max(min(size, -(-len(sources) // workers)), 1),
                asynchronous=True,
                use_vmap=is_familiar,
                beam_size=decoding.beams,
                length_penalty=decoding.length_penalty,
                no_repeat_ngram_size=decoding.no_repeat_ngram,
                min_decoding_length=decoding.min_tokens,
                max_decoding_length=decoding.max_tokens,
                max_input_length=0,
            )
            pending.update(zip(numbers, results, strict=True))
        texts = (pending[number].result().hypotheses[0] for number in range(len(sources)))
        return list(map(self._tokenizer.convert_tokens_to_ids, texts))

    def _precision(self, *, quantise: bool) -> str:
        if self._device.place.type == "cpu":
            return "int8" if quantise else "float32"
        overflows = self._device.precision == "fp16" and "t5" in self._network.config.model_type
        return "float32" if overflows else _GPU_TYPES[self._device.precision]

    def _works_on_gpu(self) -> bool:
        """CTranslate2 is built for one CUDA release, which need not be torch's."""
        try:
            ctranslate2.get_supported_compute_types("cuda", self._device.place.index or 0)
            self.write([[self._tokenizer.eos_token_id]], Decoding(max_tokens=1), in_bulk=False)
        except (RuntimeError, ValueError) as error:
            self._translators.clear()
            note(f"CTranslate2 cannot use this GPU, so PyTorch writes the summaries. ({error})")
            return False
        return True

    def _translator(self, precision: str, workers: int) -> Any:
        if (precision, workers) in self._translators:
            return self._translators[precision, workers]
        folder, threads, place = (
            cache_folder() / "ctranslate2",
            torch.get_num_threads(),
            self._device.place,
        )
        folder.mkdir(mode=0o700, exist_ok=True)
        path = folder / digest(self._name, precision, ctranslate2.__version__)
        with FileLock(folder / "lock"):  # until it is loaded, or another process might remove it
            if not path.exists():
                _convert(self._network, self._tokenizer, self._familiar, precision, path)
            path.touch()
            by_use = sorted(filter(Path.is_dir, folder.iterdir()), key=lambda p: -p.stat().st_mtime)
            for stale in by_use[_KEPT_CONVERSIONS:]:
                shutil.rmtree(stale)
            translator = ctranslate2.Translator(
                str(path),
                place.type,
                device_index=place.index or 0,
                compute_type=precision,
                inter_threads=workers,
                intra_threads=threads // workers,
                max_queued_batches=-1,
            )
        torch.set_num_threads(threads)  # that has set OpenMP's count, which torch shares
        self._translators[precision, workers] = translator
        return translator


def write_vocabulary_map(path: Path, tokenizer: Any, allowed: Collection[int]) -> None:
    """Its one line has no key, and so lists what may always be written."""
    pieces = " ".join(tokenizer.convert_ids_to_tokens(sorted(allowed))).split()
    path.write_text(f"\t{' '.join(pieces)}\n", "utf-8", newline="\n")


def _change_marks(network: Any) -> tuple[list[tuple[int, int]], bytes]:
    """These differ once weights do, at a small part of the cost of reading them all.

    A tensor counts its changes, except those by a fused optimiser, which a sample shows.
    """
    tensors = network.state_dict().values()
    counts = [(t.data_ptr(), 0 if t.is_inference() else t._version) for t in tensors]
    samples = [t.flatten()[:: t.numel() // _SAMPLED_WEIGHTS + 1] for t in tensors]
    return counts, torch.cat(samples).float().cpu().numpy().tobytes()


def _convert(
    network: Any, tokenizer: Any, familiar: Collection[int], precision: str, path: Path
) -> None:
    class FromMemory(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return deepcopy(network).cpu()  # quantising overwrites the weights that it is given

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    if network.config.model_type == "bart":  # the converter asks for what transformers has dropped
        network.config.normalize_before = False
    with TemporaryDirectory() as scratch, atomic(path) as draft:
        network.config.save_pretrained(scratch)
        vmap = Path(scratch, "vmap.txt")
        write_vocabulary_map(vmap, tokenizer, familiar)
        FromMemory(scratch).convert(str(draft), str(vmap) if familiar else None, precision)
