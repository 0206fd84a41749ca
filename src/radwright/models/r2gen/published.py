"""Checkpoints of the R2Gen authors' code, rearranged for this implementation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.core.state_files import read_state
from radwright.models.decoding import Decoding
from radwright.models.published import Tensors, resnet_backbone
from radwright.models.r2gen.model import R2Gen
from radwright.models.r2gen.settings import PAPER
from radwright.models.r2gen.transformer import Transformer
from radwright.models.vocabulary import Vocabulary
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.importers.annotations import read_annotations

Dataset = Literal["iu", "mimic"]


class _Text(NamedTuple):
    min_word_count: int
    length: int


_TEXTS: dict[Dataset, _Text] = {"iu": _Text(3, 60), "mimic": _Text(10, 100)}
_BACKBONE, _TRANSFORMER = "visual_extractor.model.", "encoder_decoder."
_IMAGE_SIZE = 224


def from_published(
    weights: Path, annotations: Path, dataset: Dataset | None = None, heads: int = PAPER.heads
) -> tuple[R2Gen, Decoding]:
    """`annotations` is the annotation.json of the training run: the weights hold no words.

    The tensors give every size but `heads`.
    """
    state = read_state(weights)
    after_backbone = {name: t for name, t in state.items() if not name.startswith(_BACKBONE)}
    tensors = Tensors(after_backbone, _TRANSFORMER)
    sizes = _sizes(tensors)
    dataset, vocabulary = _vocabulary(annotations, len(tensors["logit.weight"]), dataset)
    text = _TEXTS[dataset]
    changes = sizes | {
        "heads": heads,
        "backbone": "published",
        "cleaning": dataset,
        "min_word_count": text.min_word_count,
        "max_tokens": text.length - 1,  # the published length counts the opening token
    }
    settings = PAPER.overridden({f"model.{name}": value for name, value in changes.items()})
    try:
        backbone = resnet_backbone(state, _BACKBONE, _IMAGE_SIZE)
        model = R2Gen(settings, XrayEncoder(backbone, settings), vocabulary)
        load_published_weights(model.transformer, after_backbone)
    except RuntimeError:
        raise UserError(
            f"{weights} has tensors whose shapes do not fit R2Gen. Check the file and its family."
        ) from None
    return model, Decoding(max_tokens=text.length)


def _sizes(tensors: Tensors) -> dict[str, object]:
    width = len(tensors["att_embed.0.weight"])
    layer = "model.decoder.layers.0"
    return {
        "width": width,
        "feed_forward_width": len(tensors[f"{layer}.feed_forward.w_1.weight"]),
        "encoder_layers": tensors.count("model.encoder.layers"),
        "decoder_layers": tensors.count("model.decoder.layers"),
        "memory_slots": tensors[f"{layer}.sublayer.0.norm.mlp_gamma.0.weight"].size(-1) // width,
    }


def _vocabulary(annotations: Path, rows: int, named: Dataset | None) -> tuple[Dataset, Vocabulary]:
    """The data set whose cleaning and threshold give as many words as the weights have rows."""
    samples = (sample for sample, _ in read_annotations(annotations, views=1))
    reports = [sample.findings for sample in samples if sample.split == "train"]
    rebuilt = {
        dataset: Vocabulary.learn(reports, dataset, text.min_word_count)
        for dataset, text in _TEXTS.items()
    }
    fitting = [dataset for dataset, vocabulary in rebuilt.items() if len(vocabulary) == rows]
    if not fitting:
        counts = " and ".join(f"{len(words.words):,} as {name}" for name, words in rebuilt.items())
        raise UserError(
            f"The weights know {rows - 1:,} words, but the {len(reports):,} training reports of "
            f"{annotations} give {counts}. Give the very file that they were trained on."
        )
    if named and named not in fitting:
        raise UserError(
            f"The weights fit {annotations} as {fitting[0]}, not {named}. Drop --dataset."
        )
    if not named and len(fitting) > 1:
        raise UserError(f"{annotations} fits as iu and as mimic. Say which with --dataset.")
    dataset = named or fitting[0]
    note(f"Rebuilt {rows - 1:,} words from {len(reports):,} reports, by the {dataset} rules.")
    return dataset, rebuilt[dataset]


def load_published_weights(transformer: Transformer, published: Mapping[str, Tensor]) -> None:
    """Load the `encoder_decoder.` tensors, all of which must be there and be used."""
    tensors = Tensors(published, _TRANSFORMER)
    tensors.discard("model.tgt_embed.1.pe")  # the fixed sinusoids
    take = tensors.take
    state: dict[str, Tensor] = dict(transformer.encoder.named_buffers("encoder"))

    def linear(ours: str, *theirs: str) -> None:
        for part in ("weight", "bias"):
            state[f"{ours}.{part}"] = torch.cat([take(f"{name}.{part}") for name in theirs])

    def attention(ours: str, theirs: str) -> None:
        linear(f"{ours}query", f"{theirs}.linears.0")
        linear(f"{ours}key_value", f"{theirs}.linears.1", f"{theirs}.linears.2")
        linear(f"{ours}output", f"{theirs}.linears.3")

    def feed_forward(layer: str) -> None:
        linear(f"{layer}.feed_forward.0", f"model.{layer}.feed_forward.w_1")
        linear(f"{layer}.feed_forward.3", f"model.{layer}.feed_forward.w_2")

    def norm(ours: str, theirs: str) -> None:
        state[f"{ours}.gain"] = take(f"model.{theirs}.gamma")
        state[f"{ours}.shift"] = take(f"model.{theirs}.beta")

    linear("encoder.embed.0", "att_embed.0")
    for number in range(len(transformer.encoder.layers)):
        layer = f"encoder.layers.{number}"
        norm(f"{layer}.attention_norm", f"{layer}.sublayer.0.norm")
        attention(f"{layer}.", f"model.{layer}.self_attn")
        norm(f"{layer}.feed_forward_norm", f"{layer}.sublayer.1.norm")
        feed_forward(layer)
    norm("encoder.norm", "encoder.norm")

    state["decoder.words.weight"] = take("model.tgt_embed.0.lut.weight")
    attention("decoder.memory.", "model.rm.attn")
    linear("decoder.memory.mlp.0", "model.rm.mlp.0")
    linear("decoder.memory.mlp.2", "model.rm.mlp.2")
    linear("decoder.memory.word_gates", "model.rm.W")
    linear("decoder.memory.memory_gates", "model.rm.U")
    conditioned = []
    for number in range(len(transformer.decoder.layers)):
        layer = f"decoder.layers.{number}"
        attention(f"{layer}.text_", f"model.{layer}.self_attn")
        attention(f"{layer}.image_", f"model.{layer}.src_attn")
        feed_forward(layer)
        for sublayer in range(3):
            owner = f"model.{layer}.sublayer.{sublayer}.norm"
            conditioned += [(f"{owner}.mlp_{p}", f"{owner}.{p}") for p in ("gamma", "beta")]
    linear("decoder.conditioner.hidden", *(f"{mlp}.0" for mlp, _ in conditioned))
    state["decoder.conditioner.weight"] = torch.stack(
        [take(f"{mlp}.2.weight") for mlp, _ in conditioned]
    )
    state["decoder.conditioner.bias"] = torch.stack(
        [take(f"{mlp}.2.bias") + take(base) for mlp, base in conditioned]
    )
    norm("decoder.norm", "decoder.norm")
    linear("decoder.logits", "logit")

    tensors.check_all_taken()
    transformer.load_state_dict(state)
