import csv
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from radwright import UserError
from radwright.studies.limits import MOST_CHARACTERS
from radwright.studies.table_files import SUFFIXES, read_table, write_table

EXPECTED = ("id", "patient_id", "findings")
CLEAN = {"id": ["007", "8"], "patient_id": ["1", ""], "findings": ["Clear, both sides.", "NA"]}


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, EXPECTED)


@pytest.mark.parametrize(
    "content",
    [
        'id,patient_id,findings\n007,1,"Clear, both sides."\n8,,NA\n',
        '\ufeffid,patient_id,findings\r\n007,1,"Clear, both sides."\r\n8,,NA',
        "ID;Patient ID;Findings \n007;1;Clear, both sides.\n8;;NA\n",
        "id\tpatient_id\tfindings\n007\t1\tClear, both sides.\n8\t\tNA\n",
        'id, patient_id, findings\n007, 1, "Clear, both sides."\n8, , NA\n',
        'Export\n\nid,patient_id,findings,\n,,,\n007,1,"Clear, both sides.",\n\n8,,NA,\n',
        "sep=;\nOur, id;;\n;;\n Id ;PATIENT-ID;findings\n007;1;Clear, both sides.\n8;;NA\n;;",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, content):
    columns = read(tmp_path, content).columns
    assert {name: columns[name] for name in EXPECTED} == CLEAN


def test_json_numbers_gaps_and_lists_become_text(tmp_path):
    lines = '{"id": 7, "patient_id": 12.0, "images": ["a", "b"]}\n\n{"id": "x", "patient_id": NaN}'
    table = read(tmp_path, lines, "table.jsonl")
    assert table.columns == {"id": ["7", "x"], "patient_id": ["12", ""], "images": ["a|b", ""]}
    assert table.row_numbers == [1, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no header row"),
        ("t.csv", "id,findings\n", "no rows"),
        ("t.csv", "id,findings\n1,ok\n2,Secret, unquoted\n", "more cells than headers in row 3"),
        ("t.csv", 'id,findings\n1,"Secret\n2,ok\n', "row 2.*unclosed quote"),
        ("t.csv", "id,findings,Findings\n1,Secret,b\n", "two columns named findings"),
        ("t.csv", "id,findings\n1,Secret é\n".encode("cp1252"), "not UTF-8"),
        ("t.jsonl", '{"id": 1}\n["Secret"]\n', "line 2 is not a JSON object"),
        ("t.parquet", "Secret", "not a whole Parquet"),
        ("t.xlsx", "Secret", "not a whole xlsx"),
        ("t.txt", "Secret", "not a table"),
    ],
)
def test_a_bad_file_gets_its_cause_and_none_of_its_text(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message) as refusal:
        read(tmp_path, content, name)
    assert "Secret" not in str(refusal.value)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(text=st.text("=+-@'\",;\t\n\r é0a", min_size=1).map(str.strip))
def test_text_reads_back_unchanged(tmp_path_factory, suffix, text):
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    write_table(path, [{"id": "007", "findings": text, "state": -1, "views": ["a", "b"]}])
    assert read_table(path, EXPECTED).columns == {
        "id": ["007"],
        "findings": [text],
        "state": ["-1"],
        "views": ["a|b"],
    }


def test_a_spreadsheet_gets_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(tmp_path / "t.csv", [{"a": "- No effusion", "b": "=1+1", "c": -1}])
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1] == ["'- No effusion", "'=1+1", "-1"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_formula_like_text_reads_back_unchanged(tmp_path, suffix):
    texts = ["- No effusion", "=1+1", "+/- edema", "@T4", "'=1", "{=A1}", "a\r=1", "_x0041_", "1e3"]
    write_table(tmp_path / f"t{suffix}", [{"findings": text} for text in texts])
    assert read_table(tmp_path / f"t{suffix}", EXPECTED).columns["findings"] == texts


def test_a_workbook_holds_no_formula_or_link(tmp_path):
    write_table(tmp_path / "t.xlsx", [{"a": "=1+1", "b": "{=A1}", "c": "https://example.org"}])
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert sheet.count('t="s"') == 6
    assert "<f" not in sheet
    assert "<hyperlink" not in sheet


def test_a_workbook_as_people_save_it_gives_the_clean_result(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:D2", "Export")
        sheet.write_row("B4", ["ID", "Patient ID", " FINDINGS"])
        sheet.write_row("B5", ["007", 1, "Clear, both sides."])
        sheet.write_row("B7", [8, None, "NA"])
    table = read_table(tmp_path / "t.xlsx", EXPECTED)
    assert {name: table.columns[name] for name in EXPECTED} == CLEAN
    assert table.row_numbers == [5, 7]


@pytest.mark.parametrize(
    ("suffix", "row"), [(".csv", 3), (".tsv", 3), (".jsonl", 2), (".parquet", 2)]
)
@pytest.mark.parametrize("length", [MOST_CHARACTERS + 1, 2 * MOST_CHARACTERS])
def test_an_overlong_report_is_refused_by_its_row(tmp_path, suffix, row, length):
    path = tmp_path / f"t{suffix}"
    write_table(path, [{"findings": "a" * MOST_CHARACTERS}, {"findings": "S" * length}])
    with pytest.raises(UserError, match=rf"row {row}\b.* 100,000 characters") as refusal:
        read_table(path, EXPECTED)
    assert "SS" not in str(refusal.value)


def test_an_overlong_report_in_a_workbook_is_refused(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.xls_strmax = 2 * MOST_CHARACTERS  # other programs do not keep to Excel's limit
        sheet.write_column("A1", ["findings", "a" * (MOST_CHARACTERS + 1)])
    with pytest.raises(UserError, match="row 2, column findings"):
        read_table(tmp_path / "t.xlsx", EXPECTED)


def test_the_limit_spares_columns_that_are_not_read(tmp_path):
    line = json.dumps({"id": "1", "pixels": "a" * 2 * MOST_CHARACTERS})
    assert read(tmp_path, line, "t.jsonl").columns["id"] == ["1"]
