"""Impressions scored with their findings: faults, the nearest report, subsets and skipped rows."""

import json

import pytest

import radwright
from radwright import UserError
from radwright.core.errors import Unavailable
from radwright.metrics import panel
from radwright.scorecard import FORMATS, print_scorecard
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.evaluate import score_systems
from radwright.workflows.scoring import build, summaries
from radwright.workflows.scoring.summaries import Precedents

STUDIES = """\
id,split,findings,impression
t1,train,The lungs are clear. No effusion.,No acute disease.
t2,train,Lungs are clear bilaterally.,No acute disease.
t3,train,There is a large left pleural effusion.,Left pleural effusion.
t4,train,The quokka heart is enlarged.,Quokka cardiomegaly.
t5,train,There is a small left pleural effusion.,
a,test,"the lungs are  clear, no effusion",No acute disease.
b,test,There is a small left pleural effusion.,Left pleural effusion.
c,test,The heart is enlarged. Right pneumothorax.,Cardiomegaly. Right pneumothorax.
d,test,The lungs are clear.,Cardiomegaly.
e,test,,No acute disease.
f,test,The lungs are clear.,
"""
WRITTEN = {
    "a": "Pulmonary edema.",
    "b": "Right pleural effusion.",
    "c": "Cardiomegaly.",
    "d": "No acute disease.",
}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "studies.csv").write_text(STUDIES)
    return tmp_path / "studies.csv"


@pytest.fixture
def write(tmp_path):
    def write(texts, name="model.csv"):
        write_table(tmp_path / name, [{"id": key, "text": text} for key, text in texts.items()])
        return tmp_path / name

    return write


@pytest.fixture
def card(table, write):
    return radwright.evaluate(write(WRITTEN), table, section="impression")


def run_card(table, **options):
    systems = {"base": dict.fromkeys(WRITTEN, "Normal."), "aligned": WRITTEN}
    studies = read_studies(table)
    return score_systems(
        systems, studies, split="test", section="impression", shuffled=True, **options
    )


def nearest(training, scored):
    def studies(rows):
        return [Study("", patient, findings=text, impression=said) for patient, text, said in rows]

    return Precedents(studies(training), studies(scored)).nearest_impressions()


def test_flags_are_rated_in_all_by_kind_and_for_the_references(card):
    assert {name: e.value for name, e in card.scores.items() if "unfaithful" in name} == {
        "unfaithful_rate": 2 / 4,
        "unfaithful_finding_rate": 1 / 4,
        "unfaithful_side_rate": 1 / 4,
        "unfaithful_measurement_rate": 0,
        "unfaithful_normal_rate": 0,
    }
    assert card.to_dict()["references"]["scores"]["unfaithful_rate"]["value"] == 1 / 4
    assert card.scales["unfaithful_rate"].better == "lower"
    assert "prior_rate" not in card.scores


def test_clinical_errors_are_missed_plus_invented_findings(card, table, write):
    assert [row["clinical_errors"] for row in card.per_report()] == [1, 0, 1, 1]
    true = {study.id: study.impression for study in read_studies(table).studies[5:9]}
    files = [write(WRITTEN), write(true, "true.csv")]
    gap = radwright.compare(files, table, section="impression").differences["model"]
    assert (gap["clinical_errors"].value, gap["clinical_errors"].beats) == (-3 / 4, True)


def test_a_study_without_findings_is_scored_only_if_predicted_and_never_flagged(card, table, write):
    assert (card.n, card.skipped) == (4, 2)
    more = radwright.evaluate(write(WRITTEN | {"e": "Pneumonia."}), table, section="impression")
    assert (more.n, more.skipped) == (5, 1)
    assert more.scores["unfaithful_rate"].value == 2 / 4
    assert more.scores["clinical_errors"].value == 4 / 5
    assert [group.n for group in more.groups["findings"].values()] == [3, 1]


def test_other_predictions_are_still_missed(table, write, tmp_path):
    with pytest.raises(UserError, match=r"Missing prediction \(3\)"):
        radwright.evaluate(write({"a": "Normal."}), table, section="impression")
    (tmp_path / "bare.csv").write_text("id,split,impression\na,test,Normal.\nb,test,Normal.\n")
    with pytest.raises(UserError, match="Missing prediction"):
        radwright.evaluate(write({"a": "Normal."}), tmp_path / "bare.csv", section="impression")


def test_compare_refuses_a_study_without_findings_that_only_one_file_has(table, write):
    files = [write(WRITTEN), write(WRITTEN | {"e": "Normal."}, "more.csv")]
    with pytest.raises(UserError, match=r"(?s)model.csv.*different studies.*id e"):
        radwright.compare(files, table, section="impression")


