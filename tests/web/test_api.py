from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from threading import Event

import numpy as np
import pytest
from imaging.dicom_files import write_dicom
from serving import client_of, drafts_of, post
from tiny import FP32, SIZES

import radwright
from radwright.core.progress import console
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.imaging.volume import write_nifti
from radwright.models.xray_encoder import XrayEncoder
from radwright.workflows.generated import Generated
from radwright.workflows.serving.batches import Batcher

NOTICE = "Research output, not for diagnosis"


def test_both_sections_are_what_generate_writes(client, generator, summariser, phantoms):
    views = [study.images[0] for study in phantoms[:2]]
    answer = post(client, "drafts", *views, previews=True).json()
    findings, impression = answer["drafts"]

    name = "|".join(map(str, views))
    report = radwright.generate(generator, name, settings=FP32)
    summary = radwright.generate(summariser, findings=report[name], settings=FP32)
    assert (findings["section"], findings["text"]) == ("findings", report[name])
    assert findings["probabilities"] == pytest.approx(report.probabilities[name])
    assert (impression["text"], impression["flags"]) == (summary["1"], summary.flags["1"])
    assert impression["probabilities"] is None
    assert answer["notice"] == findings["notice"] == impression["notice"] == NOTICE
    assert [url[:23] for url in answer["previews"]] == ["data:image/jpeg;base64,"] * 2


def test_pasted_and_corrected_findings_are_summarised_alike(client, summariser):
    report = "FINDINGS: The heart is enlarged.\r\nIMPRESSION: Never read."
    expected = radwright.generate(summariser, findings=report, settings=FP32)["1"]
    assert [draft["text"] for draft in drafts_of(client, findings=report)] == [expected]
    assert client.post("/api/impressions", json={"findings": report}).json()["text"] == expected


def test_concurrent_clients_each_get_their_own_draft(client, generator, phantom_table, phantoms):
    expected = radwright.generate(generator, phantom_table, settings=FP32)
    ids = [client.get(f"/api/studies/{n}").json()["id"] for n in (1, 2, 3, 4, 5, 6, 6)]
    assert ids[:6] == [study.id for study in phantoms[:6]]
    with ThreadPoolExecutor(8) as clients:
        bad = clients.submit(post, client, "drafts", phantom_table)
        drafts = list(clients.map(lambda name: drafts_of(client, study=name)[0], ids))
    assert bad.result().status_code == 422
    for name, draft in zip(ids, drafts, strict=True):
        assert draft["probabilities"] == pytest.approx(expected.probabilities[name], abs=2e-3)
        assert draft["text"] == expected[name]
    for one, other in combinations(ids[:6], 2):  # or a swap would pass
        assert expected.probabilities[one] != pytest.approx(expected.probabilities[other], abs=4e-3)
    assert client.get("/api/studies/0").status_code == 404


def test_a_sampled_draft_depends_on_its_study_alone(base_checkpoint, corrections, image):
    settings = FP32 | {"decoding.temperature": 1}
    expected = radwright.generate(base_checkpoint, image, settings=settings)[str(image)]
    with (
        client_of([base_checkpoint], corrections, settings=settings) as client,
        ThreadPoolExecutor(4) as clients,
    ):
        texts = set(clients.map(lambda _: drafts_of(client, image)[0]["text"], range(4)))
    assert texts == {expected}


def test_the_backbone_sees_an_upload_once(client, image, monkeypatch):
    runs, run = [], XrayEncoder._encode
    monkeypatch.setattr(XrayEncoder, "_encode", lambda *given: runs.append(1) or run(*given))
    drafts_of(client, image)
    assert len(runs) == 1


def test_a_ct_goes_to_the_ct_model(base_checkpoint, corrections, image, tmp_path, monkeypatch):
    table = write_ct_phantoms(tmp_path / "ct", 10, seed=0)
    settings = SIZES["ct2rep"] | FP32 | {"train.epochs": 1, "model.max_tokens": 8}
    model = radwright.train(table, tmp_path / "model", settings=settings)
    volume = min(table.parent.rglob("*.nii"))
    description = tmp_path / "other.ct.json"
    description.write_text(f'{{"volume": "{volume.as_posix()}"}}')
    with client_of([base_checkpoint, model], corrections) as client:
        answer = post(client, "drafts", volume, previews=True).json()
        assert post(client, "drafts", image).json()["reads"] == "xray"
        assert post(client, "drafts", description).status_code == 422
        write_nifti(tmp_path / "short.nii", np.tile([-1000, 40], (4, 8, 4)), (5, 40, 40))
        monkeypatch.setattr(console, "quiet", True)
        (warning,) = post(client, "drafts", tmp_path / "short.nii").json()["warnings"]
    assert "less than a chest: 1, such as upload/file-1.nii" in warning
    assert answer["reads"] == "ct"
    assert (
        answer["drafts"][0]["text"] == radwright.generate(model, volume, settings=FP32)[str(volume)]
    )
    assert len(answer["previews"]) > 10


def test_files_are_one_study_unless_their_patients_differ(client, image, tmp_path):
    pixels = np.arange(64, dtype=np.uint8).reshape(8, 8)
    front, side, other = (
        write_dicom(tmp_path / f"{n}.dcm", pixels + n, PatientID=f"Secret{n // 2}")
        for n in range(3)
    )
    answer = post(client, "drafts", front, other)
    assert answer.status_code == 422
    assert "different patient IDs" in answer.text
    assert "Secret" not in answer.text
    (warning,) = post(client, "drafts", front, side, image).json()["warnings"]
    assert "read as 3 views of one study" in warning
    assert not post(client, "drafts", front).json()["warnings"]


def test_a_ct_s_impression_is_read_for_a_ct_s_findings(client, monkeypatch):
    written = Generated({"0": "There is a hiatal hernia."})
    monkeypatch.setattr("radwright.workflows.serving.drafts.reports_by_id", lambda *_: written)
    for reads, expected in (("ct", ["Hiatal hernia"]), ("xray", [])):
        given = {"findings": "A hernia.", "case": "0", "reads": reads}
        assert client.post("/api/impressions", json=given).json()["findings"] == expected


def test_two_models_for_one_input_are_refused(base_checkpoint, generator, corrections):
    with pytest.raises(radwright.UserError, match="both read xray"):
        radwright.serve([base_checkpoint, generator], corrections=corrections, port=0)
    assert not corrections.exists()


def test_waiting_items_make_one_batch_and_a_bad_one_fails_alone():
    batches, release = [], Event()

    def invert(numbers):
        batches.append(sorted(numbers))
        return [1 / number for number in numbers]

    with ThreadPoolExecutor(1) as worker, ThreadPoolExecutor(3) as clients:
        worker.submit(release.wait)
        batcher = Batcher(invert, 8, worker)
        answers = [clients.submit(batcher, number) for number in (1, 0, 2)]
        with batcher._arrival:
            batcher._arrival.wait_for(lambda: len(batcher._waiting) == 3)
        release.set()
        assert (answers[0].result(), answers[2].result()) == (1, 0.5)
        assert isinstance(answers[1].exception(), ZeroDivisionError)
    assert batches[0] == [0, 1, 2]
