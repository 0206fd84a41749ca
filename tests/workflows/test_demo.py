import json

import pytest
from tiny import FP32
from tiny_ct import SIZES

import radwright
from radwright import UserError
from radwright.workflows import demo


@pytest.mark.parametrize(("model", "family"), [(None, "ct2rep"), ("3d-ct-gpt", "3d-ct-gpt")])
def test_the_ct_demo_runs_on_ct_labels_and_says_that_it_is_synthetic(
    tmp_path, monkeypatch, model, family
):
    monkeypatch.setattr(demo, "_STUDY_COUNT", 20)
    quick = {"train.epochs": 1, "align.epochs": 1, "decoding.max_tokens": 8}
    card = radwright.demo(tmp_path, ct=True, model=model, settings=SIZES[family] | FP32 | quick)
    assert "CT volumes are drawn phantoms" in card.notes[0]
    assert "drawn phantoms" in (tmp_path / "aligned" / "README.md").read_text()
    assert "ct-rate" in (tmp_path / "scorecard.json").read_text()
    assert json.loads((tmp_path / "aligned" / "radwright.json").read_text())["family"] == family
    volume = str(tmp_path / "phantoms" / "images" / "0001.nii")
    assert list(radwright.generate(tmp_path / "aligned", volume)) == [volume]


@pytest.mark.parametrize("ct", [False, True])
@pytest.mark.parametrize(
    "setting",
    [
        "model.width",
        "train.epochs",
        "align.beta",
        "pairs.candidates",
        "decoding.beams",
        "device.name",
    ],
)
def test_a_bad_setting_is_refused_before_anything_is_drawn(tmp_path, ct, setting):
    with pytest.raises(UserError, match=setting):
        radwright.demo(tmp_path / "demo", ct=ct, settings={setting: -1})
    assert not (tmp_path / "demo").exists()


@pytest.mark.parametrize(("ct", "model"), [(False, "ct2rep"), (True, "r2gen"), (True, "t5-small")])
def test_a_model_for_other_images_is_refused(tmp_path, ct, model):
    with pytest.raises(UserError, match="The demo cannot run"):
        radwright.demo(tmp_path, ct=ct, model=model)
