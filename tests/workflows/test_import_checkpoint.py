import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny import FP32
from tiny_published import r2gen_encoder_decoder, resnet
from tiny_r2gengpt import tiny_swin
from tiny_summarisers import tiny_network
from typer.testing import CliRunner

import radwright
from radwright import UserError
from radwright.cli.program import app
from radwright.core.device import choose_device
from radwright.imaging.xray import read_xray
from radwright.models.checkpoint import Checkpoint

REPORTS = ["No pneumothorax. Heart size is normal."] * 10 + ["Mild X-ray edema, 1.5 cm."] * 3
MIMIC_WORDS = [".", "<unk>", "heart", "is", "no", "normal", "pneumothorax", "size"]
IU_WORDS = sorted([*MIMIC_WORDS, "15", "cm", "edema", "mild", "x-ray"])


def write_annotations(path, reports=REPORTS):
    def items(texts):
        return [{"id": "a", "report": text, "image_path": ["a.png"]} for text in texts]

    path.write_text(json.dumps({"train": items(reports), "val": items(["Unseen."] * 10)}))
    return path


def write_weights(path, encoder_decoder):
    state = resnet().state_dict(prefix="visual_extractor.model.") | encoder_decoder
    state = {f"module.{name}": tensor for name, tensor in state.items() if tensor is not None}
    saved = {"epoch": 9, "state_dict": state, "optimizer": {}, "monitor_best": np.float64(0.1)}
    torch.save(saved, path)
    return path


def imported(folder, encoder_decoder, reports=REPORTS, **inputs):
    return radwright.import_checkpoint(
        "r2gen",
        write_weights(folder / "model.pth", encoder_decoder),
        folder / "imported",
        annotations=write_annotations(folder / "annotation.json", reports),
        settings={f"import.{name}": value for name, value in inputs.items()},
    )


def load(folder):
    return Checkpoint.load(folder, choose_device(FP32))


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("r2gen"), r2gen_encoder_decoder(len(IU_WORDS) + 1))


@pytest.mark.parametrize(
    ("dataset", "words", "length"), [("iu", IU_WORDS, 60), ("mimic", MIMIC_WORDS, 100)]
)
def test_the_row_count_decides_the_data_set(dataset, words, length, tmp_path):
    loaded = load(imported(tmp_path, r2gen_encoder_decoder(len(words) + 1)))
    assert (loaded.model.vocabulary.cleaning, loaded.model.vocabulary.words) == (dataset, words)
    assert (loaded.decoding.beams, loaded.decoding.max_tokens) == (3, length)


def test_the_wrong_data_set_is_told_the_right_one(tmp_path):
    with pytest.raises(UserError, match="as iu, not mimic"):
        imported(tmp_path, r2gen_encoder_decoder(len(IU_WORDS) + 1), dataset="mimic")


def test_sizes_come_from_the_tensors(checkpoint):
    settings = load(checkpoint).model.settings
    assert (settings.width, settings.feed_forward_width, settings.memory_slots) == (16, 20, 2)
    assert (settings.encoder_layers, settings.decoder_layers) == (1, 2)


