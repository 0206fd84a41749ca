import json
import shutil
from itertools import cycle
from unittest.mock import Mock

import pytest
from tiny import FP32, QUICK

import radwright
from radwright import UserError
from radwright.imaging.phantoms import write_phantoms
from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.studies.table import read_studies
from radwright.studies.table_files import read_table, write_table
from radwright.training.validation import SCORE, Validation
from radwright.workflows.methods import plan_steps

FROZEN = QUICK | {"model.train_backbone": False, "model.image_size": 64, "decoding.beams": 1}
FEW = {"on_policy.studies": 16, "on_policy.normal_share": 0.5, "decoding.beams": 1}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_phantoms(tmp_path_factory.mktemp("data") / "phantoms", 300, seed=1)


@pytest.fixture(scope="module")
def base(table, tmp_path_factory):
    return radwright.train(table, tmp_path_factory.mktemp("base"), settings=FROZEN)


@pytest.fixture(scope="module")
def aligned(base, table, tmp_path_factory):
    return radwright.align(base, table, tmp_path_factory.mktemp("aligned"), settings=FP32 | FEW)


def methods(checkpoint):
    stages = json.loads((checkpoint / "radwright.json").read_text())["stages"]
    return [stage["method"] for stage in stages]


def edited(table, name, change):
    columns = read_table(table, ("id",)).columns
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    write_table(table.with_name(name), [row for row in map(change, rows) if row])
    return table.with_name(name)


def test_the_default_is_on_policy_rounds_and_then_clinical_decoding(aligned):
    assert methods(aligned) == ["supervised", "on-policy", "on-policy", "clinical"]


def test_it_writes_findings_that_the_decoder_alone_loses(base, aligned, table, tmp_path):
    scores = {}
    for checkpoint in (base, aligned):
        written = tmp_path / f"{checkpoint.name}.csv"
        radwright.generate(checkpoint, table, written, split="test", settings=FP32)
        scores[checkpoint] = radwright.evaluate(written, table).scores["abnormal_f1"].value
    assert scores[aligned] > scores[base] + 0.2


def test_a_report_states_exactly_the_findings_above_one_threshold(aligned, table):
    written = radwright.generate(aligned, table, split="test", settings=FP32)
    stated, unstated = [], []
    findings = stated_findings(list(written.values()), load_labeler())
    for names, probabilities in zip(findings, written.probabilities.values(), strict=True):
        for name, probability in probabilities.items():
            (stated if name in names else unstated).append(probability)
    assert 0 < max(unstated) < min(stated) < 1
    assert {"id", "text", "p_pleural_effusion"} <= written.records()[0].keys()


def test_the_user_moves_the_operating_point_or_turns_revision_off(aligned, table):
    def written(**decoding):
        settings = FP32 | {f"decoding.{name}": value for name, value in decoding.items()}
        return radwright.generate(aligned, table, split="test", settings=settings)

    def count(texts):
        return sum(map(len, stated_findings(list(texts.values()), load_labeler())))

    assert count(written(recall_weight=0.2)) < count(written(recall_weight=5))
    assert written(clinical=False) != written()
    assert written(clinical=False).probabilities == written().probabilities


def test_nothing_is_read_of_test_rows_or_true_labels(base, aligned, table, tmp_path):
    def blind(row):
        hidden = {"findings": "Large left pneumothorax."} if row["split"] == "test" else {}
        return row | hidden | {"true_labels": "Edema"}

    other = edited(table, "blind.csv", blind)
    again = radwright.align(base, other, tmp_path / "again", settings=FP32 | FEW)
    first, second = (
        radwright.generate(checkpoint, rows, split="test", settings=FP32)
        for checkpoint, rows in ((aligned, table), (again, other))
    )
    assert first == second
    assert first.probabilities == second.probabilities


def test_probabilities_can_come_from_samples_and_a_seed_repeats_them(base, table, tmp_path):
    settings = FP32 | {"clinical.source": "samples", "clinical.samples": 2}
    sampled = radwright.align(base, table, tmp_path / "out", method="clinical", settings=settings)
    image = read_studies(table).studies[0].images[0]
    first, second = (radwright.generate(sampled, image, settings=FP32) for _ in range(2))
    assert first.probabilities == second.probabilities != {}
    assert not (sampled / "clinical.safetensors").exists()


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"method": "rrg-dpo"}, ["rrg-dpo"]),
        ({"settings": {"pairs.candidates": 5}}, ["rrg-dpo"]),
        ({"method": "dpo+clinical"}, ["dpo", "clinical"]),
    ],
)
def test_other_methods_run_only_what_they_name(base, table, tmp_path, choices, expected):
    settings = FP32 | {"align.epochs": 1, "align.checks_per_epoch": 1} | choices.get("settings", {})
    out = radwright.align(base, table, tmp_path / "out", **choices | {"settings": settings})
    assert methods(out)[1:] == expected


