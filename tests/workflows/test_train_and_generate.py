import json

import pytest
from tiny import FP32, QUICK, tiny_model

import radwright
from radwright import UserError


def manifest(folder):
    return json.loads((folder / "radwright.json").read_text())


def test_an_image_needs_no_table_and_leaves_no_trace(
    base_checkpoint, phantom_table, phantoms, empty_cache
):
    image = phantoms[3].images[0]
    alone = radwright.generate(base_checkpoint, image, settings=FP32)
    assert not list(empty_cache.rglob("*.npy"))
    in_table = radwright.generate(base_checkpoint, phantom_table, settings=FP32)
    assert alone == {str(image): in_table[phantoms[3].id]}
    assert list(in_table) == [study.id for study in phantoms]


def test_views_joined_with_a_bar_are_one_study(base_checkpoint, phantoms):
    views = f"{phantoms[0].images[0]}|{phantoms[1].images[0]}"
    assert list(radwright.generate(base_checkpoint, views)) == [views]


def test_sampling_follows_the_seed(base_checkpoint, phantoms):
    image, settings = phantoms[0].images[0], {"decoding.temperature": 1}
    samples = [
        radwright.generate(base_checkpoint, image, seed=n, settings=settings) for n in (1, 1, 2)
    ]
    assert samples[0] == samples[1] != samples[2]


def test_an_id_in_two_inputs_is_refused(base_checkpoint, phantom_table):
    with pytest.raises(UserError, match="Id in two inputs"):
        radwright.generate(base_checkpoint, [phantom_table, phantom_table])


def test_several_tables_are_stages_and_one_without_val_keeps_its_last_epoch(
    phantom_table, phantoms, tmp_path
):
    second = tmp_path / "second.csv"
    rows = [f"train,{phantoms[n].images[0]},{text}" for n, text in [(0, "Novel."), (9, "Leaked.")]]
    second.write_text("\n".join(["split,images,findings", *rows]))
    folder = radwright.train([phantom_table, second], tmp_path / "out", settings=QUICK)
    stages = manifest(folder)["stages"]
    assert [stage["samples"] for stage in stages] == [42, 1]
    assert stages[1]["kept"]["epoch"] == 2
    words = json.loads((folder / "vocabulary.json").read_text())["words"]
    assert ("novel" in words, "leaked" in words) == (True, False)  # study 9 is in the first's test


def test_the_working_folder_is_never_replaced_by_a_checkpoint(phantom_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="Name one inside it"):
        radwright.train(phantom_table, ".", settings=QUICK)


def test_the_paper_preset_trains_and_aligns(phantom_table, tmp_path):
    base = radwright.train(phantom_table, tmp_path / "base", preset="paper", settings=QUICK)
    changes = {"pairs.embedder": "lexical", "pairs.labeler": "builtin"}
    aligned = radwright.align(
        base, phantom_table, tmp_path / "al", preset="paper", settings=changes
    )
    supervised, alignment = manifest(aligned)["stages"]
    assert (supervised["settings"]["optimizer"], alignment["settings"]["learning_rate"]) == (
        "amsgrad",
        1e-7,
    )
    assert manifest(aligned)["model"]["cleaning"] == "mimic"


def test_a_loose_image_is_encoded_once_for_the_draft_and_the_clinical_head(phantoms, monkeypatch):
    model, runs = tiny_model(phantoms), []
    run = model.encoder._run
    monkeypatch.setattr(model.encoder, "_run", lambda paths: runs.extend(paths) or run(paths))
    with model.encoding_once():
        features, evidence = model.features(phantoms[:2] * 2), model.evidence(phantoms[:2])
    assert len(runs) == 2
    assert features[2].allclose(model.features(phantoms[:1])[0], atol=1e-5)
    assert evidence.allclose(model.evidence(phantoms[:2]), atol=1e-5)