@torch.no_grad()
def test_features_are_those_of_the_published_resnet(checkpoint, phantoms):
    pixels = torch.from_numpy(read_xray(phantoms[0].images[0], 224))
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    wanted = resnet()(((pixels - mean) / std)[None])[0].flatten(1).T
    assert wanted.std(0).mean() > 0.1
    (features,) = load(checkpoint).model.features(phantoms[:1])
    torch.testing.assert_close(features, wanted, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_it_writes_and_scores_as_the_published_network_does(shared_data, tmp_path):
    weights, expected = (
        load_file(shared_data / "r2gen_parity" / f"{name}.safetensors")
        for name in ("weights", "expected")
    )
    reports = [" ".join("abcdefghijklmnopqr")] * 3  # with "." and "<unk>", 20 words
    loaded = load(imported(tmp_path, weights, reports, heads=4))
    model = loaded.model
    # A view has 49 patches. They have no positions, so repeating them all changes nothing.
    patches = model.condition(expected["patch_features"].repeat(1, 49, 1))
    texts = model.generate(patches, loaded.decoding.overridden({"decoding.max_tokens": 16}))
    assert texts == [
        model.vocabulary.decode(filter(None, row)) for row in expected["beam3_ids"].tolist()
    ]
    first_words, _ = model.transformer.decoder(patches, [[0]] * 8, range(8))
    torch.testing.assert_close(first_words, expected["log_probs"][:, 0], atol=1e-4, rtol=0)


def test_it_aligns_and_generates(checkpoint, phantom_table, tmp_path):
    settings = FP32 | {"decoding.max_tokens": 6}
    aligned = radwright.align(
        checkpoint,
        phantom_table,
        tmp_path,
        method="rrg-dpo",
        settings=settings | {"align.epochs": 1},
    )
    assert [stage["method"] for stage in load(aligned).stages] == ["rrg-dpo"]
    for folder in (checkpoint, aligned):
        reports = radwright.generate(folder, phantom_table, split="val", settings=settings)
        assert len(reports) == 6
        assert set() < set(" ".join(reports.values()).split()) <= set(IU_WORDS)


def test_the_command_asks_where_both_data_sets_fit(tmp_path):
    weights = write_weights(tmp_path / "a.pth", r2gen_encoder_decoder(len(MIMIC_WORDS) + 1))
    annotations = write_annotations(tmp_path / "a.json", REPORTS[:10])

    def run(*options):
        arguments = "import-checkpoint", "r2gen", weights, "-o", tmp_path / "out", *options
        return CliRunner().invoke(app, list(map(str, arguments)))

    assert "Pass --annotations" in str(run().exception)
    assert "Say which with --dataset" in str(run("--annotations", annotations).exception)
    options = "--annotations", annotations, "--dataset=mimic", "--set=import.heads=2"
    assert run(*options).stdout == f"{tmp_path / 'out'}\n"
    settings = load(tmp_path / "out").model.settings
    assert (settings.cleaning, settings.heads) == ("mimic", 2)
    assert "pass --overwrite" in str(run(*options).exception)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"encoder_decoder.model.rm.W.bias": None}, "lack encoder_decoder.model.rm.W.bias"),
        ({"visual_extractor.model.6.2.bn2.bias": None}, "lack visual_extractor.model.6.2.bn2"),
        ({"visual_extractor.model.9.weight": torch.ones(1)}, "extra tensor, 9.weight"),
        ({"encoder_decoder.memory_matrix": torch.ones(1)}, "extra tensor, memory_matrix"),
        ({"encoder_decoder.att_embed.0.weight": torch.ones(16, 9)}, "shapes do not fit"),
        (r2gen_encoder_decoder(5), "know 4 words.* give 13 as iu and 8 as mimic"),
    ],
)
def test_weights_that_do_not_fit_are_refused(changes, message, tmp_path):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, r2gen_encoder_decoder(len(IU_WORDS) + 1) | changes)
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [({"dataset": "nih"}, "import.dataset.*'iu' or 'mimic'"), ({"depth": 3}, "Unknown setting")],
)
def test_a_familys_inputs_are_checked(inputs, message, tmp_path):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, {}, **inputs)


def test_another_family_takes_inputs_of_its_own(tmp_path):
    state = {name: torch.ones(32) for name in ("layer_norm.weight", "layer_norm.bias")}
    state |= {"llama_proj.weight": torch.ones(32, 16), "llama_proj.bias": torch.ones(32)}
    torch.save({"model": state}, tmp_path / "a.pth")
    inputs = {"import.backbone": tiny_swin(), "import.language_model": tiny_network("llama")}
    folder = radwright.import_checkpoint(
        "r2gengpt", tmp_path / "a.pth", tmp_path / "out", settings=inputs | {"decoding.beams": 1}
    )
    loaded = load(folder)
    assert (loaded.family, loaded.model.settings.mode) == ("r2gengpt", "shallow")
    assert loaded.decoding.beams == 1


def test_a_family_with_no_importer_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"Choose from: .*r2gen"):
        radwright.import_checkpoint("ct2rep", tmp_path / "a.pth", tmp_path / "out")
