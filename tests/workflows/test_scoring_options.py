"""Protocols, label sets, groups, per-report scores and `compare`."""

import json

import pytest

import radwright
from radwright import UserError
from radwright.core.errors import Unavailable
from radwright.metrics import chexbert, panel
from radwright.metrics.rouge import RougeL
from radwright.scorecard import FORMATS, print_scorecard
from radwright.studies.table_files import read_table, write_table

REPORTS = ["Cardiomegaly.", "Small left pleural effusion.", "Right pneumothorax.", "Normal."]


@pytest.fixture
def write(tmp_path):
    def write(name, **columns):
        rows = enumerate(zip(*columns.values(), strict=True))
        records = [{"id": f"{n:03}", **dict(zip(columns, row, strict=True))} for n, row in rows]
        write_table(tmp_path / name, records)
        return tmp_path / name

    return write


@pytest.fixture
def score(write):
    def score(predictions, references, columns=None, **options):
        cells = {"findings": references, "impression": references, **(columns or {})}
        table = write("studies.csv", split=["test"] * len(references), **cells)
        return radwright.evaluate(write("model.csv", text=predictions), table, **options)

    return score


@pytest.fixture
def no_weights(monkeypatch):
    build = panel.build_metric

    def build_offline(name, *arguments):
        if name.startswith(("chexbert", "bertscore", "rad", "ratescore", "meteor")):
            raise Unavailable(f"Fetch {name}.")
        return build(name, *arguments)

    monkeypatch.setattr(panel, "build_metric", build_offline)


@pytest.mark.parametrize(("policy", "f1"), [("positive", 1), ("negative", 0)])
def test_possible_pneumonia_under_each_policy(score, policy, f1):
    card = score(["Possible pneumonia."], ["Pneumonia."], uncertain=policy)
    assert card.scores["abnormal_f1"].value == f1
    assert f"|uncertain:{policy}|0/0:0|" in card.signature


def test_the_default_has_every_average_and_never_says_chexbert(score):
    card = score(REPORTS, REPORTS)
    averages = {f"f1_{how}_{of}" for how in ("micro", "macro", "example") for of in ("5", "all")}
    assert averages <= set(card.scores)
    assert not card.unavailable
    assert "chexbert" not in json.dumps(card.to_dict()).lower()


def test_what_a_protocol_cannot_compute_is_listed_beside_the_rest(score, no_weights):
    card = score(REPORTS, REPORTS, protocol="rrg-dpo")
    assert card.unavailable["ce_f1"] == "Fetch chexbert_ce."
    assert {"abnormal_f1", "bleu4", "rouge_l"} <= set(card.scores)
    assert card.unavailable.keys().isdisjoint(card.scores)
    assert "|labeler:builtin" in card.signature
    assert "|protocol:rrg-dpo|tokens:r2gen-mimic|" in card.signature


def test_the_papers_ce_is_chexberts_with_uncertain_as_negative(score, monkeypatch):
    monkeypatch.setattr(chexbert, "load_labeler", lambda *_, **__: radwright.labels.load_labeler())
    card = score(["Possible pneumonia."], ["Pneumonia."], metrics=["chexbert_ce"])
    assert (card.scores["ce_f1"].value, card.scores["chexbert_ce_f1"].value) == (1, 0)
    assert "|chexbert_ce:" in card.signature


@pytest.mark.parametrize(
    ("protocol", "prediction", "reference", "rouge_l"),
    [
        ("default", "Small effusions", "small effusion", 1 / 2),
        ("radsum23", "Small effusions", "small effusion.", 1),
        ("default", "15 cm", "1.5 cm", 1 / 2),
        ("r2gen-iu", "15 cm .", "1.5 cm", 1),
        ("rrg-dpo", "", "Normal.", 0),
    ],
)
def test_a_protocol_fixes_the_variant(score, no_weights, protocol, prediction, reference, rouge_l):
    card = score([prediction], [reference], protocol=protocol)
    assert card.scores["rouge_l"].value == pytest.approx(rouge_l)


