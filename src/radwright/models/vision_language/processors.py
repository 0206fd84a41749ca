"""A model's own processor, and the options that it takes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import PROCESSOR_MAPPING, AutoProcessor

from radwright.core import hub
from radwright.core.errors import UserError

_VIDEO = "video_processor"


def load_processor(source: str, config: Any) -> Any:
    with hub.loading(source):
        kind: Any = PROCESSOR_MAPPING.get(type(config), None)
        takes_video = kind and _VIDEO in kind.get_attributes()
    return hub.load(without_video(kind) if takes_video else AutoProcessor, source)


def without_video(kind: Any) -> Any:
    """The same processor class, less the video part, which needs torchvision."""

    class Stills(kind):  # type: ignore[misc]
        @classmethod
        def get_attributes(cls) -> list[str]:
            return [name for name in kind.get_attributes() if name != _VIDEO]

        @classmethod
        def from_dict(cls, processor_dict: dict[str, Any], **options: Any) -> Any:
            return super().from_dict(processor_dict | {_VIDEO: None}, **options)

    Stills.__name__ = kind.__name__  # which is what gets saved
    return Stills


def check_image_options(image_processor: Any, options: Mapping[str, Any]) -> None:
    """Transformers would ignore a misspelt one."""
    known = image_processor.valid_kwargs.__annotations__
    if unknown := sorted(options.keys() - known):
        raise UserError(
            f"Setting model.image_options: this model has no {unknown[0]}. "
            f"Choose from: {', '.join(sorted(known))}."
        )


@contextmanager
def trying_image_options(options: Mapping[str, Any]) -> Iterator[None]:
    """A bad value shows only once the processor or the vision tower is given a picture."""
    try:
        yield
    except (StrictDataclassError, LookupError, RuntimeError, TypeError, ValueError) as error:
        if not options or isinstance(error, torch.OutOfMemoryError):
            raise
        raise UserError(
            "Setting model.image_options: the model cannot read an image with this "
            f"{', '.join(options)}. Change it, or drop it. ({hub.first_sentence(error)})"
        ) from None
