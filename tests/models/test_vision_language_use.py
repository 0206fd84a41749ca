"""Vision-language models as a user meets them: by name, with settings, and on a budget."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from tiny import FP32, tiny_model
from tiny_summarisers import tiny_network, write_summary_table
from tiny_vision_language import tiny_vision_language
from transformers import AutoModelForImageTextToText, AutoProcessor

import radwright
from radwright.core.device import choose_device
from radwright.core.errors import UserError
from radwright.imaging.xray import read_picture
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.text.language_model import LanguageModel
from radwright.models.text.settings import LanguageSettings
from radwright.models.vision_language import adapted
from radwright.studies.table import read_studies
from radwright.workflows.task import choose_task, untrained_checkpoint
from radwright.workflows.train import new_checkpoint

FAMILY, TEXT = "vision-language", "No pneumothorax."
BF16 = choose_device(FP32 | {"device.precision": "bf16"})


def new_model(kind="gemma3", **settings):
    changes = {"language_model": tiny_vision_language(kind), **settings}
    return tiny_model([], FAMILY, {f"model.{name}": value for name, value in changes.items()})


def scores(model, studies):
    with model.device.autocast():
        return model.log_probs(model.encode(studies), [TEXT] * len(studies), range(len(studies)))


def calls(module):
    made = []
    module.register_forward_pre_hook(lambda *_: made.append(1))
    return made


def test_a_folder_is_trained_and_its_checkpoint_is_trained_further(phantom_table, tmp_path):
    settings = {"train.epochs": 1, "model.lora_rank": 2, "decoding.max_tokens": 2, **FP32}
    folder = tiny_vision_language("qwen2_vl")
    first = radwright.train(phantom_table, tmp_path / "first", model=folder, settings=settings)
    task = choose_task(read_studies(phantom_table).studies, first, None, None, {})
    assert (task.family, task.settings["model.lora_rank"]) == (FAMILY, 2)
    trained = Checkpoint.load(first, choose_device(FP32)).model
    assert tiny_model([], FAMILY, task.settings).fingerprint() == trained.fingerprint()
    with pytest.raises(UserError, match="keep their rank, 2"):
        tiny_model([], FAMILY, task.settings | {"model.lora_rank": 4})


def test_the_instruction_follows_the_section_and_a_checkpoint_hands_on_both(
    phantom_table, tmp_path
):
    def trained(model, section=None, **settings):
        task = choose_task(
            read_studies(phantom_table).studies, model, None, section, FP32 | settings
        )
        return new_checkpoint([], task, "default", seed=0)[0]

    first = trained(tiny_vision_language("llava"), "impression", **{"decoding.beams": 2})
    first.save(tmp_path / "first")
    further = trained(tmp_path / "first", **{"decoding.max_tokens": 5})
    assert further.section == "impression"
    assert further.model.settings.instruction.startswith("Write the impression")
    assert (further.decoding.beams, further.decoding.max_tokens) == (2, 5)

    other = trained(tmp_path / "first", "findings")
    assert other.model.settings.instruction.startswith("Describe the findings")
    trained(tmp_path / "first", **{"model.instruction": "The heart"}).save(tmp_path / "own")
    assert trained(tmp_path / "own", "findings").model.settings.instruction == "The heart"


def test_other_image_families_are_not_trained_further(phantom_table, base_checkpoint):
    with pytest.raises(UserError, match=r"r2gen family.*cannot be trained further.*stages"):
        choose_task(read_studies(phantom_table).studies, base_checkpoint, None, None, {})


def test_gemma_reads_what_the_task_or_the_table_offers(phantom_table, tmp_path):
    gemma, texts = tiny_vision_language("gemma3"), write_summary_table(tmp_path / "texts.csv")
    assert choose_task(read_studies(phantom_table).studies, gemma, None, None, {}).family == FAMILY
    assert (
        choose_task(read_studies(phantom_table).studies, gemma, "summary", None, {}).family
        == "decoder-only"
    )
    assert choose_task(read_studies(texts).studies, gemma, None, None, {}).family == "decoder-only"


def test_a_summarisers_template_may_take_only_parts_but_must_keep_the_words():
    settings = {"model.language_model": tiny_vision_language("gemma3")}
    language = LanguageModel.create(LanguageSettings().overridden(settings), [])
    opening, closing = map(language.tokens.tokenizer.decode, language.frame("The heart", "lungs"))
    assert opening.endswith("user\nThe heart")
    assert closing.startswith("lungs<end_of_turn>")
    language.tokens.tokenizer.chat_template = "No words"
    with pytest.raises(UserError, match="chat template drops"):
        language.frame("The heart", "lungs")


def test_a_published_model_is_a_checkpoint_with_no_stages(phantoms):
    device, overrides = choose_device(FP32), {"model.instruction": "The heart"}
    checkpoint = untrained_checkpoint(tiny_vision_language("gemma3"), device, overrides)
    assert checkpoint.stages == []
    assert scores(checkpoint.model, phantoms[:1]) == scores(new_model(), phantoms[:1])
    with pytest.raises(UserError, match="does not read images"):
        untrained_checkpoint(tiny_network("llama"), device, {})


@pytest.mark.parametrize("budget", ["1", "0"])
def test_the_vision_tower_runs_once_a_study_or_not_at_all(
    phantoms, empty_cache, monkeypatch, budget
):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", budget)
    model, studies = new_model("qwen3_vl"), phantoms[:2] * 2
    uncached = scores(model, studies)
    model.cache_features(studies)
    made = calls(model.adapted.network.model.visual)
    assert scores(model, studies).equal(uncached)
    assert len(made) == (0 if budget == "1" else 2)


def test_fingerprints_follow_all_that_scores_depend_on(phantoms):
    changes = [{}, {"instruction": "The lungs"}, {"image_size": 40}, {"max_tokens": 2}]
    changes.append({"image_options": '{"do_normalize": false}'})
    models = [new_model(**change) for change in changes]
    names = [model.fingerprint() for model in models]
    assert len({scores(model, phantoms[:1]).item() for model in models}) == len(changes)
    model = models[0]
    next(model.alignment_parameters()).data += 1
    names += [model.fingerprint(), model.place_on(BF16).fingerprint()]
    assert len(set(names)) == len(names)
    first, second = phantoms[:2]
    assert model.input_fingerprint(first) == model.input_fingerprint(replace(first, id="other"))
    assert model.input_fingerprint(first) != model.input_fingerprint(second)


def test_checkpointing_recomputes_layers_in_eval_mode_with_the_same_gradients(phantoms):
    gradients = []
    for recompute in (False, True):
        model = new_model(gradient_checkpointing=recompute)
        made = calls(model.adapted.network.get_decoder().layers[0].self_attn)
        scores(model, phantoms[:2]).sum().backward()
        assert len(made) == 1 + recompute
        gradients.append([weights.grad for weights in model.alignment_parameters()])
    torch.testing.assert_close(*gradients)


def test_a_large_network_is_held_in_bf16_and_its_adapters_in_fp32(phantoms, monkeypatch, tmp_path):
    monkeypatch.setattr(adapted, "LARGE", 1)
    model = new_model("qwen2_vl").place_on(BF16)
    assert {weights.dtype for weights in model.pretrained_parameters()} == {torch.bfloat16}
    assert {weights.dtype for weights in model.alignment_parameters()} == {torch.float32}
    scores(model, phantoms[:2]).sum().backward()
    for weights in model.alignment_parameters():
        weights.data += 0.01 * weights.grad.sign()
    Checkpoint(model, FAMILY, "findings", Decoding(), []).save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved", BF16).model
    assert loaded.fingerprint() == model.fingerprint()
    assert scores(loaded, phantoms[:2]).equal(scores(model, phantoms[:2]))


def test_a_network_published_in_bf16_is_saved_in_it(tmp_path):
    folder = shutil.copytree(tiny_vision_language("llava"), tmp_path / "published")
    AutoModelForImageTextToText.from_pretrained(folder, dtype="bfloat16").save_pretrained(folder)
    model = new_model(language_model=str(folder))
    before = model.fingerprint()
    Checkpoint(model, FAMILY, "findings", Decoding(), []).save(tmp_path / "saved")
    saved = load_file(tmp_path / "saved/network/model.safetensors")
    assert {weights.dtype for weights in saved.values()} == {torch.bfloat16}
    assert {weights.dtype for weights in model.parameters()} == {torch.float32}
    assert Checkpoint.load(tmp_path / "saved", model.device).model.fingerprint() == before


@torch.no_grad()
def test_an_opening_mark_that_a_captioner_writes_is_given_and_not_scored(phantoms, tmp_path):
    folder = shutil.copytree(tiny_vision_language("trocr"), tmp_path / "published")
    network = AutoModelForImageTextToText.from_pretrained(folder)
    network.decoder.model.decoder.layers[-1].final_layer_norm.bias[0] = 10
    network.decoder.get_output_embeddings().weight[0, 0] = 10
    network.save_pretrained(folder)
    model = new_model(language_model=str(folder), max_tokens=600)
    assert model.settings.max_tokens == 510
    model.cache_features(phantoms[:1])

    ids = torch.tensor([model.tokens.tokenizer.encode(TEXT)])
    pixels = model.architecture.image_processor(read_picture(phantoms[0].images[0], 1024))
    logits = network(torch.tensor(np.array(pixels.pixel_values)), labels=ids).logits
    expected = logits.log_softmax(2).gather(2, ids[..., None])[0, 1:].sum()
    assert scores(model, phantoms[:1]).item() == pytest.approx(expected.item(), rel=1e-4)


def test_a_16_bit_picture_keeps_its_greys_and_proportions(tmp_path):
    Image.fromarray(np.tile(np.arange(400, dtype=np.uint16) * 10, (200, 1))).save(
        tmp_path / "x.png"
    )
    pixels = np.asarray(read_picture(tmp_path / "x.png", 100))
    assert pixels.shape == (50, 100, 3)
    assert pixels[0, [0, 50, 99], 1].tolist() == pytest.approx([0, 128, 255], abs=4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instruction": "<boi> The heart"}, "special tokens"),
        ({"image_options": {"do_splitting": False}}, "has no do_splitting"),
        ({"image_options": "{"}, "Setting model.image_options"),
        ({"max_tokens": 2**17}, "leaves no room for a report"),
    ],
)
def test_bad_settings_are_refused(phantoms, settings, message):
    with pytest.raises(UserError, match=message):
        new_model(**settings).cache_features(phantoms[:1])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llava", {"crop_size": 64}),
        ("llava", {"size": "big"}),
        ("gemma3", {"size": {"height": 64, "width": 64}}),
        ("vit-gpt2", {"size": "big"}),
    ],
)
@pytest.mark.parametrize("read", ["encode", "cache_features"])
def test_a_bad_image_option_is_named(phantoms, kind, options, read):
    with pytest.raises(UserError, match=r"^Setting model.image_options.*size\. Change it"):
        getattr(new_model(kind, image_options=options), read)(phantoms[:1])


@pytest.mark.parametrize("kind", ["llama", "git"])
def test_another_kind_of_model_is_refused_by_its_config_alone(tmp_path, kind):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(UserError, match=f"A {kind} model cannot be used"):
        new_model(language_model=str(tmp_path))


def test_a_model_that_sees_ahead_is_refused(phantoms):
    model = new_model()
    model.architecture._report_type = (
        1  # so a report's tokens attend to each other as an image's do
    )
    with pytest.raises(UserError, match="scores and writes differently"):
        model.cache_features(phantoms[:1])


def test_a_processor_that_needs_a_missing_package_says_which(monkeypatch):
    def load(*_, **__):
        raise ImportError("\nIt requires the Torchvision library. Check out the instructions.")

    folder = tiny_vision_language("gemma3")
    monkeypatch.setattr(AutoProcessor, "from_pretrained", load)
    with pytest.raises(UserError, match=r"needs a package.*requires the Torchvision library\)"):
        new_model(language_model=folder)
