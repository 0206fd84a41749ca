import os
from collections import Counter

import pytest

from radwright import UserError
from radwright.studies.splits import link_patients
from radwright.studies.table import read_studies


def read(tmp_path, content, needs=()):
    (tmp_path / "studies.csv").write_text(content)
    return read_studies(tmp_path / "studies.csv", needs)


def test_columns_become_a_study(tmp_path):
    content = "id,split,images,true_labels\n007,Validate,a\\front.png | side.jpg,Edema|Fracture\n"
    (study,) = read(tmp_path, content).studies
    assert (study.id, study.split, study.true_labels) == ("007", "val", ("Edema", "Fracture"))
    assert study.images == [tmp_path / "a" / "front.png", tmp_path / "side.jpg"]


def test_the_row_number_stands_in_for_an_id(tmp_path):
    assert [study.id for study in read(tmp_path, "findings\nA.\n\nB.\n").studies] == ["1", "2"]


def test_the_seeded_split_keeps_patients_whole_and_survives_new_rows(tmp_path):
    rows = [f"{n},{n // 2}\n" for n in range(4000)]
    studies = read(tmp_path, "id,patient_id\n" + "".join(rows)).studies
    splits = [study.split for study in studies]
    assert splits[::2] == splits[1::2]
    shares = {split: count / 4000 for split, count in Counter(splits).items()}
    assert shares == pytest.approx({"train": 0.8, "val": 0.1, "test": 0.1}, abs=0.02)
    fewer = read(tmp_path, "id,patient_id\n" + "".join(rows[1000:])).studies
    assert [study.split for study in fewer] == splits[1000:]


def test_a_study_id_links_rows_as_a_patient_id_does():
    names = link_patients("abcde", ["1", "", "2", "1", ""], ["x", "x", "y", "", ""])
    assert names == ["patient 1", "patient 1", "patient 2", "patient 1", "id e"]


def test_an_absent_split_lists_those_present(tmp_path):
    with pytest.raises(UserError, match="It has: train"):
        read(tmp_path, "id,split\n1,train\n").in_split("test")


def test_a_whole_report_fills_only_the_absent_sections(tmp_path):
    content = "text,impression\nFINDINGS: Clear. IMPRESSION: Normal.,Given.\n"
    (study,) = read(tmp_path, content, needs=["findings"]).studies
    assert study.text("both") == "Clear. Given."


@pytest.mark.parametrize(
    ("content", "known"),
    [
        ("id,findings\n1,A.\n", False),
        ("id,patient_id,study_id\n1,NA,\n", False),
        ("id,patient_id\n1,\n2,p\n", True),
        ("id,study_id\n1,s\n", True),
    ],
)
def test_patients_are_known_from_any_filled_cell(tmp_path, content, known):
    assert read(tmp_path, content).knows_patients is known


def test_rows_without_ids_keep_their_split_when_the_table_is_reordered(tmp_path):
    rows = [f"{n}.png\n" for n in range(200)]
    forward, backward = (
        read(tmp_path, "images\n" + "".join(r)).studies for r in (rows, rows[::-1])
    )
    assert [study.split for study in forward] == [study.split for study in backward[::-1]]
    assert len({study.split for study in forward}) == 3


def test_placeholders_are_gaps_except_in_an_id(tmp_path):
    (study,) = read(tmp_path, "id,patient_id,findings,true_labels\nNA,NA,nan,NULL\n").studies
    assert (study.id, study.patient, study.findings, study.true_labels) == ("NA", "id NA", "", ())


def test_reports_in_the_wrong_place_stay_out_of_messages(tmp_path):
    with pytest.raises(UserError, match=r"(?s)Missing column.*Duplicate id") as refusal:
        read(
            tmp_path, "id,A secret large effusion\nA secret mass.,1\nA secret mass.,2\n", ["images"]
        )
    assert "secret" not in str(refusal.value)


@pytest.mark.skipif(os.name == "nt", reason="Windows resolves such paths itself")
@pytest.mark.parametrize(
    ("path", "drive"), [(r"Q:\scans\1.png", "Q:"), (r"\\no-pacs\x rays\1.png", "no-pacs.x rays")]
)
def test_a_drive_that_is_not_here_is_named_where_images_are_needed(tmp_path, path, drive):
    content = f"id,images,findings\n6,a/1.png,A.\n7,{path},A.\n"
    assert len(read(tmp_path, content, ["findings"]).studies) == 2
    with pytest.raises(UserError, match=rf"(?s)Windows drive.*\(1\).*row 3, id 7: .*{drive}"):
        read(tmp_path, content, ["images"])


def test_a_report_that_a_spreadsheet_ran_as_a_formula_is_a_gap(tmp_path):
    assert read(tmp_path, "id,findings\n1,#NAME?\n").studies[0].findings == ""


def test_a_doubled_first_slash_that_leads_somewhere_is_no_network_share(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "t.csv").write_text(f"id,images\n1,/{tmp_path}/a.png\n")
    assert read_studies(tmp_path / "t.csv", ["images"]).studies[0].images[0].exists()
