"""Loading an encoder-decoder, and fitting a published one to reports."""

from collections.abc import Sequence
from typing import Any

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from radwright.core import hub
from radwright.models.summary.settings import EncoderDecoderSettings
from radwright.models.text.tokens import Tokens


def load_network(name: str, **options: Any) -> tuple[Any, Tokens]:
    network = hub.load_model(AutoModelForSeq2SeqLM, name, **options)
    return network, Tokens(hub.load(AutoTokenizer, name))


def adopt(
    settings: EncoderDecoderSettings, texts: Sequence[str]
) -> tuple[EncoderDecoderSettings, Any, Tokens]:
    """The model that `settings` name, and those settings within its own limits."""
    config = hub.load(AutoConfig, settings.language_model)
    if settings.dropout is not None:
        # Dropout inside attention rules out the fused kernel. T5 has one rate for everything.
        rates = {"attention_dropout": 0.0, "activation_dropout": 0.0}
        rates |= dict.fromkeys(["dropout", "dropout_rate"], settings.dropout)
        config.update({name: rate for name, rate in rates.items() if hasattr(config, name)})
    network, tokens = load_network(settings.language_model, config=config)

    learnt = tokens.learn_characters(texts, network.get_input_embeddings().num_embeddings)
    changes = {
        # A new character means nothing until its embedding is trained.
        "trained": "all" if learnt and settings.trained == "layers" else settings.trained,
        "max_source_tokens": within_positions(settings.max_source_tokens, config, "encoder"),
        "max_tokens": within_positions(settings.max_tokens, config, "decoder"),
    }
    settings = settings.model_copy(update=changes)
    tokens.note_cuts(texts, settings.max_tokens)

    # What was published for news, such as BART's ban on repeated trigrams, would spoil impressions.
    start = network.generation_config.decoder_start_token_id
    network.config.task_specific_params = None
    network.config.decoder_start_token_id = (
        tokens.tokenizer.bos_token_id if start is None else start
    )
    network.generation_config = GenerationConfig(
        decoder_start_token_id=network.config.decoder_start_token_id,
        eos_token_id=tokens.end,
        pad_token_id=tokens.tokenizer.pad_token_id,
        num_beams=5,
        length_penalty=0.0,
        forced_bos_token_id=next(iter(tokens.opening), None),
        max_new_tokens=settings.max_tokens,
    )
    return settings, network, tokens


def within_positions(length: int, config: Any, stack: str) -> int:
    names = "max_position_embeddings", f"max_{stack}_position_embeddings"
    return min(length, *(getattr(config, name, length) for name in names))
