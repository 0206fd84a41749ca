import shutil

import pytest

from radwright import UserError
from radwright.studies.table import read_studies


def xml(number, findings="Clear lungs.", impression="Normal.", images=()):
    figures = "".join(f'<parentImage id="CXR{number}_{name}"/>' for name in images)
    return (
        f'<eCitation><uId id="CXR{number}"/><Abstract>'
        '<AbstractText Label="COMPARISON">None.</AbstractText><AbstractText Label="INDICATION"/>'
        f'<AbstractText Label="FINDINGS">{findings}</AbstractText>'
        f'<AbstractText Label="IMPRESSION">{impression}</AbstractText>'
        f"</Abstract>{figures}</eCitation>"
    )


@pytest.fixture
def reports(put):
    put("ecgen-radiology/2.xml", xml(2, "Nodule &lt; 5 mm, &amp;gt; 2.", images=["a", "b"]))
    put("ecgen-radiology/10.xml", xml(10, findings="", images=["a"]))
    put("ecgen-radiology/11.xml", xml(11, "", ""))
    put("ecgen-radiology/._2.xml", b"\0\5")
    return put("ecgen-radiology/12.xml", xml(12)).parent


@pytest.mark.parametrize("packing", [None, "gztar", "tar", "zip"])
def test_reports_alone_import_packed_or_not(reports, imported, tmp_path, packing):
    path = reports.parent
    if packing:
        path = shutil.make_archive(tmp_path / "reports", packing, path)
    rows, summary = imported("openi", path)
    assert list(rows) == ["CXR2", "CXR10", "CXR12"]
    assert rows["CXR2"]["findings"] == "Nodule < 5 mm, > 2."
    assert "images" not in rows["CXR2"]
    assert summary.dropped == {"neither findings nor impression": 1}
    assert summary.without == {"findings": 1, "impression": 0}


def test_rows_without_an_image_are_dropped_and_counted(reports, put, imported):
    put("NLMCXR_png/CXR2_b.png")
    rows, summary = imported("openi")
    assert {name: row["images"] for name, row in rows.items()} == {
        "CXR2": "../download/NLMCXR_png/CXR2_b.png"
    }
    assert (summary.dropped["no image on disk"], summary.dropped["no image listed"]) == (1, 1)
    assert len(imported("openi", reports_only=True)[0]) == 3


def test_kaggle_puts_the_frontal_first(put, imported, table):
    header = ["uid", "MeSH", "indication", "comparison", "findings", "impression"]
    put("indiana_reports.csv", [header, [7, "normal", "Cough", "", "- No effusion", "Normal."]])
    views = [[7, "7_a.dcm.png", "Lateral"], [7, "7_b.dcm.png", "Frontal"]]
    projections = put("indiana_projections.csv", [["uid", "filename", "projection"], *views])
    side, front = (put(f"images/images_normalized/{name}") for _, name, _ in views)
    assert imported("openi")[0] == imported("openi", projections)[0]
    (study,) = read_studies(table).studies
    assert (study.id, study.indication, study.findings) == ("CXR7", "Cough", "- No effusion")
    assert [path.resolve() for path in study.images] == [front, side]


@pytest.mark.parametrize("uid", ["7.0", "7E+00", ""])
def test_a_uid_that_a_spreadsheet_changed_is_refused(put, imported, uid):
    path = put("REPORTS.CSV", f"uid;indication;findings;impression\n{uid};;Clear.;")
    with pytest.raises(UserError, match="not a plain number"):
        imported("openi", path)


@pytest.mark.parametrize(
    ("content", "message"), [(xml(3)[:-9], r"3\.xml, line 1"), ("<a/>", "not an Open-i report")]
)
def test_a_broken_report_is_named(reports, put, imported, content, message):
    put("ecgen-radiology/3.xml", content)
    with pytest.raises(UserError, match=message):
        imported("openi")


@pytest.mark.parametrize("packing", ["gztar", "zip"])
@pytest.mark.parametrize("lost", [4, 150])
def test_an_archive_that_is_cut_short_is_refused(reports, put, imported, tmp_path, packing, lost):
    whole = tmp_path / shutil.make_archive(tmp_path / "reports", packing, reports)
    with pytest.raises(UserError, match="download it again"):
        imported("openi", put(whole.name, whole.read_bytes()[:-lost]))


def test_the_real_xml_and_kaggle_files_agree(shared_data, imported):
    native = shared_data / "openi" / "native"
    from_xml, _ = imported("openi", native / "NLMCXR_reports.tgz")
    from_kaggle, _ = imported("openi", native / "indiana_reports.csv")
    assert len(from_kaggle) > 3000
    assert from_kaggle == {name: from_xml[name] for name in from_kaggle}


def test_the_real_images_are_found(shared_data, imported, table):
    imported("openi", shared_data / "openi")
    studies = read_studies(table).studies
    assert {study.id: len(study.images) for study in studies} == {
        "CXR25": 1,
        "CXR54": 2,
        "CXR303": 1,
    }
    assert all(path.is_file() for study in studies for path in study.images)
