"""Tiny vision-language models with random weights, saved as a hub would hold them."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers as hf
from tiny_summarisers import _byte_tokenizer

from radwright.core import hub
from radwright.models.vision_language.processors import without_video

_FOLDER = TemporaryDirectory()
_LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
_TOWER = _LAYERS | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
_TEXT = _LAYERS | {"num_hidden_layers": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
_TEXT |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "head_dim": 16}
_SQUARE = {"size": {"height": 32, "width": 32}}


def _template(start, opening, image, closing):
    """`opening` is a Jinja expression of a turn's `role`."""
    return (
        start + "{% for turn in messages %}{% set role = turn.role %}{{ " + opening + " }}"
        "{% for part in turn.content %}{{ part.text if part.type == 'text' else '" + image + "' }}"
        "{% endfor %}{{ '" + closing + "' }}{% endfor %}"
        "{% if add_generation_prompt %}{% set role = 'assistant' %}"
        "{{ (" + opening + ").rstrip(' ') }}{% endif %}"
    )


def _tokenizer(*marks, **named):
    """`marks` are added as published ones often are: special, but not listed as such."""
    backend = _byte_tokenizer().backend_tokenizer
    backend.add_special_tokens([*marks, *named.values()])
    backend.post_processor = None
    names = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, extra_special_tokens=named, add_bos_token=True, **names
    )


def _llava(template=None):
    tokenizer = _tokenizer()
    tokenizer.add_tokens(["<image>"])  # not even special
    pixels = hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    processor = hf.LlavaProcessor(
        pixels, tokenizer, 8, "default", template, num_additional_image_tokens=1
    )
    config = hf.LlavaConfig(
        vision_config=_TOWER | {"model_type": "clip_vision_model"},
        text_config=_TEXT
        | {"model_type": "llama", "vocab_size": len(tokenizer), "hidden_size": 64},
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
        vision_feature_layer=-1,
    )
    return config, [processor]


def _gemma3():
    names = {"boi_token": "<boi>", "eoi_token": "<eoi>", "image_token": "<image>"}
    tokenizer = _tokenizer("<start_of_turn>", "<end_of_turn>", **names)
    template = _template("<s>", "'<start_of_turn>' + role + '\n'", "<boi>", "<end_of_turn>\n")
    processor = hf.Gemma3Processor(hf.Gemma3ImageProcessorPil(**_SQUARE), tokenizer, template, 4)
    window = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
    config = hf.Gemma3Config(
        vision_config=_TOWER,
        text_config=_TEXT | window | {"vocab_size": len(tokenizer)},
        mm_tokens_per_image=4,
        image_token_index=tokenizer.image_token_id,
    )
    return config, [processor]


def _paligemma():
    tokenizer, pixels = _tokenizer(image_token="<image>"), hf.SiglipImageProcessorPil(**_SQUARE)
    pixels.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(pixels, tokenizer)
    config = hf.PaliGemmaConfig(
        vision_config=_TOWER | {"model_type": "siglip_vision_model", "vision_use_head": False},
        text_config=_TEXT | {"model_type": "gemma", "vocab_size": len(tokenizer)},
        image_token_index=tokenizer.image_token_id,
        projection_dim=32,
        hidden_size=32,
    )
    return config, [processor]


def _qwen(kind, processor_class, tower):
    marks = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
    tokenizer = _tokenizer(*marks, image_token="<|image_pad|>", video_token="<|video_pad|>")
    image = "<|vision_start|><|image_pad|><|vision_end|>"
    template = _template("", "'<|im_start|>' + role + '\n'", image, "<|im_end|>\n")
    sizes = {"shortest_edge": 16 * 16, "longest_edge": 64 * 64}
    pixels = hf.Qwen2VLImageProcessorPil(size=sizes, patch_size=8)
    processor = without_video(processor_class)(pixels, tokenizer, chat_template=template)
    rotary = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    config = hf.AutoConfig.for_model(
        kind,
        vision_config=tower | {"depth": 1, "num_heads": 2, "patch_size": 8, "hidden_size": 32},
        text_config=_TEXT | {"vocab_size": len(tokenizer), "rope_parameters": rotary},
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
    )
    return config, [processor]


def _captioner(kind, **sizes):
    tokenizer = _byte_tokenizer()
    decoder = hf.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes)
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        hf.ViTConfig(**_TOWER), decoder, decoder_start_token_id=2, pad_token_id=1, eos_token_id=2
    )
    return config, [tokenizer, hf.ViTImageProcessorPil(**_SQUARE)]


_QWEN3_TOWER = {"out_hidden_size": 32, "intermediate_size": 32, "deepstack_visual_indexes": [0]}
_TROCR = {"decoder_layers": 2, "decoder_attention_heads": 2, "decoder_ffn_dim": 32}
_GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 2}
CHATS = {
    "gemma3": _gemma3,
    "llava": lambda: _llava(_template("", "role.upper() + ': '", "<image>\n", " ")),
    "qwen2_vl": lambda: _qwen("qwen2_vl", hf.Qwen2VLProcessor, {"embed_dim": 32}),
    "qwen3_vl": lambda: _qwen("qwen3_vl", hf.Qwen3VLProcessor, _QWEN3_TOWER),
    "paligemma": _paligemma,
}
CAPTIONERS = {
    "trocr": lambda: _captioner("trocr", d_model=16, init_std=0.3, **_TROCR),
    "vit-gpt2": lambda: _captioner("gpt2", initializer_range=0.3, **_GPT2),
}


@cache
def tiny_vision_language(kind):
    """The folder of a model of this kind."""
    config, parts = (CHATS | CAPTIONERS | {"plain": _llava})[kind]()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = hf.AutoModelForImageTextToText.from_config(config)
        if kind == "gemma3":  # its projector starts at zero, which would hide the images
            torch.nn.init.normal_(network.model.multi_modal_projector.mm_input_projection_weight)
    with hub.quiet():
        for part in (*parts, network):
            part.save_pretrained(Path(_FOLDER.name, kind))
    return str(Path(_FOLDER.name, kind))


SIZES = {
    "vision-language": {
        "model.language_model": tiny_vision_language("plain"),
        "model.instruction": "The heart",
        "model.max_tokens": 96,
    }
}