def test_subsets_have_controls_and_differences(card):
    groups = card.to_dict()["groups"]
    assert {by: {name: g["n"] for name, g in theirs.items()} for by, theirs in groups.items()} == {
        "impression": {"abnormal": 3, "normal": 1},
        "findings": {"unseen": 3, "seen": 1},
    }
    seen = groups["findings"]["seen"]
    assert seen["controls"]["nearest_report"]["rouge_l_stemmed"]["value"] == 1
    assert seen["differences"]["nearest_report"]["rouge_l_stemmed"]["value"] == -1


def test_the_nearest_report_is_another_patients():
    training = [("1", "Left effusion.", "own"), ("2", "Small left effusion.", "near")]
    training += [("3", "Clear lungs.", "far")]
    scored = [("1", "Left effusion.", ""), ("4", "Left effusion.", ""), ("5", "", "")]
    assert nearest(training, scored) == ["near", "own", ""]
    assert nearest(training[:1], scored[:1]) == [""]


def test_a_capped_search_keeps_exact_matches_and_is_noted(monkeypatch, table):
    for module in (build, summaries):
        monkeypatch.setattr(module, "MOST_SEARCHED", 2)
    monkeypatch.setattr(summaries, "_SIMILARITIES_AT_ONCE", 100)
    training = [(f"t{n}", f"Opacity {n}.", str(n)) for n in range(30)]
    scored = [(f"s{n}", f"OPACITY  {n}", "") for n in range(30)]
    assert nearest(training, scored) == [str(n) for n in range(30)]
    assert "searched 2 of 4 training studies" in " ".join(run_card(table).notes)


def test_without_training_pairs_there_is_no_nearest_report(table, write):
    table.write_text("\n".join(row for row in STUDIES.split("\n") if ",train," not in row))
    card = radwright.evaluate(write(WRITTEN), table, section="impression")
    assert (card.controls, list(card.groups)) == ({}, ["impression"])
    assert "no nearest_report control" in " ".join(card.notes)


def test_faithfulness_is_unavailable_for_other_sections(table, write):
    card = radwright.evaluate(write(WRITTEN | {"f": ""}), table, metrics=["unfaithful_rate"])
    assert "--section impression" in card.unavailable["unfaithful_rate"]
    assert (card.groups, "nearest_report" in card.controls) == ({}, False)


def test_the_signature_tells_findings_apart(card, table, write):
    table.write_text(STUDIES.replace("d,test,The lungs are clear.", "d,test,Cardiomegaly."))
    other = radwright.evaluate(write(WRITTEN), table, section="impression")
    assert other.signature != card.signature


@pytest.mark.parametrize(
    ("protocol", "rouge_l"),
    [("default", "rouge_l_stemmed"), ("radsum23", "rouge_l"), ("r2gen-iu", "rouge_l_stemmed")],
)
def test_the_brief_table_fits_80_columns(table, capsys, monkeypatch, protocol, rouge_l):
    build = panel.build_metric

    def build_offline(name, *arguments):
        if name in ("bertscore", "chexbert", "radgraph", "meteor"):
            raise Unavailable("Fetch it.")
        return build(name, *arguments)

    monkeypatch.setattr(panel, "build_metric", build_offline)
    monkeypatch.setenv("COLUMNS", "80")
    print_scorecard(run_card(table, protocol=protocol), brief=True)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    start = rows.index(["all", "studies", "(4)"]) + 1
    main = rows[start : start + 4]
    assert [row[0] for row in main] == [
        rouge_l,
        "abnormal_f1",
        "clinical_errors*",
        "unfaithful_rate*",
    ]
    assert {len(row) for row in main} == {1 + 2 + 4}
    assert ["unseen", "findings", "(3)"] in rows
    assert ["*", "Lower", "is", "better."] in rows


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_people_read_what_was_shuffled(table, form):
    card = run_card(table)
    text = FORMATS[form](card)
    assert ("shuffled_findings" in text, "shuffled_images" in text) == (True, False)
    assert "abnormal studies (3)" in text
    assert "unfaithful_rate is 0.250" in text
    assert "shuffled_images" in card.to_dict()["controls"]
    assert "quokka" not in (text + json.dumps(card.to_dict())).lower()
    assert "shuffled_findings" not in FORMATS[form](run_card(table, from_images=True))


def test_faithfulness_is_a_reward_against_the_findings():
    reward = radwright.reward("unfaithful_rate", column="findings")
    findings = ["The heart is enlarged."] * 2
    assert reward(completions=["Cardiomegaly.", "Pneumothorax."], findings=findings) == [0, -1]


def test_the_baselines_on_real_reports(shared_data):
    table = read_studies(shared_data / "openi" / "studies.csv")
    both = [study for study in table.studies if study.findings and study.impression]
    systems = {"true": {study.id: study.impression for study in both}}
    card = score_systems(systems, table, split="test", section="impression")
    rouge_l = {name: c.scores["rouge_l_stemmed"].value for name, c in card.controls.items()}
    assert card.n == 397
    assert rouge_l["commonest_report"] == pytest.approx(0.458, abs=5e-4)
    assert rouge_l["nearest_report"] == pytest.approx(0.616, abs=5e-3)