def test_the_section_is_the_protocols_and_a_departure_is_noted(score, no_weights):
    assert "|section:impression|" in score(REPORTS, REPORTS, protocol="radsum23").signature
    card = score(REPORTS, REPORTS, protocol="radsum23", section="both")
    assert "|section:both|" in card.signature
    assert "not its figures" in " ".join(card.notes)


def test_metrics_are_added_by_their_name_or_a_scores(score, no_weights):
    card = score(REPORTS, REPORTS, protocol="radsum23", metrics=["cider", "bleu1", "meteor"])
    assert list(card.scores)[-2:] == ["cider", "bleu1"]
    assert "meteor" in card.unavailable


@pytest.mark.parametrize("labels", ["openi", "ct-rate"])
def test_the_last_finding_counts_in_a_set_without_no_finding(score, labels):
    last = radwright.labels.load_labeler(labels=labels).findings[-1]
    truth = {"true_labels": [last, "No Finding"]}
    card = score(["Normal.", "Normal."], ["Normal.", "Normal."], truth, labels=labels)
    assert card.findings["model"] == {last: {"found": 0, "missed": 1, "invented": 0}}
    assert "true_labels(1 findings," in card.signature


def test_a_side_is_wrong_only_where_both_reports_give_one(score):
    sides = ["Left", "Right", "Bilateral", "Small"]
    card = score([f"{side} pleural effusion." for side in sides], ["Left pleural effusion."] * 4)
    assert card.sides == {"model": {"Pleural Effusion": {"compared": 3, "wrong": 2}}}


def test_other_anatomy_is_reported_as_not_covered(score):
    card = score(REPORTS[:2], ["Simple hepatic cyst.", REPORTS[1]])
    (note,) = (note for note in card.notes if note.startswith("Not covered"))
    assert ": 1 of the references." in note


def test_one_report_for_590_studies_raises_a_warning(score):
    card = score(["The lungs are clear."] * 590, (REPORTS * 148)[:590])
    assert "the same report for 590 of 590" in card.notes[0]


def test_groups_are_scored_apart(score):
    predictions = [*REPORTS[:2], "Normal.", "Normal."]
    card = score(predictions, REPORTS, {"Site Name": ["a", "a", "", "b"]}, by="Site Name")
    assert {
        value: (group.n, group.systems["model"]["abnormal_f1"].value)
        for value, group in card.groups["Site Name"].items()
    } == {"a": (2, 1), "(empty)": (1, 0), "b": (1, 0)}


def test_per_report_scores_reward_a_correct_normal(score, tmp_path):
    card = score(["Normal."] * 4, REPORTS, per_report=tmp_path / "each.csv")
    assert [row["abnormal_f1"] for row in card.per_report()] == [0, 0, 0, 1]
    columns = read_table(tmp_path / "each.csv", ["id"]).columns
    assert columns["id"] == ["000", "001", "002", "003"]
    assert "f1_macro_all" not in columns
    mean = sum(map(float, columns["rouge_l"])) / 4
    assert mean == pytest.approx(card.scores["rouge_l"].value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"protocol": "paper"}, "Choose from: default, rrg-dpo"),
        ({"uncertain": "ignore"}, "Choose from: positive, negative"),
        ({"by": "site"}, "Missing column"),
        ({"by": "findings"}, "report text"),
        ({"output": "scores.csv"}, "not a scorecard"),
        ({"per_report": "scores.txt"}, "not a table"),
        ({"settings": {"train.epochs": 1}}, "no setting train.epochs"),
        ({"settings": {"weights.chexpert": "x"}}, "Unknown setting"),
    ],
)
def test_refusals(score, options, cause):
    with pytest.raises(UserError, match=cause):
        score(REPORTS, REPORTS, **options)


def test_nothing_is_overwritten_unasked(score, tmp_path):
    (path := tmp_path / "card.json").write_text("mine")
    with pytest.raises(UserError, match="exists"):
        score(REPORTS, REPORTS, output=path)
    with pytest.raises(UserError, match="is an input"):
        score(REPORTS, REPORTS, per_report=tmp_path / "model.csv", overwrite=True)
    assert path.read_text() == "mine"
    score(REPORTS, REPORTS, output=path, overwrite=True)
    assert json.loads(path.read_text())["n"] == 4


