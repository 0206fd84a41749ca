import json

import pytest
from tiny import QUICK

import radwright
from radwright import UserError
from radwright.preferences.pair import Pair
from radwright.studies.table_files import write_table
from radwright.workflows.targets import drops_hindsight, pairs_without_hindsight


@pytest.mark.parametrize(
    ("hindsight", "learnt"), [({}, False), ({"targets.hindsight": "keep"}, True)]
)
def test_an_image_model_is_not_taught_earlier_studies(phantoms, tmp_path, hindsight, learnt):
    rows = [
        {"split": "train", "images": str(study.images[0]), "findings": "Stable cardiomegaly."}
        for study in phantoms[:4]
    ]
    write_table(tmp_path / "studies.csv", rows)
    folder = radwright.train(tmp_path / "studies.csv", tmp_path / "out", settings=QUICK | hindsight)
    words = json.dumps(json.loads((folder / "vocabulary.json").read_text())).lower()
    assert "cardiomegaly" in words
    assert ("stable" in words) == learnt


def test_summarisers_and_the_paper_preset_keep_hindsight():
    assert drops_hindsight("ct", "default", {})
    assert not drops_hindsight("text", "default", {})
    assert not drops_hindsight("xray", "paper", {})


def test_pairs_that_differ_only_in_hindsight_are_left_out():
    idle = [
        Pair("1", "Stable cardiomegaly.", "Cardiomegaly."),
        Pair("2", "No interval change.", "Edema."),
    ]
    useful = Pair("3", "Stable cardiomegaly.", "Edema.")
    assert pairs_without_hindsight([*idle, useful]) == [Pair("3", "Cardiomegaly.", "Edema.")]
    with pytest.raises(UserError, match="hindsight=keep"):
        pairs_without_hindsight(idle)
