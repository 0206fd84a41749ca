import io
import json
import subprocess
import sys

import pytest
from safetensors.torch import load_file
from tiny import FP32
from tiny_summarisers import CASES, tiny_network, write_summary_table
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import radwright
from radwright import UserError
from radwright.labels.faithfulness import check_summary
from radwright.studies.table import read_studies
from radwright.studies.table_files import read_table, write_table
from radwright.workflows.generated import AT_LIMIT, CUT

FINDINGS, IMPRESSIONS = map(list, zip(*CASES, strict=True))
BRIEF = FP32 | {"train.epochs": 1, "model.max_tokens": 16}
THOROUGH = BRIEF | {"train.epochs": 4, "train.learning_rate": 1e-2, "train.batch_size": 4}
THOROUGH |= {"model.trained": "all", "model.dropout": 0, "model.max_source_tokens": 24}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_summary_table(tmp_path_factory.mktemp("summaries") / "studies.csv", (30, 1, 1))


@pytest.fixture(scope="module")
def run(table):
    folder = table.parent / "run"
    card = radwright.run(table, folder, model=tiny_network("bart"), settings=THOROUGH)
    return folder, card.to_dict()


@pytest.fixture(scope="module")
def summariser(run):
    return run[0] / "aligned"


def manifest(folder):
    return json.loads((folder / "radwright.json").read_text())


def test_run_trains_aligns_and_scores_a_summariser(run, summariser):
    _, card = run
    assert card["scores"]["rouge_l_stemmed"]["value"] == 1
    assert "nearest_report" in card["controls"]
    assert [stage["method"] for stage in manifest(summariser)["stages"]] == [
        "supervised",
        "rrg-dpo",
        "clinical",
    ]


def test_the_default_decoding_can_repeat_a_phrase(summariser):
    written = radwright.generate(summariser, findings="The lungs are clear.")
    assert written == {"1": "No evidence of pneumonia. No evidence of effusion."}


def test_the_checkpoint_writes_the_same_in_plain_transformers(summariser):
    tokenizer = AutoTokenizer.from_pretrained(summariser)
    inputs = tokenizer(FINDINGS, padding=True, return_tensors="pt")
    written = AutoModelForSeq2SeqLM.from_pretrained(summariser).generate(**inputs)
    assert tokenizer.batch_decode(written, skip_special_tokens=True) == IMPRESSIONS


def test_no_rejected_impression_is_supported_by_the_findings(tmp_path):
    both = "The heart is enlarged. There is a small left pleural effusion."
    rows = [*CASES, (both, "Cardiomegaly."), (f"{both} No pneumothorax.", "Left pleural effusion.")]
    path = tmp_path / "studies.csv"
    write_table(path, [{"split": "train", "findings": f, "impression": i} for f, i in rows])
    findings = {study.id: study.findings for study in read_studies(path).studies}
    for selection in ("abnormality-aware", "retrieved", "random"):
        pairs = radwright.pairs(path, section="impression", settings={"pairs.selection": selection})
        assert pairs
        assert all(check_summary(findings[pair.id], pair.rejected) for pair in pairs)


def test_a_text_file_is_bare_findings_or_a_whole_report(summariser, tmp_path):
    bare, whole = tmp_path / "bare.txt", tmp_path / "whole.txt"
    bare.write_text(FINDINGS[1].replace(" left ", "\r\nleft "), "utf-8-sig")
    whole.write_text(f"INDICATION: Cough.\nFINDINGS: {FINDINGS[2]}\nIMPRESSION: Cardiomegaly.")
    written = radwright.generate(summariser, [bare, whole])
    assert written == {str(bare): IMPRESSIONS[1], str(whole): IMPRESSIONS[2]}


def test_the_command_reads_standard_input_and_shows_flags(summariser):
    command = [sys.executable, "-m", "radwright", "generate", summariser, "-"]
    done = subprocess.run(command, input=FINDINGS[0], capture_output=True, text=True, check=True)
    header, row = done.stdout.splitlines()
    assert header.startswith("id,text,flags,p_cardiomegaly,")
    assert row.startswith("stdin,Cardiomegaly.,,")


def test_unsupported_summaries_and_cut_findings_are_flagged(summariser, tmp_path, capsys):
    findings = ["There is a small right pleural effusion.", FINDINGS[0] * 5]
    written = radwright.generate(summariser, output=tmp_path / "out.csv", findings=findings)
    assert written.flags["1"] == list(map(str, check_summary(findings[0], written["1"]))) != []
    assert CUT in written.flags["2"]
    assert read_table(tmp_path / "out.csv", ["id"]).columns["flags"][1].endswith(CUT)
    assert f"1 flagged as {CUT}" in capsys.readouterr().err


def test_a_summary_that_hits_the_limit_is_flagged(summariser):
    written = radwright.generate(summariser, findings=FINDINGS, settings={"decoding.max_tokens": 8})
    assert [AT_LIMIT in flags for flags in written.flags.values()] == [False, False, False, True]


