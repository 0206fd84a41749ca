import pytest

from radwright import UserError
from radwright.labels import load_label_set
from radwright.studies.importers.true_labels import CHEXPERT


def item(name, *paths, report="Clear lungs.", **more):
    return {"id": name, "report": report, "image_path": list(paths), **more}


def test_r2gen_iu_keeps_raw_text_and_two_views(put, imported):
    views = [f"CXR5_IM-1/{n}.png" for n in range(3)]
    put("annotation.json", {"train": [], "val": [item("CXR5_IM-1", *views, report="1.5 cm.")]})
    for view in views:
        put(f"images/{view}")
    assert imported("r2gen")[0]["CXR5_IM-1"] == {
        "id": "CXR5_IM-1",
        "patient_id": "CXR5",
        "study_id": "CXR5",
        "split": "val",
        "images": "../download/images/CXR5_IM-1/0.png|../download/images/CXR5_IM-1/1.png",
        "findings": "1.5 cm.",
    }


def test_r2gen_mimic_links_a_studys_images_in_the_official_tree(put, imported, tmp_path):
    front = item("a", "p10/p1001/s51/a.jpg", study_id=51, subject_id=1001)
    path = put("annotation.json", {"train": [front, item("b", "p10/p1001/s51/b.jpg")]})
    for name in "ab":
        put(f"jpg/files/p10/p1001/s51/{name}.jpg")
    jpg = (path.parent / "jpg").rename(tmp_path / "jpg")
    rows, _ = imported("r2gen", path, images=jpg)
    assert [(row["patient_id"], row["study_id"]) for row in rows.values()] == [("1001", "51")] * 2
    assert rows["b"]["images"] == "../jpg/files/p10/p1001/s51/b.jpg"


def test_promptmrg_flat_list_is_a_test_set_of_first_views(put, imported):
    views = ["CXR5_IM-1/0.png", "CXR5_IM-1/1.png"]
    put("iu_annotation_promptmrg.json", [item("CXR5", *views), item("CXR5", *views[::-1])])
    for view in views:
        put(f"images/{view}")
    rows, summary = imported("promptmrg")
    assert {name: row["images"] for name, row in rows.items()} == {
        view: f"../download/images/{view}" for view in views
    }
    assert summary.rows == {"train": 0, "val": 0, "test": 2}


def test_promptmrg_labels_are_read_by_its_codes_and_order(put, imported):
    assert load_label_set("chexpert").findings[:-1] == CHEXPERT
    ill = item("a", "a.jpg", labels=[0, 2, 1, 3] + [0] * 10 + [1] * 4)
    well = item("b", "b.jpg", labels=[2] * 13 + [1])
    put("mimic_annotation_promptmrg.json", {"train": [ill, well]})
    assert "true_labels" not in imported("promptmrg")[0]["a"]
    rows, _ = imported("promptmrg", true_labels="chexbert")
    assert [row["true_labels"] for row in rows.values()] == [
        "Lung Opacity|Lung Lesion",
        "No Finding",
    ]
    put("mimic_annotation_promptmrg.json", [item("c", "c.jpg", labels=[1])])
    with pytest.raises(UserError, match="id c has no list of 14 or 18"):
        imported("promptmrg", true_labels="chexbert")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"train": [', "line 1 is not JSON"),
        (b"\xff\xfe", "not UTF-8"),
        ({"s1": {"image_path": []}}, "neither a list"),
        ({"val": [item("a", "a.png"), {"report": "Secret."}]}, "val, item 2"),
        ({"train": [item("a", "a.png", report=None)]}, "no rows as r2gen. Dropped 1: neither"),
        ([item("a", "a.png", report="Secret. " * 20_000)], "id a holds more than"),
    ],
    ids=range(6),
)
def test_a_wrong_file_is_refused_without_its_text(put, imported, table, content, message):
    put("annotation.json", content)
    with pytest.raises(UserError, match=message) as refusal:
        imported("r2gen")
    assert "Secret" not in str(refusal.value)
    assert not table.exists()


def test_the_real_r2gen_file(shared_data, imported):
    _, summary = imported("r2gen", shared_data / "openi" / "native")
    assert summary.rows == {"train": 1777, "val": 257, "test": 495}
    assert (summary.dropped, summary.patients_in_two_splits) == ({}, 0)
