"""PromptMRG's diagnosis branch, prompts and presets."""

import math

import pytest
import torch
from tiny import FP32, overfit, prepared, tiny_model
from transformers import BertConfig, BertForMaskedLM, BertTokenizer, GPT2Config

from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.core.weights import weights_digest
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.promptmrg.bank import Retrieved
from radwright.models.promptmrg.diagnosis import Diagnosis
from radwright.models.promptmrg.model import PromptMRG
from radwright.models.promptmrg.settings import PromptSettings
from radwright.models.promptmrg.states import FINDINGS, read_states

BLANK, POSITIVE, NEGATIVE, UNCERTAIN = range(4)
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "no", "pneumothorax", "edema"]


@pytest.fixture(scope="module")
def studies(phantoms):
    return phantoms[:8]


@pytest.fixture(scope="module")
def model(studies):
    return prepared(tiny_model(studies, "promptmrg"), studies)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, max_position_embeddings=150, **sizes
    )
    torch.manual_seed(0)
    BertForMaskedLM(config).save_pretrained(folder)
    BertTokenizer({word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


def states_of(*rows):
    """Blank but for the first findings."""
    return torch.tensor([[*row, *[BLANK] * (len(FINDINGS) - len(row))] for row in rows])


def logits_of(*rows):
    """Each first finding has this chance of being positive, and is otherwise blank."""
    chances = torch.zeros(len(rows), 4, len(FINDINGS))
    chances[:, POSITIVE, : len(rows[0])] = torch.tensor(rows)
    chances[:, BLANK] = 1 - chances[:, POSITIVE]
    return chances.clamp(min=1e-9).log()


def started(**settings):
    """The first finding is four times as common as the second, and no other occurs."""
    diagnosis = Diagnosis(PromptSettings(**settings), feature_width=4)
    diagnosis.start(states_of([POSITIVE, POSITIVE], *[[POSITIVE]] * 3, *[[]] * 4))
    return diagnosis


def prompts_fed(model, action):
    fed = []
    embeddings = model.decoder.network.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, ids: fed.append(ids[0])):
        action()
    return fed[0][:, : 1 + len(FINDINGS)] - len(model.decoder.tokens.tokenizer)


def test_each_finding_has_one_of_four_states():
    (states,) = read_states(["Cardiomegaly. No pneumothorax. Possible pneumonia."]).tolist()
    stated = {name: state for name, state in zip(FINDINGS, states, strict=True) if state != BLANK}
    assert stated == {"Cardiomegaly": POSITIVE, "Pneumothorax": NEGATIVE, "Pneumonia": UNCERTAIN}


def test_priors_start_as_prevalence_over_the_highest():
    assert started().log_priors.exp().tolist() == pytest.approx([1, 0.25, *[1] * 11])


def test_priors_follow_the_confidence_in_true_cases_and_stay_without_any():
    diagnosis = started()
    logits = logits_of([0.1, 0.9, 0.8], [0.3, 0.9, 0.1])
    diagnosis.adapt(logits, states_of([POSITIVE, BLANK, POSITIVE], [POSITIVE]))
    expected = [0.2 / 0.8, 0.25, *[1] * 11]
    assert diagnosis.log_priors.exp().tolist() == pytest.approx(expected)
    diagnosis.adapt(logits, states_of([], []))
    assert diagnosis.log_priors.exp().tolist() == pytest.approx(expected)


def test_the_prior_enters_the_loss_and_not_the_likeliest_state():
    diagnosis, logits = started(positive_threshold=1), logits_of([0.0, 0.6])
    adjusted = 0.6 * 0.25 / (0.6 * 0.25 + 0.4)
    loss = diagnosis.loss(logits, states_of([BLANK, POSITIVE]))
    assert loss.item() == pytest.approx(-math.log(adjusted) / len(FINDINGS), abs=1e-5)
    assert diagnosis.predict(logits).equal(states_of([BLANK, POSITIVE]))


def test_the_threshold_applies_to_the_chance_under_the_priors_that_were_learnt_with():
    diagnosis, logits = started(positive_threshold=0.2), logits_of([0.3, 0.3])
    assert diagnosis.predict(logits).equal(states_of([POSITIVE, BLANK]))
    diagnosis.adapt(logits_of([0.1, 0.9]), states_of([POSITIVE, POSITIVE]))
    assert diagnosis.predict(logits).equal(states_of([POSITIVE, BLANK]))


def test_an_epoch_ends_by_adapting_the_priors(studies):
    model = prepared(tiny_model(studies, "promptmrg"), studies)
    diagnosis = model.reader.diagnosis
    before = diagnosis.log_priors.clone()
    model.end_epoch([], [])
    assert diagnosis.log_priors.equal(before)
    with torch.no_grad():
        model.end_epoch(studies[:1], ["Cardiomegaly. There is a rib fracture."])
    assert diagnosis.log_priors[FINDINGS.index("Fracture")] < 0
    assert before[FINDINGS.index("Fracture")] == 0


@pytest.mark.parametrize("source", ["patches", "probe", "both"])
def test_the_diagnosis_reads_the_retrieved_reports_and_what_it_is_told_to(source):
    torch.manual_seed(0)
    diagnosis = Diagnosis(PromptSettings(diagnose_from=source), feature_width=4).eval()
    inputs = [torch.randn(2, 4), *map(torch.randn_like, Retrieved.nothing(torch.zeros(2), 3))]
    patch, reports, probe = (tensor.requires_grad_() for tensor in inputs)
    diagnosis(patch, Retrieved(reports, probe)).sum().backward()
    assert reports.grad.any()
    assert (patch.grad is None, probe.grad is None) == (source == "probe", source == "patches")


@torch.no_grad()
def test_only_the_supervised_loss_is_prompted_with_a_texts_own_states(model, studies):
    condition, text = model.encode(studies[:1]), "There is a rib fracture."
    first_tokens = 1 + 4 * torch.arange(len(FINDINGS))
    true, predicted = read_states([text]), model.reader.diagnosis.predict(condition.logits)
    assert not true.equal(predicted)
    for action, states in [
        (lambda: model.loss(condition, [text]), true),
        (lambda: model.log_probs(condition, [text], [0]), predicted),
        (lambda: model.generate(condition, Decoding(max_tokens=1)), predicted),
    ]:
        assert prompts_fed(model, action)[:, 1:].equal(first_tokens + states)


@torch.no_grad()
def test_training_adds_the_weighted_diagnosis_loss_for_each_token_of_a_mean_report(studies):
    model = prepared(tiny_model(studies, "promptmrg", {"model.dropout": 0}), studies)
    condition, texts = model.encode(studies), [study.findings for study in studies]
    writing, whole = model.loss(condition, texts), model.train().loss(condition, texts)
    diagnosing = model.reader.diagnosis.loss(condition.logits, read_states(texts)) / len(texts)
    tokens = sum(map(model.token_count, texts))
    assert ((whole - writing) / tokens).item() == pytest.approx(4 * diagnosing.item(), rel=1e-3)


@torch.no_grad()
def test_images_are_hidden_from_the_decoder_only_in_training(studies):
    model = tiny_model(studies, "promptmrg", {"model.image_dropout": 0.5})
    assert all(patches.any() for patches in model.encode(studies).patches)
    assert {bool(patches.any()) for patches in model.train().encode(studies * 4).patches} == {0, 1}


@torch.no_grad()
def test_the_prompt_is_not_scored(studies):
    model, text = tiny_model(studies, "promptmrg"), "No pneumothorax."
    output = model.decoder.network.get_output_embeddings()
    output.weight.zero_()  # every token is now as likely as any other
    score = model.log_probs(model.encode(studies[:1]), [text], [0])
    assert score.item() == pytest.approx(-model.token_count(text) * math.log(output.out_features))


@torch.no_grad()
def test_prompt_tokens_are_never_written(studies):
    model = tiny_model(studies, "promptmrg")
    tokens, bias = model.decoder.tokens, model.decoder.network.get_output_embeddings().bias
    bias[len(tokens.tokenizer) :] = 100
    bias[tokens.of("a")[0]] = 50
    sampled = Decoding(temperature=1, max_tokens=3)
    assert model.generate(model.encode(studies[:1] * 2), sampled) == ["aaa", "aaa"]


@torch.no_grad()
def test_a_pretrained_bert_keeps_its_weights_and_gets_the_published_prompt(bert, studies, tmp_path):
    changes = {"model.language_model": bert, "model.cleaning": "mimic"}
    model = prepared(tiny_model(studies, "promptmrg", changes), studies)
    network, published = model.decoder.network, BertForMaskedLM.from_pretrained(bert)
    words = network.get_input_embeddings().weight
    assert len(words) == len(WORDS) + 5
    assert words[: len(WORDS)].equal(published.get_input_embeddings().weight)
    assert network.get_output_embeddings().weight is words
    keys = network.bert.encoder.layer[0].crossattention.self.key.weight
    assert keys.shape == (16, model.encoder.feature_width)
    pretrained = set(model.pretrained_parameters())
    assert words in pretrained and keys not in pretrained

    condition, text = model.encode(studies[:1]), "No pneumothorax. Edema!"
    target = " ".join(WORDS[number] for number in model.decoder.target(text))
    assert target == "no pneumothorax . edema . [SEP]"
    (prompt,) = prompts_fed(model, lambda: model.loss(condition, [text])).tolist()
    assert prompt == [0, *(1 + read_states([text])[0]).tolist()]

    Checkpoint(model, "promptmrg", "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved", choose_device(FP32)).model
    assert loaded.fingerprint() == model.fingerprint()
    scores = [m.log_probs(m.encode(studies[:1]), [text], [0]).item() for m in (model, loaded)]
    assert scores[0] == pytest.approx(scores[1])


def test_a_decoder_that_does_not_fit_is_refused(bert, studies, tmp_path):
    with pytest.raises(UserError, match="room for 136 tokens"):
        tiny_model(studies, "promptmrg", {"model.language_model": bert, "model.max_tokens": 137})
    GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(UserError, match="is a gpt2"):
        tiny_model(studies, "promptmrg", {"model.language_model": tmp_path})


def test_a_trained_backbone_is_reached_by_the_diagnosis_loss():
    def source(overrides):
        return PromptMRG.plan("default", 2000, choose_device(FP32), overrides).model.diagnose_from

    assert source({}) == "probe"
    assert source({"model.train_backbone": "true"}) == "both"


def test_on_a_frozen_backbone_it_learns_and_reloads(studies, tmp_path):
    model = prepared(tiny_model(studies, "promptmrg", {"model.train_backbone": False}), studies)
    assert (model.settings.diagnose_from, model.retrieval_encoder) == ("probe", None)
    texts = [study.findings for study in studies]

    @torch.no_grad()
    def outputs(model):
        condition = model.eval().encode(studies)
        scores = model.log_probs(condition, texts, range(len(texts)))
        return scores, model.generate(condition, Decoding(beams=1, max_tokens=6))

    backbone, (untrained, _) = weights_digest(model.encoder), outputs(model)
    scores, written = outputs(overfit(model, studies, epochs=20))
    assert scores.sum() > 0.8 * untrained.sum()
    assert weights_digest(model.encoder) == backbone

    Checkpoint(model, "promptmrg", "findings", Decoding(), []).save(tmp_path / "saved")
    loaded_scores, rewritten = outputs(Checkpoint.load(tmp_path / "saved", model.device).model)
    torch.testing.assert_close(loaded_scores, scores, atol=1e-3, rtol=1e-4)
    assert rewritten == written