def test_gaps_among_findings_are_skipped_and_keep_their_numbers(summariser):
    written = radwright.generate(summariser, findings=[None, float("nan"), " ", FINDINGS[0]])
    assert written == {"4": IMPRESSIONS[0]}


def test_radsum_lines_stay_in_step(summariser, tmp_path):
    (tmp_path / "test.findings.tok").write_text(f"{FINDINGS[0]}\n\n{FINDINGS[2]}\n")
    radwright.generate(summariser, tmp_path / "test.findings.tok", tmp_path / "out.tok")
    assert (tmp_path / "out.tok").read_text() == f"{IMPRESSIONS[0]}\n\n{IMPRESSIONS[2]}\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n", "not UTF-8"),
        ("Clear.".encode("utf-16"), "not UTF-8"),
        (b"IMPRESSION: Secret.", "no findings"),
        (b"secret " * 99_000, "100,000"),
    ],
    ids=["image", "utf-16", "impression", "huge"],
)
def test_bad_text_is_refused(summariser, content, cause, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with pytest.raises(UserError, match=cause) as refusal:
        radwright.generate(summariser, "-")
    assert "secret" not in str(refusal.value).lower()


def test_findings_given_as_a_path_stay_out_of_the_message(summariser):
    with pytest.raises(UserError, match="Cannot read") as refusal:
        radwright.generate(summariser, "There is a nodule of 1.5cm")
    assert "nodule" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_a_stage_freezes_the_last_layers_of_both_stacks(table, tmp_path, kind):
    options = {"model": tiny_network(kind), "preset": "paper"}
    quick = BRIEF | {"train.learning_rate": 1e-2, "train.batch_size": 64}
    one = radwright.train(table, tmp_path / "one", settings=quick, **options)
    settings = quick | {"stage2.freeze_last": 1}
    two = radwright.train([table, table], tmp_path / "two", settings=settings, **options)
    before, after = (load_file(folder / "model.safetensors") for folder in (one, two))
    same = {name for name in before if before[name].equal(after[name])}
    last = {name for name in before if ".layers.1." in name or ".block.1." in name}
    assert same - {"final_logits_bias"} == last
    assert [stage["settings"]["freeze_last"] for stage in manifest(two)["stages"]] == [0, 1]
    assert manifest(two)["decoding"]["no_repeat_ngram"] == 2


def test_a_checkpoint_can_be_trained_further(table, tmp_path):
    settings = BRIEF | {"model.indication": True}
    first = radwright.train(table, tmp_path / "one", model=tiny_network("bart"), settings=settings)
    further = manifest(radwright.train(table, tmp_path / "two", model=first, settings=BRIEF))
    assert len(further["stages"]) == 2
    assert further["model"]["indication"]


def test_a_decoder_only_model_goes_the_whole_way(tmp_path):
    table = write_summary_table(tmp_path / "studies.csv", (2, 1, 1))
    card = radwright.run(table, tmp_path / "run", model=tiny_network("llama"), settings=BRIEF)
    assert manifest(tmp_path / "run" / "aligned")["family"] == "decoder-only"
    assert card.n == 4
    base, aligned = (
        load_file(tmp_path / "run" / n / "model.safetensors") for n in ("base", "aligned")
    )
    start = load_file(f"{tiny_network('llama')}/model.safetensors")
    assert start.keys() == base.keys() == aligned.keys()
    assert {name for name in start if not start[name].equal(base[name])} == {
        name for name in start if "_proj" in name
    }


def test_long_text_and_identifiers_are_counted(tmp_path, capsys):
    rows = [(FINDINGS[0] * 9, IMPRESSIONS[3] * 9), (FINDINGS[1], "Told Dr. Example on 03/04/2021.")]
    path = tmp_path / "studies.csv"
    write_table(path, [{"split": "train", "findings": f, "impression": i} for f, i in rows])
    settings = BRIEF | {"model.max_source_tokens": 32, "model.max_tokens": 48}
    folder = radwright.train(path, tmp_path / "out", model=tiny_network("bart"), settings=settings)
    notes = capsys.readouterr().err
    assert "1 training reports are cut" in notes
    assert "findings of 1 training studies are too long" in notes
    assert "1 training reports of" in notes
    assert "Example" not in notes
    assert "| supervised | 2 | 1 |" in (folder / "README.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "summarise"}, "Unknown task"),
        ({"task": "summary", "model": "r2gen"}, "reads images"),
        ({"task": "summary", "section": "findings"}, "writes the impression"),
        ({"task": "report"}, "Missing column"),
        ({"model": "bart", "settings": {"train.freeze_last": 2}}, "2 layers"),
        ({"model": "bart", "settings": {"stage2.epochs": 1}}, "no setting stage2"),
    ],
)
def test_choices_that_do_not_fit_are_refused(table, tmp_path, options, cause):
    if options.get("model") == "bart":
        options = options | {"model": tiny_network("bart")}
    with pytest.raises(UserError, match=cause):
        radwright.train(table, tmp_path / "out", **options)
