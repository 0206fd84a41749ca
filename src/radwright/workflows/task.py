"""From `--model`, `--task` and the table to a family and the section that it writes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
)

from radwright.core import hub
from radwright.core.device import Device, choose_device
from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint, Manifest, read_manifest
from radwright.models.interface import FAMILIES, Input
from radwright.models.vision_language.settings import instruction_for
from radwright.studies.study import Study
from radwright.workflows.inputs import check_task, input_of

_DEFAULT_FAMILY = {"xray": "r2gen", "ct": "ct2rep", "text": "encoder-decoder"}
_VISION_LANGUAGE = "vision-language"
_HUB = "hub:"


@dataclass(frozen=True)
class Task:
    family: str
    section: str
    settings: Overrides
    """The user's, over those that follow from `--model` and the section."""

    @property
    def reads(self) -> Input:
        return FAMILIES[self.family].reads


def choose_task(
    studies: Sequence[Study],
    model: StrPath | None,
    task: str | None,
    section: str | None,
    settings: Overrides,
) -> Task:
    check_task(task, section)
    if model is None:
        family = _DEFAULT_FAMILY["text" if task == "summary" else _offered(studies, task, section)]
    elif model in FAMILIES:
        family = str(model)
    else:
        family, *others = _families_of(str(model))
        if others and (task == "summary" or _offered(studies, task, section) == "text"):
            family = others[0]
        if earlier := read_manifest(model):
            section, settings = section or earlier.section, {**_inherited(earlier), **settings}
        settings = {**settings, "model.language_model": str(model)}

    if FAMILIES[family].reads != "text":
        if task == "summary":
            raise UserError(
                f"{model} reads images. For summaries, drop --model or name a text one."
            )
        section = section or "findings"
        if family == _VISION_LANGUAGE:
            settings = {"model.instruction": instruction_for(section), **settings}
        return Task(family, section, settings)
    if task == "report":
        raise UserError(f"{model} reads text. For reports, drop --model or name one for images.")
    check_task("summary", section)
    return Task(family, "impression", settings)


def open_checkpoint(source: StrPath, overrides: Overrides) -> Checkpoint:
    """One of ours, or else a vision-language model by folder, or by `hub:` and its hub name.

    A bare name is never tried on the hub: it would send out a mistyped path.
    """
    device, name = choose_device(overrides), os.fspath(source)
    is_foreign = Path(name, "config.json").is_file() and not read_manifest(name)
    if is_foreign or name.startswith(_HUB):
        checkpoint = untrained_checkpoint(name.removeprefix(_HUB), device, overrides)
    elif fixed := [setting for setting in overrides if setting.startswith("model.")]:
        raise UserError(f"A trained checkpoint keeps its own {', '.join(fixed)}. Drop it.")
    else:
        checkpoint = Checkpoint.load(source, device)
    checkpoint.decoding = checkpoint.decoding.overridden(overrides)
    return checkpoint


def untrained_checkpoint(name: StrPath, device: Device, overrides: Overrides) -> Checkpoint:
    """A vision-language model as it was published, ready to write findings or to be aligned."""
    if _VISION_LANGUAGE not in _families_of(str(name)):
        raise UserError(f"{name} does not read images. Train it first, and give that checkpoint.")
    family = FAMILIES[_VISION_LANGUAGE]
    plan = family.plan("default", 0, device, {**overrides, "model.language_model": str(name)})
    model = family.create(plan.model, []).place_on(device).eval()
    return Checkpoint(model, _VISION_LANGUAGE, "findings", plan.decoding, [])


def _inherited(earlier: Manifest) -> Overrides:
    """The settings that a checkpoint of ours keeps when it is trained further."""
    if earlier.family != _VISION_LANGUAGE:
        return {"model.indication": True} if earlier.model.get("indication") else {}
    kept = {f"model.{name}": value for name, value in earlier.model.items()}
    if kept["model.instruction"] == instruction_for(earlier.section):
        del kept["model.instruction"]  # so that it follows a new section
    return kept | {f"decoding.{name}": value for name, value in earlier.decoding}


def _offered(studies: Sequence[Study], task: str | None, section: str | None) -> Input:
    offered = input_of(studies)
    can_summarise = task is None and section in (None, "impression")
    if offered == "text" and not (can_summarise and any(study.impression for study in studies)):
        return "xray"  # so the message will ask for images
    return offered


def _families_of(name: str) -> list[str]:
    """Those that a pretrained model can serve. Gemma 3 reads images, and also text alone."""
    if earlier := read_manifest(name):
        if earlier.family not in (_VISION_LANGUAGE, "decoder-only", "encoder-decoder"):
            raise UserError(
                f"{name} is of the {earlier.family} family, whose checkpoints cannot be trained "
                "further. Give train several tables, which it takes as stages."
            )
        return [earlier.family]
    choices = f"Choose from: {', '.join(FAMILIES)}, or a pretrained model's hub name or folder."
    try:
        kind = hub.model_type(name)
    except UserError as error:
        raise UserError(f"Unknown model {name!r}. {choices}\n{error}") from None
    families = [_VISION_LANGUAGE] if kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES else []
    if kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        families.append("encoder-decoder")
    elif kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys() - MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        families.append("decoder-only")
    if not families:
        raise UserError(f"{name} is a {kind} model, which does not write text. {choices}")
    return families
