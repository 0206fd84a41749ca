import csv
import json
import subprocess
import sys

import pytest
from tiny import QUICK

from radwright.cli import main

TINY = [f"--set={name}={value}" for name, value in QUICK.items()]


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["radwright", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def rows(output):
    return list(csv.DictReader(output.splitlines()))


def test_run_prints_only_its_result_on_stdout(cli, phantom_table, tmp_path):
    status, out, err = cli("run", phantom_table, "-o", tmp_path, "--json", "--method=dpop", *TINY)
    assert status == 0
    assert set(json.loads(out)["scores"]["abnormal_f1"]) == {"value", "low", "high"}
    assert "Training (dpop)" in err
    assert "pneumothorax" not in err


def test_train_align_generate_and_evaluate(cli, phantom_table, tmp_path):
    base, aligned, reports = tmp_path / "base", tmp_path / "aligned", tmp_path / "reports.xlsx"
    assert cli("train", phantom_table, "-o", base, "--epochs=1", *TINY)[:2] == (0, f"{base}\n")
    assert (
        cli("align", base, phantom_table, "-o", aligned, "--epochs=1", "--selection=random")[0] == 0
    )
    stages = json.loads((aligned / "radwright.json").read_text())["stages"]
    assert [stage["settings"]["epochs"] for stage in stages] == [1, 1]
    assert stages[1]["pairs"]["selection"] == "random"
    assert cli("generate", aligned, phantom_table, "--split=val", "-o", reports)[:2] == (0, "")
    assert json.loads(cli("evaluate", reports, phantom_table, "--json")[1])["n"] == 6


def test_generate_prints_the_report_of_one_image(cli, base_checkpoint, phantoms):
    (row,) = rows(cli("generate", base_checkpoint, phantoms[0].images[0], "--beams=1")[1])
    assert row["id"] == str(phantoms[0].images[0])
    assert row["text"]


def test_label_writes_chexperts_values(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,findings\n007,Edema. No effusion. Possible pneumonia.\n8,\n"
    )
    first, empty = rows(cli("label", tmp_path / "t.csv")[1])
    filled = {name: cell for name, cell in first.items() if cell}
    assert filled == {"id": "007", "Edema": "1", "Pleural Effusion": "0", "Pneumonia": "-1"}
    assert set(empty.values()) == {"8", ""}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["label", "absent.csv"], "absent.csv cannot be read"),
        (["pairs", "absent.csv", "-o", "pairs.docx"], "not a table"),
        (["pairs", "absent.csv", "--set", "beta"], "NAME=VALUE"),
        (["generate", "absent", "absent.png"], "not a checkpoint"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert "Traceback" not in err


def test_text_commands_never_import_torch(phantom_table):
    script = (
        "import sys, radwright, radwright.cli; radwright.evaluate;"
        f"radwright.label({str(phantom_table)!r}); radwright.pairs({str(phantom_table)!r});"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.fixture
def comparison(tmp_path):
    site = "<b>[red]a|b & 5%_\\x\x1b[2J"
    (tmp_path / "studies.csv").write_text(f"id,split,findings,site\n1,test,Cardiomegaly.,{site}\n")
    files = [tmp_path / "old#1.csv", tmp_path / "*new*.csv"]
    for file in files:
        file.write_text("id,text\n1,Cardiomegaly.\n")
    return ["compare", *files, "--against", tmp_path / "studies.csv", "--by", "site"]


@pytest.mark.parametrize(
    ("form", "suffix", "title", "site"),
    [
        ("markdown", "md", r"\*new\* minus old\#1", r"\<b\>\[red\]a\|b \& 5%\_\\x \[2J"),
        ("latex", "tex", r"{*}new{*} minus old\#1", r"b \& 5\%\_\textbackslash{}x {[}2J"),
        ("html", "html", "*new* minus old#1", "&lt;b&gt;[red]a|b &amp; 5%"),
        ("json", "json", '"headline": "*new*"', r"5%_\\x\u001b[2J"),
    ],
)
def test_each_format_escapes_users_text(cli, comparison, tmp_path, form, suffix, title, site):
    status, out, _ = cli(*comparison, "--format", form, "-o", tmp_path / f"card.{suffix}")
    written = (tmp_path / f"card.{suffix}").read_text("utf-8")
    assert (status, out == written) == (0, form != "html")  # only the file gets the cases
    assert all(title in text and site in text for text in (out, written))


def test_the_terminal_shows_users_text_without_obeying_it(cli, comparison):
    _, out, _ = cli(*comparison)
    assert "<b>[red]a|b" in out
    assert "\x1b" not in out


def test_label_takes_a_label_set_and_gives_evidence(cli, phantom_table):
    _, labels, _ = cli("label", phantom_table, "--labels", "openi")
    assert len(rows(labels)[0]) == 1 + 10
    _, evidence, _ = cli("label", phantom_table, "--evidence")
    assert len(rows(evidence)) > len(rows(labels))


def test_run_ends_with_one_table_that_holds_every_control(cli, phantom_table, tmp_path):
    out = cli("run", phantom_table, "-o", tmp_path, "--set=align.epochs=1", *TINY)[1]
    (row,) = (line for line in out.splitlines() if line.startswith("abnormal_f1"))
    assert len(row.split()) == 6  # the name, two systems and three controls
    assert "shuffled_images in abnormal_f1" in out
