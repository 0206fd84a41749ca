"""`radwright import-checkpoint`"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import create_model

from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.registry import Registry
from radwright.core.settings import Overrides, Settings, check_choices
from radwright.models.checkpoint import Checkpoint, claim_checkpoint
from radwright.models.decoding import Decoding
from radwright.models.interface import ReportModel
from radwright.studies.study import section_columns

Importer = Callable[..., tuple[ReportModel[Any], Decoding]]
"""Takes the weights' path. Each further parameter is a setting, `import.NAME`, of its type."""

CHECKPOINT_IMPORTERS: Registry[Importer] = Registry(
    "family to import",
    {
        "r2gen": "radwright.models.r2gen.published:from_published",
        "r2gengpt": "radwright.models.r2gengpt.published:from_published",
    },
)


class _Inputs(Settings):
    section = "import"


def import_checkpoint(
    family: str,
    weights: StrPath,
    output: StrPath,
    *,
    annotations: StrPath | None = None,
    section: str = "findings",
    settings: Overrides | None = None,
    overwrite: bool = False,
) -> Path:
    """Turn weights that a family's published code saved into a checkpoint. No pickled code is run.

    `annotations` is the annotation.json that they were trained on, for a family that needs it.
    `section` is what they were trained to write. `settings` takes the family's other inputs under
    `import`, and the dotted names under `decoding`.
    """
    overrides = {**(settings or {}), **({"import.annotations": annotations} if annotations else {})}
    check_choices("default", overrides, "import", "decoding")
    section_columns(section)
    importer = CHECKPOINT_IMPORTERS[family]
    inputs = _inputs(family, importer, overrides)
    folder = claim_checkpoint(output, overwrite=overwrite)
    model, decoding = importer(Path(weights), **inputs)
    Checkpoint(model, family, section, decoding.overridden(overrides), stages=[]).save(folder)
    return folder


def _inputs(family: str, importer: Importer, overrides: Overrides) -> dict[str, Any]:
    """The importer's arguments after the weights, checked against its signature."""
    fields: dict[str, Any] = {}
    for name, parameter in list(inspect.signature(importer).parameters.items())[1:]:
        required = parameter.default is parameter.empty
        if required and f"import.{name}" not in overrides:
            option = "--annotations FILE" if name == "annotations" else f"--set import.{name}=VALUE"
            raise UserError(f"{family}'s weights are not enough alone. Pass {option}.")
        fields[name] = parameter.annotation, ... if required else parameter.default
    inputs = create_model("Inputs", __base__=_Inputs, **fields)
    return dict(inputs.model_construct().overridden(overrides))
