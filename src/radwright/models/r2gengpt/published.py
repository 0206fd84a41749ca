"""The weights that R2GenGPT's published code saves: only those that were trained."""

from pathlib import Path
from typing import Literal

import torch

from radwright.core.errors import UserError
from radwright.core.state_files import read_state
from radwright.models.decoding import Decoding
from radwright.models.published import Tensors
from radwright.models.r2gengpt.model import R2GenGPT
from radwright.models.r2gengpt.settings import PAPER, PAPER_DECODING, in_mode

_ENCODER = "visual_encoder."
_ADAPTED_ENCODER = "visual_encoder.base_model.model."
# Our names, then theirs. Swin's are those of transformers 4.
_NAMES = {
    "projector.linear.": "llama_proj.",
    "projector.norm.": "layer_norm.",
    "attention.q_proj": "attention.self.query",
    "attention.k_proj": "attention.self.key",
    "attention.v_proj": "attention.self.value",
    "attention.relative_position_bias.": "attention.self.",
    "attention.o_proj": "attention.output.dense",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}
_IU_TEXT = {"model.cleaning": "iu", "model.max_tokens": 60}
_IU_DECODING = {"decoding.min_tokens": 40, "decoding.max_tokens": 100}


def from_published(
    weights: Path,
    dataset: Literal["iu", "mimic"] = "mimic",
    backbone: str = PAPER.backbone,
    language_model: str = PAPER.language_model,
) -> tuple[R2GenGPT, Decoding]:
    """The tensors give the mode. The two pretrained models are hub names or folders."""
    state = read_state(weights)
    tensors = Tensors(state, "")
    width, patch_width = tensors["llama_proj.weight"].shape[:2]  # before any large download
    adapted = any(name.startswith(_ADAPTED_ENCODER) for name in state)
    trained = any(name.startswith(_ENCODER) for name in state)
    changes = {
        **in_mode("delta" if adapted else "deep" if trained else "shallow"),
        "model.backbone": backbone,
        "model.language_model": language_model,
        **(_IU_TEXT if dataset == "iu" else {}),
    }
    model = R2GenGPT.create(PAPER.overridden(changes), [])
    if (patch_width, width) != (model.encoder.feature_width, model.width):
        raise UserError(
            f"{weights} maps features of width {patch_width} to embeddings of width {width}. Set "
            "import.backbone and import.language_model to the models that it was trained with."
        )
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            _fill(parameter, tensors, _published_name(name, adapted))
    tensors.check_all_taken()
    return model.eval(), PAPER_DECODING.overridden(_IU_DECODING if dataset == "iu" else {})


def _published_name(name: str, adapted: bool) -> str:
    name = name.replace("encoder.backbone.network.", _ADAPTED_ENCODER if adapted else _ENCODER)
    for ours, theirs in _NAMES.items():
        name = name.replace(ours, theirs)
    return name


@torch.no_grad()
def _fill(parameter: torch.Tensor, tensors: Tensors, name: str) -> None:
    tensor = tensors.take(name)
    if tensor.shape != parameter.shape:
        raise UserError(
            f"{name} has shape {list(tensor.shape)}, where R2GenGPT has {list(parameter.shape)}. "
            "Check the file and import.backbone."
        )
    parameter.copy_(tensor)
