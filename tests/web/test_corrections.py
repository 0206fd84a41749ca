import errno
import json
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Semaphore

import httpx2
import pytest
from serving import client_of, correct, drafts_of, post
from tiny import FP32

import radwright
from benchmarks.server import served
from radwright.cli import main
from radwright.imaging.volume import Description
from radwright.labels import load_labeler
from radwright.labels.revision import stated_findings
from radwright.preferences.corrected_pairs import corrected_pairs
from radwright.preferences.corrections import Correction, CorrectionFolder, read_corrections
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.serving.drafts import Drafter

TEXT = "The heart is enlarged."


def last_stage(checkpoint):
    return json.loads((checkpoint / "radwright.json").read_text())["stages"][-1]


def test_a_save_keeps_the_upload_and_both_texts_and_the_next_replaces_it(
    client, corrections, image
):
    correct(client, {"findings": "First."}, image)
    findings, impression = drafts_of(client, image)
    answer = correct(client, {"findings": TEXT}, image).json()
    assert (answer["sections"], answer["changed"]) == (["findings", "impression"], ["findings"])

    first, second = read_corrections(corrections)
    assert (first.format_version, first.draft, first.corrected) == (1, findings["text"], TEXT)
    assert (corrections / first.study.images[0]).read_bytes() == image.read_bytes()
    assert (second.reads, second.draft, second.study.findings) == ("text", impression["text"], TEXT)
    assert drafts_of(client, image)[0]["saved"] == TEXT


def test_a_draft_is_saved_only_as_it_was_written(client, corrections, phantoms):
    ours, other = (study.images[0] for study in phantoms[:2])
    edit = drafts_of(client, ours)[0] | {"corrected": TEXT}
    for image, changes in ((ours, {"text": "Other."}), (ours, {"corrected": " "}), (other, {})):
        answer = post(client, "corrections", image, drafts=json.dumps([edit | changes]))
        assert answer.status_code == 422
    assert not read_corrections(corrections)
    assert not any((corrections / "images").iterdir())


def test_a_second_server_saves_the_first_one_s_draft(client, generator, corrections, image):
    edits = json.dumps([drafts_of(client, image)[0] | {"corrected": TEXT}])
    with client_of([generator], corrections) as second:
        assert post(second, "corrections", image, drafts=edits).status_code == 200
    assert drafts_of(client, image)[0]["saved"] == TEXT


@pytest.mark.parametrize(("code", "status"), [(errno.ENOSPC, 507), (errno.EMFILE, 500)])
def test_a_failed_write_is_not_acknowledged(client, corrections, image, monkeypatch, code, status):
    def fail(_):
        raise OSError(code, "It failed")

    correct(client, {"findings": TEXT}, image)
    monkeypatch.setattr("os.fsync", fail)
    assert correct(client, {"findings": "Lost."}, image).status_code == status
    assert read_corrections(corrections)[0].corrected == TEXT


def test_a_torn_file_costs_no_other_and_a_newer_one_is_refused(client, corrections, image):
    correct(client, {}, image)
    torn = min((corrections / "saved").glob("*.json"))
    torn.write_bytes(torn.read_bytes()[:40])
    assert len(read_corrections(corrections)) == 1
    torn.write_text('{"format_version": 2}')
    with pytest.raises(radwright.UserError, match="newer Radwright"):
        read_corrections(corrections)


def test_someone_else_s_folder_is_refused(phantom_table):
    with pytest.raises(radwright.UserError, match="holds other files"):
        CorrectionFolder(phantom_table.parent)


