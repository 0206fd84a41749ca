import subprocess
import sys

import pytest

from radwright.core.errors import UserError
from radwright.scorecard import FORMATS, print_scorecard
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.evaluate import evaluate, score_systems

STUDIES = """\
id,split,findings,impression
1,train,No effusion.,Normal.
2,train,No effusion.,Normal.
3,train,The heart is enlarged.,Cardiomegaly.
4,val,Small right pneumothorax.,Pneumothorax.
007,test,The heart is enlarged.,Cardiomegaly.
8,test,Small left pleural effusion.,Effusion.
9,test,,Normal.
"""
PERFECT = "id,text\n8,small left pleural effusion .\n007,the heart is enlarged .\n"


@pytest.fixture
def files(tmp_path):
    def write(predictions, studies=STUDIES):
        (tmp_path / "predictions.csv").write_text(predictions)
        (tmp_path / "studies.csv").write_text(studies)
        return tmp_path / "predictions.csv", tmp_path / "studies.csv"

    return write


@pytest.fixture
def many(tmp_path):
    reports = ["Cardiomegaly.", "Pleural effusion.", "Pneumothorax.", "Normal."]
    rows = [{"split": "train" if n < 8 else "test", "findings": reports[n % 4]} for n in range(108)]
    write_table(tmp_path / "many.csv", rows)
    return read_studies(tmp_path / "many.csv")


def message_of(*paths, **options):
    with pytest.raises(UserError) as error:
        evaluate(*paths, **options)
    return str(error.value)


def test_predictions_are_joined_by_id_over_the_splits_that_they_touch(files):
    card = evaluate(*files(PERFECT))
    assert (card.n, card.skipped) == (2, 1)
    for name in ("abnormal_f1", "ce_f1", "bleu4", "rouge_l"):
        assert card.scores[name].value == pytest.approx(1)
    assert card.signature.startswith("split:test|section:findings|truth:reference|labeler:builtin")
    assert evaluate(*files(PERFECT + "4,Normal.\n")).n == 3


def test_controls_come_from_the_training_reports(files):
    card = evaluate(*files(PERFECT))
    assert card.constant_findings == {"commonest_report": [], "best_constant": ["Cardiomegaly"]}
    assert card.controls["commonest_report"].scores["mean_length"].value == 2
    assert card.controls["best_constant"].scores["abnormal_f1"].value == 0.5
    assert card.controls["best_constant"].distinct_share == 0.5
    assert (card.references.mean_length, card.references.distinct_share) == (4, 1)


def test_a_split_sets_other_predictions_aside(files):
    assert evaluate(*files(PERFECT + "1,Normal.\n1,Twice.\n"), split="testing").n == 2


def test_the_section_decides_the_references(files):
    card = evaluate(*files(PERFECT + "9,Normal.\n"), section="impression")
    assert (card.n, card.skipped, card.references.mean_length) == (3, 0, 1)
    assert "section:impression" in card.signature


def test_an_empty_prediction_scores_as_empty(files):
    card = evaluate(*files("id,text\n007,\n8,Small left pleural effusion.\n"))
    assert (card.scores["rouge_l"].value, card.scores["abnormal_recall"].value) == (0.5, 0.5)


def test_missing_extra_and_duplicate_ids_are_listed_at_once(files):
    message = message_of(*files("id,text\n8,Secret.\n8,Secret.\n7,Secret.\n,Secret.\n"))
    places = {line.strip() for line in message.splitlines() if line.startswith(" ")}
    assert places == {"id 8: rows 2, 3", "row 4, id 7", "row 5", "id 007 (test)"}
    assert "Secret" not in message


