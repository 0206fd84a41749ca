"""Graphs from the original RadGraph model (Jain et al., 2021), run by its makers' package."""

import json
import tarfile
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoConfig, AutoTokenizer

from radwright.core import hub
from radwright.core.cache import cache_folder
from radwright.core.errors import Unavailable, UserError
from radwright.core.progress import progress
from radwright.core.settings import Overrides
from radwright.core.sources import Sources
from radwright.core.texts import scoring_device
from radwright.core.weights import weights_digest
from radwright.labels.neural.checkpoint import read_tensors
from radwright.metrics.neural.graphs import Graph, read_graph
from radwright.metrics.neural.optional import import_extra, silenced

# The package's default is a later model, which neither RadSum23 nor RadCliQ used.
_MODEL_TYPE = "radgraph"
_REMEMBERED_GRAPHS = 2**17


def load_extractor(settings: Overrides) -> "Extractor":
    """One for all the metrics that read graphs, so that they extract each text once."""
    return _shared(Sources().overridden(settings), scoring_device(settings).place)


class Extractor:
    def __init__(self, sources: Sources, place: torch.device) -> None:
        package = import_extra("radgraph", "radgraph")
        with TemporaryDirectory(dir=cache_folder()) as scratch:
            folder = Path(scratch, _MODEL_TYPE)
            with sources.needed("radgraph") as source:
                archive = hub.fetch(source, "radgraph.tar.gz")
                base = _unpack(archive, folder, sources.radgraph_base)
            with sources.needed("radgraph_base"):
                hub.load(AutoConfig, base)
                tokenizer = _with_removed_methods(hub.load(AutoTokenizer, base))
            loader = "radgraph.allennlp.common.cached_transformers.get_tokenizer"
            gpu = (place.index or 0) if place.type == "cuda" else -1
            with sources.needed("radgraph"), patch(loader, return_value=tokenizer), silenced():
                try:
                    self._annotate = package.RadGraph(
                        model_type=_MODEL_TYPE, model_cache_dir=scratch, cuda=gpu
                    )
                except (RuntimeError, OSError):
                    raise UserError(f"{archive} does not fit the encoder {base}.") from None
        self.name = f"{_MODEL_TYPE}-{weights_digest(self._annotate)[:8]}"
        self._graph = lru_cache(_REMEMBERED_GRAPHS)(self._extract)

    def graphs(self, texts: Sequence[str]) -> list[Graph]:
        graphs = []
        with progress("Extracting graphs", len(texts)) as advance:
            for text in texts:  # the model reads one report at a time
                graphs.append(self._graph(text) if text.strip() else ())
                advance(1)
        return graphs

    @torch.no_grad()
    def _extract(self, text: str) -> Graph:
        with silenced():
            reports = self._annotate([text])
        if "0" not in reports:  # the package leaves out a report that it fails on
            raise Unavailable("RadGraph failed on a report. Score without radgraph and radcliq.")
        return read_graph(reports["0"]["entities"])


_shared = lru_cache(1)(Extractor)


def _unpack(archive: Path, folder: Path, base: str | None) -> str:
    """Lay the model out for the package, and name its encoder: `base`, or else the archive's."""
    try:
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        config = json.loads((folder / "config.json").read_text("utf-8"))
        embedder = config["model"]["embedder"]["token_embedders"]["bert"]
        indexer = config["dataset_reader"]["token_indexers"]["bert"]
        weights = read_tensors(folder / "weights.th")
    except (tarfile.TarError, zlib.error, OSError, EOFError, ValueError, KeyError, UserError):
        raise UserError(f"{archive} is damaged, or is not RadGraph's archive.") from None
    encoder: str = base or embedder["model_name"]
    embedder["model_name"] = indexer["model_name"] = encoder
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    torch.save(weights, folder / "weights.th")  # so that the package meets only plain tensors
    return encoder


def _with_removed_methods(tokenizer: Any) -> Any:
    """Give one BERT tokenizer the two methods that the package calls and transformers 5 lacks."""

    def with_special_tokens(first: list[int], second: list[int] | None = None) -> list[int]:
        rest = [*second, tokenizer.sep_token_id] if second else []
        return [tokenizer.cls_token_id, *first, tokenizer.sep_token_id, *rest]

    tokenizer.encode_plus = tokenizer.__call__
    tokenizer.build_inputs_with_special_tokens = with_special_tokens
    return tokenizer