def test_aligning_again_fits_the_clinical_decoder_again(aligned, table, tmp_path):
    settings = FP32 | FEW | {"on_policy.rounds": 1}
    out = radwright.align(aligned, table, tmp_path / "out", method="on-policy", settings=settings)
    assert methods(out)[-2:] == ["on-policy", "clinical"]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"method": "clinical+dpo"}, "Unknown method"),
        ({"method": "clinical", "settings": {"align.epochs": 1}}, "does not use align.epochs"),
        ({"method": "rrg-dpo", "settings": {"on_policy.rounds": 1}}, "does not use on_policy"),
        ({"method": "on-policy", "pairs": "pairs.jsonl"}, "does not learn from a file"),
        ({"settings": {"model.width": 8}}, "keeps its own model.width"),
    ],
)
def test_what_would_be_ignored_is_refused(base, table, tmp_path, choices, message):
    with pytest.raises(UserError, match=message):
        radwright.align(base, table, tmp_path / "out", **choices)


def test_too_few_findings_are_refused_only_if_clinical_decoding_was_asked_for(
    base, table, tmp_path
):
    few = edited(table, "few.csv", lambda row: int(row["id"]) <= 6 and row | {"split": "train"})
    with pytest.raises(UserError, match="needs a finding that 5 training reports state"):
        radwright.align(base, few, tmp_path / "alone", method="clinical", settings=FP32)
    out = radwright.align(base, few, tmp_path / "out", settings=FP32 | FEW)
    assert methods(out)[-1] == "on-policy"


def test_revision_is_turned_off_where_it_does_worse_unless_the_user_has_said(
    base, table, tmp_path, monkeypatch
):
    scores = cycle([{SCORE: 0.5}, {SCORE: 0.4}])
    monkeypatch.setattr(Validation, "scores", lambda *_: next(scores))
    off, on = (
        radwright.align(base, table, tmp_path / name, method="clinical", settings=FP32 | said)
        for name, said in (("off", {}), ("on", {"decoding.clinical": True}))
    )
    plain, first, second = (
        radwright.generate(checkpoint, table, split="val", settings=FP32)
        for checkpoint in (base, off, on)
    )
    assert plain == first != second
    with pytest.raises(UserError, match="Revision is off"):
        radwright.generate(off, table, settings={"decoding.recall_weight": 2})


def test_a_recall_weight_needs_a_clinical_decoder(base, table):
    with pytest.raises(UserError, match="no clinical decoder"):
        radwright.generate(base, table, settings={"decoding.recall_weight": 2})


@pytest.mark.parametrize("name", ["clinical.json", "clinical.safetensors"])
def test_a_checkpoint_that_lost_its_clinical_decoder_is_refused(aligned, table, tmp_path, name):
    (shutil.copytree(aligned, tmp_path / "copy") / name).unlink()
    with pytest.raises(UserError, match="damaged or incomplete"):
        radwright.generate(tmp_path / "copy", table)


def test_an_ablation_compares_rows_and_resumes(base, aligned, table, tmp_path, monkeypatch):
    settings = FP32 | {"align.epochs": 1, "align.chosen_weight": 0.5}

    def ablation(**changes):
        choices = {"rows": ["b", "i"], "seeds": 2, "settings": settings} | changes
        return radwright.ablate(base, table, tmp_path / "out", **choices)

    planned = Mock(wraps=plan_steps)
    monkeypatch.setattr("radwright.workflows.ablate_trials.plan_steps", planned)
    first = ablation()
    assert planned.call_count == 2 * 2  # once for each row and seed
    assert list(first.rows) == ["a", "b", "i"]
    scores = {name: row.scores["abnormal_f1"].value for name, row in first.rows.items()}
    gain = first.rows["i"].differences["a"]["abnormal_f1"]
    assert gain.beats
    assert gain.value == pytest.approx(scores["i"] - scores["a"])
    assert scores["b"] == pytest.approx(sum(first.rows["b"].by_seed["abnormal_f1"]) / 2)
    assert json.loads((tmp_path / "out" / "ablation.json").read_text()) == first.to_dict()

    def kept():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "out").glob("predictions/*")}

    finished = kept()
    assert ablation() == ablation(rows=["b"]) == first
    assert kept() == finished
    ablation(settings=settings | {"clinical.samples": 4})
    assert sorted(path.name[0] for path in kept().keys() - finished.keys()) == ["i", "i"]
    with pytest.raises(UserError, match="None of these rows uses on_policy"):
        ablation(settings=FEW)
    with pytest.raises(UserError, match="has a clinical decoder"):
        radwright.ablate(aligned, table, tmp_path / "other")


def test_a_default_run_is_train_and_then_align(aligned, table, tmp_path):
    radwright.run(table, tmp_path, settings=FROZEN | FEW)
    for name in ("model.safetensors", "clinical.safetensors", "clinical.json"):
        assert (tmp_path / "aligned" / name).read_bytes() == (aligned / name).read_bytes()
    assert len(read_table(tmp_path / "pairs.jsonl", ("id",)).columns["rejected"]) > 0
