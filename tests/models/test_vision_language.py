"""Each architecture, against transformers' own loss and decoding."""

import math
from dataclasses import replace

import pytest
import torch
from peft import PeftModel
from PIL import Image
from tiny import FP32, tiny_model
from tiny_vision_language import CAPTIONERS, CHATS, tiny_vision_language
from transformers import AutoModelForImageTextToText, AutoProcessor

from radwright.core.device import choose_device
from radwright.imaging.xray import read_picture
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.writing import write_reports
from radwright.preferences.pair import Pair
from radwright.training.loop import fit
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings

FAMILY = "vision-language"
TEXTS = ["The heart is enlarged. The lungs are clear.", "No pneumothorax.", "Cardiomegaly."]
ENDS = {"gemma3": "<end_of_turn>", "qwen2_vl": "<|im_end|>", "qwen3_vl": "<|im_end|>"}


@pytest.fixture(scope="module", params=[*CHATS, *CAPTIONERS])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def studies(phantoms, tmp_path_factory):
    """One view, two views, and a picture of other proportions."""
    wide = tmp_path_factory.mktemp("views") / "wide.png"
    Image.open(phantoms[2].images[0]).resize((96, 32)).save(wide)
    two = phantoms[1].image_names[:1] + phantoms[3].image_names[:1]
    views = [phantoms[0].image_names[:1], two, (str(wide),)]
    return [replace(s, image_names=names) for s, names in zip(phantoms, views, strict=False)]


def new_model(kind, studies):
    return tiny_model(studies, FAMILY, {"model.language_model": tiny_vision_language(kind)})


@pytest.fixture(scope="module")
def model(kind, studies):
    return new_model(kind, studies)


@pytest.fixture(scope="module")
def published(kind):
    return AutoModelForImageTextToText.from_pretrained(tiny_vision_language(kind))


def published_inputs(kind, model, published, study, report=None):
    """As transformers' documentation has them, with labels if there is a report."""
    pictures = [read_picture(path, 1024) for path in study.images]
    end = ENDS.get(kind, "</s>")
    if kind in CAPTIONERS:
        pixels = model.architecture.image_processor(pictures, return_tensors="pt").pixel_values
        encoded = published.encoder(pixels)
        encoded.last_hidden_state = encoded.last_hidden_state.flatten(0, 1)[None]
        ids = report and model.tokens.tokenizer.encode(report + end, add_special_tokens=False)
        return {"encoder_outputs": encoded} | ({"labels": torch.tensor([ids])} if ids else {})

    folder, instruction = tiny_vision_language(kind), model.settings.instruction
    processor = (
        model.architecture._processor if "qwen" in kind else AutoProcessor.from_pretrained(folder)
    )
    if kind == "paligemma":
        text = "<image>" * len(pictures) + instruction
        inputs = processor(images=[pictures], text=[text], suffix=report, return_tensors="pt")
        return {name: value for name, value in inputs.items() if report or name != "labels"}
    content = [
        *({"type": "image", "image": p} for p in pictures),
        {"type": "text", "text": instruction},
    ]
    chat = [{"role": "user", "content": content}]
    options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
    prompt = processor.apply_chat_template(chat, add_generation_prompt=True, **options)
    if report is None:
        return prompt
    closed = report if kind in ENDS else report + end
    chat.append({"role": "assistant", "content": [{"type": "text", "text": closed}]})
    inputs = processor.apply_chat_template(chat, **options)
    labels = inputs.input_ids.clone()
    labels[:, : prompt.input_ids.size(1)] = labels[:, -1] = -100  # a space or line after the end
    return {**inputs, "labels": labels}


@torch.no_grad()
def test_a_padded_batch_scores_as_transformers_scores_each_text(kind, model, published, studies):
    expected = []
    for study, text in zip(studies, TEXTS, strict=True):
        inputs = published_inputs(kind, model, published, study, text)
        expected.append(-published(**inputs).loss.item() * (inputs["labels"] >= 0).sum().item())
    scores = model.log_probs(model.encode(studies), TEXTS[::-1], [2, 1, 0])
    assert scores.tolist() == pytest.approx(expected[::-1], abs=2e-3)
    other_images = model.log_probs(model.encode(studies), TEXTS[:1], [2])
    assert other_images.item() != pytest.approx(expected[0], abs=2e-3)


@torch.no_grad()
@pytest.mark.parametrize("beams", [1, 3])
def test_a_padded_batch_decodes_as_transformers_decodes_each_study(
    kind, model, published, studies, beams
):
    options = {"min_new_tokens": 6, "max_new_tokens": 6, "num_beams": beams}
    options |= {"suppress_tokens": model.tokens.banned, "eos_token_id": model.tokens.end}
    expected = []
    for study in studies:
        ids = published.generate(**published_inputs(kind, model, published, study), **options)
        expected.append(model.tokens.text(ids[0, -6:]))
    decoding = Decoding(beams=beams, min_tokens=6, max_tokens=6)
    assert write_reports(model, studies, decoding) == expected


@torch.no_grad()
def test_only_a_sliding_window_has_its_mask_built_at_each_token(kind, model, studies):
    """Building one looks for padding, which waits for a GPU."""
    steps, tokens = model.architecture.steps(model.encode(studies))
    steps.step(tokens[:, None])
    network, given = model.architecture.network, {}
    writer = network if kind in CHATS else network.decoder
    with writer.register_forward_pre_hook(lambda *call: given.update(call[2]), with_kwargs=True):
        steps.step(tokens[:, None])
    assert given["attention_mask"].ndim == (2 if kind == "gemma3" else 4)


def test_report_text_never_becomes_a_mark(model):
    tokenizer = model.tokens.tokenizer
    marks = [m for m in tokenizer.get_added_vocab() if not m.startswith(("<unk", "<loc", "<seg"))]
    *ids, _ = model.tokens.target(" ".join(marks), 512)
    assert not {*ids} & {*tokenizer.convert_tokens_to_ids(marks)}
    assert model.tokens.text(ids) == " ".join(marks)


def test_it_aligns_and_its_checkpoint_loads_here_and_in_peft(kind, studies, tmp_path):
    model, settings = new_model(kind, studies), AlignSettings(epochs=3, learning_rate=2e-3)
    model.freeze_for_alignment()
    model.cache_features(studies)
    pairs = [Pair(study.id, TEXTS[0], TEXTS[1], sub_preferred=TEXTS[2]) for study in studies]
    objective = Preference(model, pairs, {study.id: study for study in studies}, settings)
    history = fit(model, objective, settings, None, seed=0).history
    assert history[0]["loss"] == pytest.approx(math.log(2), abs=1e-3)
    assert history[-1]["rewards/margins"] > 0.1

    Checkpoint(model, FAMILY, "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved", choose_device(FP32)).model
    assert loaded.fingerprint() == model.fingerprint()
    network = AutoModelForImageTextToText.from_pretrained(tmp_path / "saved/network")
    merged = PeftModel.from_pretrained(network, tmp_path / "saved/adapters").merge_and_unload()
    with torch.no_grad():
        scores = [
            m.log_probs(m.encode(studies[:1]), TEXTS[:1], [0]).item() for m in (model, loaded)
        ]
        loss = merged(**published_inputs(kind, model, merged, studies[0], TEXTS[0])).loss.item()
    assert scores == pytest.approx([-loss * model.token_count(TEXTS[0])] * 2, abs=2e-3)