def test_a_killed_server_loses_nothing_and_its_printed_command_learns(
    base_checkpoint, corrections, phantoms, tmp_path, monkeypatch
):
    checkpoint = shutil.copytree(base_checkpoint, tmp_path / "model")
    acknowledged, progress = [], Semaphore(0)

    def save(study):
        text = f"{study.findings} Case {study.id}."
        with suppress(httpx2.TransportError):
            if correct(client, {"findings": text}, study.images[0]).status_code == 200:
                acknowledged.append(text)
        progress.release()

    with (
        (tmp_path / "log").open("w") as log,
        served(checkpoint, "--corrections", corrections, log=log) as (url, server),
        httpx2.Client(base_url=url, timeout=120, trust_env=False) as client,
        ThreadPoolExecutor(6) as clients,
    ):
        saves = clients.map(save, phantoms[:24])
        for _ in range(5):
            progress.acquire()
        server.kill()
        list(saves)

    assert len(acknowledged) >= 5
    assert {saved.corrected for saved in read_corrections(corrections)} >= set(acknowledged)
    with CorrectionFolder(corrections).incoming() as own:
        assert [path for path in own.parent.iterdir() if path.is_dir()] == [own]

    lines = (tmp_path / "log").read_text().splitlines()
    assert len(lines) == 3  # what it says at the start, and nothing of any request
    monkeypatch.setattr(sys, "argv", shlex.split(lines[1]))
    with pytest.raises(SystemExit, match="0"):
        main()
    assert last_stage(tmp_path / "model-corrected")["samples"] >= len(acknowledged)


def test_held_out_and_unchanged_cases_make_no_pair(client, corrections, phantoms, capsys):
    train, val, test = ([s for s in phantoms if s.split == n] for n in ("train", "val", "test"))
    for study in (train[0], train[1], val[0]):
        correct(client, {"findings": f"{TEXT} {study.id}"}, study=study.id)
    for study in (train[2], test[0]):
        correct(client, {"findings": f"{TEXT} {study.id}"}, study.images[0])
    correct(client, {}, train[3].images[0])

    table = [*phantoms, Study("later", patient=train[1].patient, split="test")]
    pairs, studies = corrected_pairs(corrections, "findings", "xray", table)
    assert {pair.chosen for pair in pairs} == {f"{TEXT} {train[n].id}" for n in (0, 2)}
    assert [pair.id for pair in pairs] == [study.id for study in studies]
    notes = capsys.readouterr().err
    for count in ("kind of model: 6.", "as it was: 1.", "patients or images: 3."):
        assert count in notes
    # With no table, only the row that was served as val is known to be held out.
    assert len(corrected_pairs(corrections, "findings", "xray", [])[0]) == 4


def test_pasted_findings_are_held_out_unless_a_training_row_has_them(client, corrections):
    table = [
        Study("1", split="train", findings="Stock text."),
        Study("2", split="test", findings="Stock text."),
        Study("3", split="test", findings="Its own text."),
    ]
    for findings in ("Stock text.", "Its own\ntext."):
        correct(client, {"impression": TEXT}, findings=findings)
    _, studies = corrected_pairs(corrections, "impression", "text", table)
    assert [study.findings for study in studies] == ["Stock text."]


def test_a_dealt_split_holds_corrections_out_and_is_hidden_from_the_model(
    summariser, corrections, tmp_path, monkeypatch
):
    table = tmp_path / "studies.csv"
    write_table(table, [{"id": str(n), "findings": f"Text {n}."} for n in range(40)])
    train, test = (read_studies(table).in_split(name)[0] for name in ("train", "test"))
    splits, draft = set(), Drafter.__call__
    monkeypatch.setattr(Drafter, "__call__", lambda d, s, a: splits.add(s.split) or draft(d, s, a))
    with client_of([summariser], corrections, table) as client:
        for study in (train, test):
            correct(client, {"impression": TEXT}, study=study.id)
    _, studies = corrected_pairs(corrections, "impression", "text", [])
    assert [study.findings for study in studies] == [train.findings]
    assert splits == {""}


def test_findings_stay_held_out_when_they_are_edited(summariser, summary_table, corrections):
    row = read_studies(summary_table).in_split("train")[0]
    with client_of([summariser], corrections, summary_table) as client:
        for fields in ({"study": row.id}, {"findings": "Pasted."}, {"findings": "Other."}):
            drafts = json.dumps([drafts_of(client, **fields)[0] | {"corrected": TEXT}])
            edited = fields | {"findings": f"Edited {fields.get('findings')}"}
            post(client, "corrections", drafts=drafts, **edited).raise_for_status()
    table = [replace(row, split="test"), Study("new", split="test", findings="Pasted.")]
    _, studies = corrected_pairs(corrections, "impression", "text", table)
    assert [study.findings for study in studies] == ["Edited Other."]