def test_compare_tests_the_last_file_against_each_other(write):
    table = write("studies.csv", split=["test"] * 40, findings=REPORTS * 10)
    texts = {"blind": ["Normal."] * 40, "twin": REPORTS * 10, "ours": REPORTS * 10}
    card = radwright.compare([write(f"{name}.csv", text=texts[name]) for name in texts], table)
    gain, tie = (card.differences[name]["abnormal_f1"] for name in ("blind", "twin"))
    assert (gain.value, gain.beats, gain.p_bootstrap) == (1, True, 2 / 1001)
    assert gain.p_wilcoxon < 1e-6
    assert (tie.value, tie.beats, tie.p_bootstrap, tie.p_wilcoxon) == (0, False, 1, 1)
    assert card.differences["blind"]["f1_macro_all"].p_wilcoxon is None
    assert [row["system"] for row in card.per_report()[::40]] == list(texts)


def test_the_shuffled_control_deals_the_last_reports_to_other_studies(write, score):
    assert "shuffled_images" not in score(REPORTS, REPORTS).controls
    files = [write("blind.csv", text=["Normal."] * 4), write("right.csv", text=REPORTS)]
    compared = radwright.compare(files, write("all.csv", findings=REPORTS), shuffled=True)
    for card in (score(REPORTS, REPORTS, shuffled=True), compared):
        assert card.shuffled == "images"
        assert card.controls["shuffled_images"].scores["abnormal_f1"].value == 0
        assert card.differences["shuffled_images"]["abnormal_f1"].value == 1


def test_compare_refuses_files_that_cover_different_studies(write):
    table = write("studies.csv", split=["val", "val", "test", "test"], findings=REPORTS)
    files = [write("val.csv", text=REPORTS[:2]), write("all.csv", text=REPORTS)]
    with pytest.raises(UserError, match=r"(?s)val.csv.*different studies.*id 002 \(test\)"):
        radwright.compare(files, table)
    assert radwright.compare(files, table, split="val").n == 2
    for too_few in (files[:1], files[:1] * 2):
        with pytest.raises(UserError, match="two files or more"):
            radwright.compare(too_few, table)


@pytest.mark.parametrize("names", [("a/x.csv", "b/x.csv"), ("best_constant.csv", "x.csv")])
def test_ambiguous_file_names_give_way_to_paths(write, names):
    files = [write(name, text=REPORTS) for name in names]
    card = radwright.compare(files, write("studies.csv", findings=REPORTS))
    assert list(card.systems) == list(map(str, files))


def test_wilcoxon_stands_beside_the_difference_that_it_tests(write, capsys):
    table = write("studies.csv", findings=["Normal."] * 80 + ["Cardiomegaly."] * 20)
    blind = write("blind.csv", text=["Normal."] * 100)
    eager = write("eager.csv", text=["Normal."] * 30 + ["Cardiomegaly."] * 70)
    card = radwright.compare([blind, eager], table)
    gaps = card.to_dict()["differences"]["blind"]
    gap = gaps["abnormal_f1"]
    assert (gap["value"], gap["mean_per_report"]) == pytest.approx((4 / 9, 0.5 - 0.8))
    assert gaps["f1_macro_all"]["mean_per_report"] is None
    print_scorecard(card)
    written = [FORMATS[form](card) for form in ("markdown", "latex", "html")]
    assert all("-0.300 (" in text for text in [capsys.readouterr().out, *written])


