"""The engine that writes summaries is kept between calls, and is never stale."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import torch
from tiny import tiny_model
from tiny_summarisers import CASES, tiny_network

from radwright.core.device import Device
from radwright.models.decoding import Decoding
from radwright.models.summary import encoder_decoder, engine
from radwright.models.writing import write_reports
from radwright.studies.study import Study

STUDIES = [Study(str(n), findings=f, impression=i) for n, (f, i) in enumerate(CASES)]
STRANGE = Study("strange", findings="Quixotic jazz #42.")
DECODING = Decoding(beams=2, min_tokens=6, max_tokens=6)


def summariser(kind="bart"):
    return tiny_model(STUDIES, "encoder-decoder", {"model.language_model": tiny_network(kind)})


def spy(monkeypatch, holder, name):
    monkeypatch.setattr(holder, name, Mock(wraps=getattr(holder, name)))
    return getattr(holder, name)


@torch.no_grad()
def in_torch(model, studies=STUDIES):
    return model.generate(model.encode(studies), DECODING)


@pytest.fixture
def prepared(monkeypatch):
    monkeypatch.setattr(encoder_decoder, "_FEWEST_TOKENS_SPARED", 1)
    model = summariser()
    model.prepare(STUDIES)
    return model


def test_many_calls_load_and_hash_once(monkeypatch):
    hashed = spy(monkeypatch, engine, "weights_digest")
    loaded = spy(monkeypatch, engine.ctranslate2, "Translator")
    model = summariser()
    assert [write_reports(model, [study], DECODING)[0] for study in STUDIES] == in_torch(model)
    assert hashed.call_count == loaded.call_count == 1


def fused_step(model):
    model.loss(model.encode(STUDIES), [study.impression for study in STUDIES]).backward()
    torch.optim.Adam(model.alignment_parameters(), lr=0.1, fused=True).step()


def favour_a_token(model):
    model.network.final_logits_bias[0, 101] = 50


def load_other_weights(model):
    model.load_state_dict({name: -weights for name, weights in model.state_dict().items()})


@pytest.mark.parametrize("change", [fused_step, favour_a_token, load_other_weights])
def test_changed_weights_get_a_new_engine(change):
    model = summariser()
    before = write_reports(model, STUDIES, DECODING)
    change(model)
    assert before != write_reports(model, STUDIES, DECODING) == in_torch(model)


def test_writers_that_start_together_convert_once(empty_cache, monkeypatch):
    converted, models = spy(monkeypatch, engine, "_convert"), [summariser(), summariser()]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda model: write_reports(model, STUDIES, DECODING), models)
    assert first == second == in_torch(models[0])
    assert converted.call_count == 1


def test_familiar_findings_are_answered_in_familiar_tokens_and_others_in_any(prepared):
    sources = [prepared.tokens.marked(study.findings, 99) for study in (*STUDIES, STRANGE)]

    def written(familiar, in_bulk):
        writer = engine.Engine(prepared.network, prepared.tokens, familiar, prepared.device)
        return writer.write(sources, DECODING, in_bulk=in_bulk)

    *listed, strange = written(prepared.familiar, in_bulk=True)
    *free, free_strange = written(frozenset(), in_bulk=False)
    allowed = {*prepared.familiar, prepared.tokens.tokenizer.unk_token_id}
    assert all(map(allowed.issuperset, listed))
    assert not all(map(allowed.issuperset, free))
    assert strange == free_strange


def test_a_text_that_alignment_teaches_can_be_written(prepared):
    (token,) = prepared.tokens.of("#")
    prepared.network.final_logits_bias[0, token] = 50
    assert "#" not in write_reports(prepared, STUDIES[:1], DECODING)[0]
    prepared.expect(["#"])
    assert write_reports(prepared, STUDIES[:1], DECODING) == ["######"]


def test_the_list_is_saved_and_a_checkpoint_without_one_uses_every_token(prepared, tmp_path):
    prepared.save(tmp_path)
    settings = prepared.settings.model_dump()
    assert prepared.load(tmp_path, settings).familiar == prepared.familiar
    (tmp_path / "familiar_tokens.json").unlink()
    older = prepared.load(tmp_path, settings)
    older.expect(["Cardiomegaly."])
    assert write_reports(older, STUDIES, DECODING) == in_torch(older)


@pytest.mark.parametrize(
    ("kind", "precision", "expected"),
    [("bart", "bf16", "bfloat16"), ("bart", "fp16", "float16"), ("t5", "fp16", "float32")],
)
def test_a_gpu_is_asked_for_by_index_and_precision(kind, precision, expected, monkeypatch, capsys):
    missing = Mock(side_effect=RuntimeError("libcublas is not found"))
    monkeypatch.setattr(engine.ctranslate2, "Translator", missing)
    monkeypatch.setattr(engine.ctranslate2, "get_supported_compute_types", Mock())
    model, device = summariser(kind), Device(torch.device("cuda:1"), precision)
    assert not engine.Engine(model.network, model.tokens, frozenset(), device).works
    (_, place), options = missing.call_args
    assert (place, options["device_index"], options["compute_type"]) == ("cuda", 1, expected)
    assert "PyTorch writes the summaries" in capsys.readouterr().err
