import json

import pytest

from radwright.scorecard import FORMATS, print_scorecard
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.evaluate import score_systems

REPORTS = ["Quokka sign of cardiomegaly.", "Quokka type pleural effusion.", "Quokka normal."]
NOTE = "These data are <b>[synthetic]</b>."


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "studies.csv"
    rows = [{"split": "test" if n % 2 else "train", "findings": REPORTS[n % 3]} for n in range(60)]
    write_table(path, rows)
    table = read_studies(path)
    systems = {
        "base": {study.id: REPORTS[2] for study in table.studies},
        "aligned": {study.id: study.findings for study in table.studies},
    }
    return score_systems(
        systems, table, split="test", section="findings", shuffled=True, notes=[NOTE]
    )


@pytest.fixture
def terminal(card, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_scorecard(card)
    return capsys.readouterr().out


@pytest.fixture
def page(card):
    return FORMATS["html"](card)


def test_json_has_the_headline_system_at_the_top(card):
    data = json.loads(json.dumps(card.to_dict(), allow_nan=False))
    assert (data["n"], data["headline"], data["notes"][0]) == (30, "aligned", NOTE)
    assert data["scores"] == data["systems"]["aligned"]["scores"]
    assert data["scores"]["abnormal_f1"] == {"value": 1, "low": 1, "high": 1}
    assert data["differences"]["base"]["abnormal_f1"]["beats"] is True
    assert data["findings"]["base"]["Cardiomegaly"] == {"found": 0, "missed": 10, "invented": 0}


def test_terminal_keeps_each_score_on_one_line_of_80_columns(card, terminal):
    lines = terminal.splitlines()
    assert (lines[0], lines[-1]) == (NOTE, card.signature)
    assert max(map(len, lines[:-1])) <= 80
    rows = [" ".join(line.split()) for line in lines]
    assert "abnormal_precision 0.000 1.000 1.000 to 1.000 0.333 0.333" in "\n".join(rows)


def test_verdicts_are_plain_sentences(terminal, page):
    verdict = "aligned beats base in abnormal_f1: +1.000 (1.000 to 1.000)"
    assert verdict in terminal.splitlines()
    assert verdict in page


def test_printed_page_is_offline_and_opens_with_its_escaped_notes(page):
    assert page.index("&lt;b&gt;[synthetic]") < page.index("<table")
    assert not any(outside in page for outside in ("://", "<script", "<link", "src="))


def test_no_output_holds_report_text(card, terminal, page):
    assert "quokka" not in (json.dumps(card.to_dict()) + terminal + page).lower()
