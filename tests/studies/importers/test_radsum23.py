import pytest

from radwright import UserError
from radwright.studies.submissions import read_radsum23, write_radsum23


def test_blank_lines_keep_their_place(put, imported):
    put("validate.findings.tok", "a\u2028b\n\n\nd\n")
    put("validate.impression.tok", "A\r\nB\r\n\r\nD")
    rows, summary = imported("radsum23")
    assert {name: (row["findings"], row["impression"]) for name, row in rows.items()} == {
        "validate-1": ("a b", "A"),
        "validate-2": ("", "B"),
        "validate-4": ("d", "D"),
    }
    assert (summary.rows["val"], summary.dropped) == (3, {"neither findings nor impression": 1})


def test_files_of_unequal_length_are_refused(put, imported):
    put("train.findings.tok", "a\nb\n")
    put("train.impression.tok", "A\n")
    with pytest.raises(UserError, match="1 lines and its findings have 2"):
        imported("radsum23")


def test_all_does_not_repeat_the_groups(put, imported, source):
    for part, lines in [("all/train", "aab"), ("CT_head/train", "aa"), ("MR_neck/test", "c")]:
        for section in ("findings", "impression"):
            put(f"rrs-mimiciii/{part}.{section}.tok", "\n".join(lines))
    rows, summary = imported("radsum23", source / "rrs-mimiciii")
    assert [(row["group"], row["split"], row["findings"]) for row in rows.values()] == [
        ("CT_head", "train", "a"),
        ("CT_head", "train", "a"),
        ("MR_neck", "test", "c"),
        ("all", "train", "b"),
    ]
    assert sum(summary.dropped.values()) == 2
    assert len(imported("radsum23", source / "rrs-mimiciii" / "all")[0]) == 3


def test_image_lists_give_patients_and_views(put, imported):
    path = put("hidden.findings.tok", "clear lungs .\n")
    put("hidden.image.tok", "/their/files/p10/p1001/s51/a.jpg,/their/files/p10/p1001/s51/b.jpg\n")
    for name in "ab":
        put(f"files/p10/p1001/s51/{name}.jpg")
    row = imported("radsum23", path)[0]["hidden-1"]
    assert (row["patient_id"], row["split"], row["images"].count(".jpg")) == ("1001", "test", 2)


def test_a_submission_has_a_line_for_each_line(put, tmp_path):
    studies = read_radsum23(put("test.findings.tok", "a\x0cb\n\nc\n"))
    assert [(s.id, s.findings) for s in studies] == [("1", "a\x0cb"), ("2", ""), ("3", "c")]
    write_radsum23(tmp_path / "out.tok", ["1. Edema.\n2. Mass.", "", "- No effusion"])
    assert (tmp_path / "out.tok").read_bytes() == b"1. Edema. 2. Mass.\n\n- No effusion\n"
    with pytest.raises(UserError, match="is empty"):
        read_radsum23(put("empty.findings.tok"))