def test_a_metric_that_fails_on_one_system_is_unavailable_for_all(write, monkeypatch):
    count = RougeL.count

    def fragile(self, predictions, references):
        if "Edema." in predictions.originals:
            raise Unavailable("It died.")
        return count(self, predictions, references)

    monkeypatch.setattr(RougeL, "count", fragile)
    table = write("studies.csv", findings=REPORTS, site=list("aabb"))
    files = [write("good.csv", text=REPORTS), write("bad.csv", text=["Edema.", *REPORTS[1:]])]
    card = radwright.compare(files, table, by="site")
    assert card.unavailable == {"rouge_l": "It died."}
    good, bad = (result.scores for result in card.systems.values())
    assert list(good) == list(bad) == list(card.scales)
    assert "rouge_l" not in {*good, *card.differences["good"], *card.per_report()[0]}
    assert (good["abnormal_f1"].value, bad["abnormal_f1"].value) == pytest.approx((1, 2 / 3))


def test_the_signature_tells_which_findings_are_judged(score):
    lists = [["Edema", "Fracture"], ["edema", "fracture"], ["Edema", "Pneumonia"]]
    first, same, other = (
        score(REPORTS[:2], REPORTS[:2], {"true_labels": names}).signature for names in lists
    )
    assert first == same != other


@pytest.mark.parametrize(
    ("column", "unit"), [("site", "study"), ("patient_id", "patient"), ("study_id", "patient")]
)
def test_the_signature_tells_what_is_resampled(score, column, unit):
    card = score(REPORTS, REPORTS, {column: list("aabc")})
    assert f"|bootstrap:1000-by-{unit}|" in card.signature


def test_the_signature_gives_a_networks_precision_unless_it_is_fp32(score, monkeypatch):
    monkeypatch.setattr(chexbert, "load_labeler", lambda *_, **__: radwright.labels.load_labeler())
    bf16 = {"device.precision": "bf16"}
    card = score(REPORTS, REPORTS, metrics=["chexbert"], settings=bf16)
    assert "|precision:bf16|" in card.signature
    assert "precision" not in score(REPORTS, REPORTS, metrics=["chexbert"]).signature
    assert "precision" not in score(REPORTS, REPORTS, settings=bf16).signature


def test_a_variant_whose_name_is_taken_is_added_under_its_metrics(score, no_weights):
    card = score(["Small effusions"], ["Small effusion"], protocol="radsum23", metrics=["rouge_l"])
    assert (card.scores["rouge_l"].value, card.scores["rouge_l.rouge_l"].value) == (1, 0.5)
    card = score(REPORTS, REPORTS, protocol="rrg-dpo", metrics=["ce", "ce"])
    assert card.scores["ce.ce_f1"].value == 1
    assert "ce_f1" in card.unavailable


def test_true_labels_of_only_a_device_are_no_finding_too(score):
    reports = ["Pacemaker in place.", "Normal.", "Pacemaker in place. Cardiomegaly."]
    truth = {"true_labels": ["Support Devices", "No Finding", "Support Devices|Cardiomegaly"]}
    assert score(reports, reports, truth).scores["ce_f1"].value == 1


def test_a_sites_label_set_says_what_no_finding_ignores(score, tmp_path):
    labels = tmp_path / "site.toml"
    labels.write_text('no_finding_ignores = ["Wet"]\n[columns]\nWet = ["edema"]\n')
    reports, truth = ["Pulmonary edema.", "Normal."], {"true_labels": ["Wet", "No Finding"]}
    assert score(reports, reports, truth, labels=str(labels)).scores["ce_f1"].value == 1


def test_the_scorecard_never_replaces_an_input(write, tmp_path):
    table, link = write("studies.csv", findings=REPORTS), tmp_path / "card.json"
    link.symlink_to(table)
    for output, message in ((table, "is not a scorecard"), (link, "is an input")):
        with pytest.raises(UserError, match=message):
            radwright.evaluate(write("model.csv", text=REPORTS), table, output, overwrite=True)


def test_the_signature_tells_references_apart(score):
    signatures = {score(REPORTS[:2], texts).signature for texts in (REPORTS[:2], REPORTS[1::-1])}
    assert len(signatures) == 2


def test_a_note_names_the_findings_that_are_not_judged(score):
    card = score(REPORTS[:2], REPORTS[:2], {"true_labels": ["Edema", "No Finding"]})
    (note,) = (note for note in card.notes if note.startswith("Not judged"))
    assert ("Cardiomegaly" in note, "Edema" in note) == (True, False)
