"""Packed rows, cached steps and CTranslate2 give what plain transformers gives."""

from functools import partial

import pytest
import torch
from tiny import tiny_model
from tiny_summarisers import CASES, DECODERS, ENCODER_DECODERS, tiny_network
from transformers import AutoModelForCausalLM

from radwright.models.decoding import Decoding, decode
from radwright.models.summary import encoder_decoder
from radwright.models.summary.state_cache import StateCache, as_stored
from radwright.models.text import language_model, rows
from radwright.models.text.log_probs import OutputLayer
from radwright.models.text.shortlist import Shortlist
from radwright.models.writing import write_reports
from radwright.studies.study import Study

STUDIES = [Study(str(n), findings=f, impression=i) for n, (f, i) in enumerate(CASES)]
TEXTS = [study.impression for study in STUDIES] * 2
OWNERS = [3, 0, 0, 1, 3, 3, 1, 0]


def summariser(kind, **changes):
    family = "decoder-only" if kind in DECODERS else "encoder-decoder"
    changes = {f"model.{name}": value for name, value in changes.items()}
    return tiny_model(STUDIES, family, {"model.language_model": tiny_network(kind), **changes})


def plain_inputs(model, study):
    if hasattr(model, "language"):
        return {"inputs_embeds": model.encode([study])[0][None]}
    return model.tokens.tokenizer(study.findings, return_tensors="pt")


def plain_score(model, study, text):
    holder = getattr(model, "language", model)
    own = holder.tokens.tokenizer(text_target=text).input_ids
    labels = torch.tensor([own if holder is model else holder.tokens.target(text, 99)])
    inputs = dict(plain_inputs(model, study))
    if holder is model:
        start = torch.tensor([[model.network.config.decoder_start_token_id]])
        inputs["decoder_input_ids"] = torch.cat([start, labels[:, :-1]], 1)
    else:
        written = holder.embed(labels[0, :-1].tolist())[None]
        inputs["inputs_embeds"] = torch.cat([inputs["inputs_embeds"], written], 1)
    logits = holder.network(**inputs).logits[0, -labels.size(1) :]
    return -torch.nn.functional.cross_entropy(logits, labels[0], reduction="sum").item()


@torch.no_grad()
@pytest.mark.parametrize("row_tokens", [1, 448])
@pytest.mark.parametrize("kind", [*ENCODER_DECODERS, *DECODERS])
def test_scores_are_those_of_plain_transformers(kind, row_tokens, monkeypatch):
    monkeypatch.setattr(rows, "_ROW_TOKENS", row_tokens)
    model = summariser(kind)
    plain = [plain_score(model, STUDIES[o], text) for text, o in zip(TEXTS, OWNERS, strict=True)]
    scores = model.log_probs(model.encode(STUDIES), TEXTS, OWNERS)
    assert scores.tolist() == pytest.approx(plain, abs=2e-3)


@torch.no_grad()
@pytest.mark.parametrize(
    ("kind", "ban"),
    [*((kind, 0) for kind in ["bart", "t5", "mt5", "llama", "gpt2"]), ("bart", 2), ("m2m_100", 2)],
)
def test_texts_are_those_of_plain_transformers(kind, ban):
    model = summariser(kind)
    holder = getattr(model, "language", model)
    decoding = Decoding(
        beams=1,
        min_tokens=1 if kind in ("bart", "m2m_100") else 2,
        max_tokens=10,
        no_repeat_ngram=ban,
    )
    options = {"num_beams": 1, "max_new_tokens": 10, "no_repeat_ngram_size": ban}
    options |= {"forced_bos_token_id": None, "min_new_tokens": 2}
    plain = [holder.network.generate(**plain_inputs(model, s), **options)[0] for s in STUDIES]
    expected = [holder.tokens.text(ids.tolist()) for ids in plain]
    before = model.fingerprint()
    assert model.generate(model.encode(STUDIES), decoding) == expected
    assert write_reports(model, STUDIES, decoding) == expected
    write_reports(model, STUDIES, Decoding(max_tokens=2, quantise=True))
    assert model.fingerprint() == before


