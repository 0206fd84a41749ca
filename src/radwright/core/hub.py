"""Pretrained models, from the Hugging Face hub or a folder, with no remote code or telemetry."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import huggingface_hub.constants
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from safetensors import SafetensorError
from transformers import AutoConfig
from transformers.utils import logging

from radwright.core.errors import UserError

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
# Otherwise transformers asks a web service to convert each repository that lacks safetensors.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

PROVENANCE = {"_name_or_path", "architectures", "dtype", "transformers_version"}
"""Saving and loading changes these entries of a config, but nothing that is computed."""


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back transformers' load reports and bars. What matters in them is checked here."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained(name)`, for a model, a tokenizer or a config."""
    with loading(name):
        return loader.from_pretrained(name, trust_remote_code=False, **options)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load quietly, and turn a failure into a message."""
    try:
        with quiet():
            yield
    except ImportError as error:
        raise UserError(
            f"{name} needs a package that is missing or does not import. Install it (torchvision "
            f"must match torch's build), or choose another model. ({first_sentence(error)})"
        ) from None
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(
            f"Cannot load {name}. Check the name and the connection, or give a folder that holds "
            f"the model. ({reason})"
        ) from None


def first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).partition(". ")[0]


def model_type(name: str) -> str:
    return str(load(AutoConfig, name).model_type)


def load_model(loader: Any, name: str, dtype: Any = "float32", **options: Any) -> Any:
    """A model with all its weights. Its pooler, which nothing here reads, may be absent."""
    model, report = load(loader, name, dtype=dtype, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
        raise UserError(f"{name} lacks {len(missing)} weights, such as {missing[0]}. Replace it.")
    for key in report["missing_keys"]:  # left random, they would change every cache key
        model.get_parameter(key).detach().zero_()
    return model.eval()


def save(folder: Path, *parts: Any) -> None:
    """Models, tokenizers and processors, as transformers saves them."""
    with quiet():
        for part in parts:
            part.save_pretrained(folder)


def saved(folder: Path) -> str:
    """The name to load a checkpoint's part by. A missing folder would be tried as a hub name."""
    if not folder.is_dir():
        raise FileNotFoundError(folder)
    return str(folder)


def fetch(source: str, filename: str, repo_type: Literal["model", "dataset"] = "model") -> Path:
    """One file, where `source` is that file, a folder that holds it, or a hub repository."""
    local = Path(source).expanduser()
    for path in (local, local / filename, local / Path(filename).name):
        if path.is_file():
            return path
    if local.is_dir():
        raise UserError(f"{source} holds no {filename}.")
    if local.is_absolute() or local.suffix == Path(filename).suffix:
        raise UserError(f"{source} does not exist.")
    try:
        return Path(hf_hub_download(source, filename, repo_type=repo_type))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot download {filename} from {source} ({type(error).__name__}). Check the name "
            "and the connection; a gated repository needs its terms accepted and `hf auth login`."
        ) from None


def read_json(name: str, filename: str) -> Any:
    """One of a model's JSON files, or `None` if it is known to have no such file."""
    with loading(name):
        path = _find_file(name, filename)
        return path and json.loads(path.read_text("utf-8"))


def _find_file(name: str, filename: str) -> Path | None:
    if Path(name).is_dir():
        path = Path(name, filename)
        return path if path.exists() else None
    try:
        return Path(hf_hub_download(name, filename))
    except RemoteEntryNotFoundError:
        return None
    except LocalEntryNotFoundError as error:
        # Mirrors of the hub refuse what they lack. Offline, its cache remembers what was absent.
        cause = error.__cause__
        refused = isinstance(cause, HfHubHTTPError) and cause.response.status_code in (403, 404)
        if refused or try_to_load_from_cache(name, filename) is not None:
            return None
        raise
