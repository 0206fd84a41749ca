"""From `--model`, `--task` and the table to a family and the section that it writes."""

from dataclasses import dataclass

from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
)

from radwright.core import hub
from radwright.core.errors import Problems, UserError
from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.models.checkpoint import read_manifest
from radwright.models.interface import FAMILIES, Input
from radwright.studies.table import read_studies
from radwright.workflows.inputs import check_task, input_of

_DEFAULT_FAMILY = {"xray": "r2gen", "ct": "ct2rep", "text": "encoder-decoder"}


@dataclass(frozen=True)
class Task:
    family: str
    section: str
    settings: Overrides
    """The user's, and the pretrained model that `--model` named."""

    @property
    def reads(self) -> Input:
        return FAMILIES[self.family].reads


def choose_task(
    table: StrPath,
    model: StrPath | None,
    task: str | None,
    section: str | None,
    settings: Overrides,
) -> Task:
    check_task(task, section)
    if model is None:
        family = _DEFAULT_FAMILY["text" if task == "summary" else _offered(table, task, section)]
    elif model in FAMILIES:
        family = str(model)
    else:
        family = _family_of(str(model))
        settings = {**settings, "model.language_model": str(model)}
        if (earlier := read_manifest(model)) and earlier.model.get("indication"):
            settings = {"model.indication": True, **settings}

    if FAMILIES[family].reads != "text":
        if task == "summary":
            raise UserError(
                f"{model} reads images. For summaries, drop --model or name a text one."
            )
        return Task(family, section or "findings", settings)
    if task == "report":
        raise UserError(f"{model} reads text. For reports, drop --model or name one for images.")
    check_task("summary", section)
    return Task(family, "impression", settings)


def _offered(path: StrPath, task: str | None, section: str | None) -> Input:
    studies = read_studies(path, problems=Problems(path)).studies  # its faults are told later
    offered = input_of(studies)
    can_summarise = task is None and section in (None, "impression")
    if offered == "text" and not (can_summarise and any(study.impression for study in studies)):
        return "xray"  # so the message will ask for images
    return offered


def _family_of(name: str) -> str:
    families = f"Choose from: {', '.join(FAMILIES)}, or a text model's hub name or folder."
    try:
        kind = hub.model_type(name)
    except UserError as error:
        raise UserError(f"Unknown model {name!r}. {families}\n{error}") from None
    if kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        return "encoder-decoder"
    if kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return "decoder-only"
    raise UserError(f"{name} is a {kind} model, which does not write text from text. {families}")