@torch.no_grad()
@pytest.mark.parametrize("kind", ["bart", "t5", "llama", "gpt2"])
def test_a_longer_text_reads_no_more_numbers_back_from_the_device(kind, monkeypatch):
    for module in (encoder_decoder, language_model):
        monkeypatch.setattr(module, "decode", partial(decode, look_every=99))
    model = summariser(kind)

    def reads(length):
        decoding = Decoding(beams=2, min_tokens=length, max_tokens=length)
        with torch.profiler.profile() as profile:
            model.generate(model.encode(STUDIES), decoding)
        waiting = "aten::_local_scalar_dense", "aten::nonzero"
        return sum(event.name in waiting for event in profile.events())

    assert reads(3) == reads(5)


def test_writing_leaves_torch_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    write_reports(summariser("bart"), STUDIES, Decoding(max_tokens=2))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3


@torch.no_grad()
def test_adapters_are_folded_into_a_plain_network(tmp_path):
    model = summariser("gpt2")
    for weights in model.alignment_parameters():
        weights += 0.1 * torch.randn_like(weights)
    model.save(tmp_path)
    ids = torch.tensor([[5, 6, 7]])
    plain = AutoModelForCausalLM.from_pretrained(tmp_path)(ids).logits
    assert plain.allclose(model.language.network(ids).logits, atol=1e-4)
    assert not plain.allclose(summariser("gpt2").language.network(ids).logits, atol=1e-2)


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_signs_and_end_marks_in_a_report_stay_text(kind):
    tokens = summariser(kind).tokens
    assert tokens.text(tokens.of("nodule <5 mm ± 5")) == "nodule <5 mm ± 5"
    assert tokens.end not in tokens.of("a </s> b")


def test_added_characters_are_trained_and_saved(tmp_path):
    model = summariser("t5", trained="layers")
    assert model.network.get_input_embeddings().weight.requires_grad
    model.save(tmp_path)
    loaded = model.load(tmp_path, model.settings.model_dump())
    assert loaded.tokens.of("<5 mm") == model.tokens.of("<5 mm")


@torch.no_grad()
@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_both_engines_find_the_same_beams(kind):
    model, decoding = summariser(kind), Decoding(beams=5, min_tokens=6, max_tokens=6)
    assert write_reports(model, STUDIES, decoding) == model.generate(
        model.encode(STUDIES), decoding
    )


@torch.no_grad()
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_states_past_the_range_of_fp16_stay_finite(empty_cache, dtype):
    cache, states = StateCache("huge"), torch.tensor([[1e6, -1e6, 0.5]], dtype=dtype)
    cache.fill([(7,)], lambda sources: [states], width=3)
    assert cache.get((7,)).tolist() == as_stored(states).tolist() == [[65504, -65504, 0.5]]


def test_the_state_cache_changes_no_score(empty_cache):
    model = summariser("bart", trained="decoder")
    computed = model.log_probs(model.encode(STUDIES), TEXTS, OWNERS)
    model.cache_features(STUDIES)
    model.network.get_encoder().forward = None  # so only the cache can answer
    assert model.log_probs(model.encode(STUDIES), TEXTS, OWNERS).allclose(computed, atol=1e-3)


def test_a_shortlist_estimates_the_full_loss():
    torch.manual_seed(0)
    states, weight, bias = torch.randn(6, 8), 0.2 * torch.randn(4000, 8), torch.randn(4000)
    tokens = torch.tensor([1, 2, 3, 3, 3999, 7])  # one of them was never seen
    exact = torch.nn.functional.cross_entropy(states @ weight.T + bias, tokens, reduction="sum")
    assert (
        Shortlist(range(9), 4000, 1).loss(states, OutputLayer(weight, bias), tokens).allclose(exact)
    )
    shortlist, draws = Shortlist(range(9), 4000, 8), []
    for turn in range(8):
        shortlist.turn = turn
        draws.append(shortlist.loss(states, OutputLayer(weight, bias), tokens))
    assert torch.stack(draws).mean().item() == pytest.approx(exact.item(), rel=0.005)