@pytest.mark.parametrize(
    ("predictions", "studies", "options", "cause"),
    [
        ("id,report\n8,Secret.\n", STUDIES, {}, "Missing column"),
        ("text,id\n8,Secret.\n", STUDIES, {}, "Swap the two headers"),
        ("id,text\nx,Secret.\n", STUDIES, {}, "row 2, id x"),
        (PERFECT, STUDIES, {"split": "holdout"}, "no rows in split"),
        (PERFECT, STUDIES, {"split": "val"}, "Missing prediction"),
        (PERFECT, STUDIES, {"section": "history"}, "Unknown section"),
        (PERFECT, "id,impression\n8,Secret.\n", {}, "Missing column"),
        (PERFECT, "id,findings\n8,\n007,\n", {}, "no findings and no true_labels"),
        (PERFECT, "id,true_labels\n8,Edema\n007,Hernia\n", {}, "row 3, id 007: Hernia"),
    ],
)
def test_refusals(files, predictions, studies, options, cause):
    message = message_of(*files(predictions, studies), **options)
    assert cause in message
    assert "Secret" not in message


def test_true_labels_alone_give_clinical_scores(files, capsys):
    card = evaluate(*files(PERFECT, "id,split,true_labels\n007,test,cardiomegaly\n8,test,Edema\n"))
    assert card.scores["abnormal_f1"].value == pytest.approx(2 / 3)
    assert "bleu4" not in card.scores
    assert (card.controls, card.references) == ({}, None)
    print_scorecard(card)
    for output in (capsys.readouterr().out, FORMATS["html"](card)):
        assert "no training reports" in output
        assert "no text scores" in output


def test_one_normal_study_is_scored_with_its_caveats(files):
    _, path = files("", "id,split,findings\n1,train,Normal.\n2,test,Normal.\n")
    systems = {"model": {"2": "Normal."}}
    card = score_systems(
        systems, read_studies(path), split="test", section="findings", shuffled=True
    )
    assert list(card.controls) == ["commonest_report"]
    for caveat in ("abnormal_f1 is 0", "unreliable", "no best_constant", "no shuffled_images"):
        assert caveat in " ".join(card.notes)


def test_a_system_that_sees_beats_every_control(many):
    systems = {
        "base": {study.id: "Normal." for study in many.studies},
        "aligned": {study.id: study.findings for study in many.studies},
    }
    card = score_systems(systems, many, split="test", section="findings", shuffled=True)
    beaten = [name for name, gaps in card.differences.items() if gaps["abnormal_f1"].beats]
    assert beaten == ["base", "commonest_report", "best_constant", "shuffled_images"]
    by_chance = card.controls["shuffled_images"].scores["abnormal_f1"].value
    assert by_chance == pytest.approx(24 / 99, abs=0.03)
    assert [note.split(".")[0] for note in card.notes] == [
        "Warning: base wrote the same report for 100 of 100 studies"
    ]


def test_a_constant_system_ties_with_its_own_shuffles(many):
    systems = {"model": {study.id: "Cardiomegaly." for study in many.studies}}
    card = score_systems(systems, many, split="test", section="findings", shuffled=True)
    gaps = card.differences["shuffled_images"].values()
    assert {(gap.value, gap.beats, gap.loses) for gap in gaps} == {(0, False, False)}


def test_a_system_must_cover_the_split(many):
    with pytest.raises(UserError, match=r"Missing prediction \(100\)"):
        score_systems({"model": {}}, many, split="test", section="findings")


def test_scoring_imports_no_heavy_library(files):
    script = (
        "import sys, radwright; radwright.evaluate(*sys.argv[1:]);"
        "print({'torch', 'scipy', 'polars', 'jinja2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, *files(PERFECT)]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_the_best_constant_on_real_labels_names_the_four_commonest_findings(shared_data):
    table = read_studies(shared_data / "cxr" / "studies.csv")
    systems = {"normal": {study.id: "Normal." for study in table.studies}}
    card = score_systems(systems, table, split="test", section="findings")
    assert len(card.constant_findings["best_constant"]) == 4
    best = card.controls["best_constant"].scores["abnormal_f1"]
    assert (best.value, card.scores["ce_f1"].value) == pytest.approx((0.226, 0.484), abs=5e-4)