def test_an_uploaded_ct_is_held_out_by_the_volume_that_a_row_describes(corrections, tmp_path):
    (tmp_path / "volume.nii").write_text("test")
    Description(volume="volume.nii").write(tmp_path / "row.ct.json")
    texts = {"section": "findings", "reads": "ct", "draft": "Draft.", "corrected": TEXT}
    for case in ("test", "else"):
        (tmp_path / f"{case}.nii").write_text(case)
        study = Study("", image_names=(f"{case}.nii",), folder=tmp_path)
        CorrectionFolder(corrections).save([Correction(case=case, study=study, **texts)])
    table = [Study("1", split="test", image_names=("row.ct.json",), folder=tmp_path)]
    assert [pair.id for pair in corrected_pairs(corrections, "findings", "ct", table)[0]] == [
        "else"
    ]


def test_the_printed_command_names_the_table_where_align_can_use_it(
    base_checkpoint, summariser, phantom_table, corrections, monkeypatch, capsys
):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    models = [base_checkpoint, summariser]
    radwright.serve(models, table=phantom_table, split="test", corrections=corrections, port=0)
    lines = [
        shlex.split(line) for line in capsys.readouterr().err.splitlines() if "--pairs" in line
    ]
    # The table has no impressions.
    assert [words[3] for words in lines] == [str(phantom_table), str(corrections)]


def test_a_summariser_learns_its_own_section(client, summariser, corrections, image, tmp_path):
    correct(client, {"findings": TEXT, "impression": "Cardiomegaly."}, image)
    correct(client, {"impression": "No evidence of pneumonia."}, findings="The lungs are clear.")
    stage = last_stage(radwright.align(summariser, corrections, tmp_path / "out", settings=FP32))
    assert stage["samples"] == stage["corrections"]["likelier"] == 2


def test_corrections_follow_a_table_that_has_moved(
    generator, phantom_table, corrections, tmp_path, capsys
):
    table = shutil.copytree(phantom_table.parent, tmp_path / "before") / phantom_table.name
    study = read_studies(table).in_split("train")[0]
    with client_of([generator], corrections, table) as client:
        correct(client, {"findings": f"{study.findings} Zebra."}, study=study.id)
    moved = table.parent.rename(tmp_path / "after") / table.name

    with pytest.raises(radwright.UserError, match="Missing image"):
        radwright.align(generator, corrections, tmp_path / "out", settings=FP32)
    aligned = radwright.align(generator, moved, tmp_path / "out", pairs=corrections, settings=FP32)
    assert last_stage(aligned)["corrections"]["likelier"] == 1
    assert "val/score" in last_stage(aligned)["kept"]
    notes = capsys.readouterr().err
    assert "no val rows" not in notes
    assert "1 of 1 corrections have words outside the model's vocabulary" in notes
    for checkpoint, when in ((generator, "before"), (aligned, "after")):
        draft = radwright.generate(checkpoint, moved, split="train", settings=FP32)[study.id]
        stated, wanted = stated_findings([draft, study.findings], load_labeler())
        assert last_stage(aligned)["corrections"][f"agreed_{when}"] == (stated == wanted)
    assert (aligned / "clinical.json").read_text() == (generator / "clinical.json").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "no correction for this checkpoint"),
        ({"method": "on-policy"}, "Drop --method"),
        ({"settings": {"clinical.samples": 4}}, "does not use clinical.samples"),
        ({"pairs": "pairs.jsonl"}, "Give that table"),
    ],
)
def test_align_refuses(base_checkpoint, corrections, tmp_path, options, cause):
    CorrectionFolder(corrections)
    with pytest.raises(radwright.UserError, match=cause):
        radwright.align(base_checkpoint, corrections, tmp_path / "out", **options)
