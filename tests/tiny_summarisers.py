"""Tiny text-to-text networks with random weights, saved as a hub would hold them."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from tokenizers.processors import TemplateProcessing
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
    T5Tokenizer,
)

from radwright.studies.table_files import write_table

CASES = [
    ("The heart is enlarged. The lungs are clear.", "Cardiomegaly."),
    ("There is a small left pleural effusion.", "Left pleural effusion."),
    ("There is a right pneumothorax. The heart is normal.", "Right pneumothorax."),
    ("The lungs are clear.", "No evidence of pneumonia. No evidence of effusion."),
]
_WORDS = (
    "The heart is normal in size. There is no pleural effusion or pneumothorax. Mild moderate "
    "large right lower upper lobe nodule consolidation opacity cardiac silhouette seen present."
)
_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
_BART = {
    **{f"{stack}_layers": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_ffn_dim": 32 for stack in ("encoder", "decoder")},
    "d_model": 32,
    "init_std": 0.15,
    "max_position_embeddings": 512,
    "decoder_start_token_id": 2,
    **_IDS,
}
_T5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 2, "num_heads": 2}
_LLAMA = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, **_IDS}
_LLAMA |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.3}
ENCODER_DECODERS = {
    **dict.fromkeys(["bart", "mbart", "marian", "pegasus", "m2m_100"], _BART),
    **dict.fromkeys(["t5", "mt5", "longt5"], _T5 | {"decoder_start_token_id": 0}),
}
DECODERS = {
    **dict.fromkeys(["llama", "qwen2"], _LLAMA),
    "mistral": _LLAMA | {"sliding_window": 8},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 512, **_IDS},
}
_FOLDER = TemporaryDirectory()


@cache
def tiny_network(kind):
    """The folder of a network of this model type."""
    tokenizer = _character_tokenizer() if "t5" in kind else _byte_tokenizer()
    sizes = {
        "vocab_size": len(tokenizer) + 10 * ("t5" in kind),
        **(ENCODER_DECODERS | DECODERS)[kind],
    }
    loader = AutoModelForCausalLM if kind in DECODERS else AutoModelForSeq2SeqLM
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = loader.from_config(AutoConfig.for_model(kind, **sizes))
    if kind == "llama":  # or its frozen output layer leaves learnt texts no likelier than babble
        network.model.norm.weight.data *= 2
    if kind == "bart":  # as published
        network.generation_config.update(no_repeat_ngram_size=3, forced_bos_token_id=0)
    for part in (tokenizer, network):
        part.save_pretrained(Path(_FOLDER.name, kind))
    return str(Path(_FOLDER.name, kind))


def write_summary_table(path, copies=(6, 1, 1)):
    """`CASES`, with this many rows of each in train, val and test."""
    splits = [s for s, n in zip(["train", "val", "test"], copies, strict=True) for _ in range(n)]
    cases = [(split, *case) for split in splits for case in CASES]
    names = "id", "split", "findings", "impression"
    write_table(path, [dict(zip(names, (f"s{n}", *c), strict=True)) for n, c in enumerate(cases)])
    return path


def _byte_tokenizer():
    pieces = ByteLevelBPETokenizer()
    texts = [_WORDS, *(text for case in CASES for text in case)] * 2
    marks = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces.train_from_iterator(texts, 512, special_tokens=marks, show_progress=False)
    learnt = Tokenizer.from_str(pieces.to_str())
    learnt.post_processor = TemplateProcessing("<s> $A </s>", None, [("<s>", 0), ("</s>", 2)])
    names = ["bos_token", "pad_token", "eos_token", "unk_token"]
    return PreTrainedTokenizerFast(tokenizer_object=learnt, **dict(zip(names, marks, strict=True)))


def _character_tokenizer():
    """Like T5's, it has no "<"."""
    words = {f"▁{word.strip('.')}" for case in CASES for text in case for word in text.split()}
    pieces = ["<pad>", "</s>", "<unk>", "▁", *sorted(words), *"abcdefghijklmnopqrstuvwxyzNT5."]
    return T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0)
