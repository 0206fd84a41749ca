"""Cases that are opened again, by the same reader or by another."""

import json

import pytest
from serving import client_of, correct, drafts_of, post

from radwright.preferences.corrections import CorrectionFolder, read_corrections
from radwright.workflows.serving.drafts import Drafter

STOCK = "The lungs are clear."
EDITED = "The heart is enlarged."


def save(client, draft, text, *paths, **fields):
    drafts = json.dumps([draft | {"corrected": text}])
    return post(client, "corrections", *paths, drafts=drafts, **fields)


@pytest.fixture
def findings_read(monkeypatch):
    """Those that each draft was written from."""
    read, draft = [], Drafter.__call__
    monkeypatch.setattr(
        Drafter, "__call__", lambda d, s, a: read.append(s.findings) or draft(d, s, a)
    )
    return read


def test_two_pastes_of_stock_findings_are_two_cases(client, corrections):
    correct(client, {"impression": "First."}, findings=STOCK)
    assert drafts_of(client, findings=STOCK)[0]["saved"] is None
    correct(client, {"impression": "Second."}, findings=STOCK)
    assert {saved.corrected for saved in read_corrections(corrections)} == {"First.", "Second."}


def test_a_paste_stays_one_case_when_its_findings_are_edited(client, corrections):
    (draft,) = drafts_of(client, findings=STOCK)
    stored = save(client, draft, "Withdrawn.", findings=STOCK).json()["stored"]["impression"]
    again = client.post("/api/impressions", json={"findings": EDITED, "case": draft["case"]}).json()
    assert save(client, again | stored, "Final.", findings=EDITED).status_code == 200
    (saved,) = read_corrections(corrections)
    assert (saved.corrected, saved.study.findings) == ("Final.", EDITED)


def test_an_impression_is_saved_only_with_its_own_case(client, corrections, phantoms):
    ours, other = (study.id for study in phantoms[:2])
    draft = client.post("/api/impressions", json={"findings": STOCK, "study": ours}).json()
    for fields in ({"study": other}, {}):
        assert save(client, draft, "Text.", findings=STOCK, **fields).status_code == 422
    first, second = (drafts_of(client, findings=STOCK)[0] for _ in range(2))
    for case in (second["case"], "../name", ""):
        assert save(client, first | {"case": case}, "Text.", findings=STOCK).status_code == 422
    assert not read_corrections(corrections)
    assert save(client, draft, "Text.", findings=STOCK, study=ours).status_code == 200


def test_a_save_replaces_only_what_its_sender_saw(client, corrections, image):
    findings, impression = drafts_of(client, image)
    for _ in range(2):  # as if the first answer were lost
        assert save(client, findings, EDITED, image).status_code == 200

    untouched = json.dumps([d | {"corrected": d["text"]} for d in (impression, findings)])
    answer = post(client, "corrections", image, drafts=untouched)
    assert answer.status_code == 409
    assert [saved.corrected for saved in read_corrections(corrections)] == [EDITED]

    stored = answer.json()["stored"]["findings"]
    assert stored["saved"] == EDITED
    assert save(client, findings | stored, STOCK, image).status_code == 200


def test_a_text_row_keeps_its_corrected_findings(
    summariser, summary_table, corrections, findings_read
):
    with client_of([summariser], corrections, summary_table) as client:
        correct(client, {"impression": "Text."}, study="s0")
        (stale,) = drafts_of(client, study="s0")
        assert save(client, stale, "Text.", study="s0", findings=STOCK * 2).status_code == 200
        assert save(client, stale, "Text.", study="s0").status_code == 409

        (draft,) = drafts_of(client, study="s0")
        assert draft["saved_findings"] == findings_read[-1] == STOCK * 2
        assert save(client, draft, "Final.", study="s0").status_code == 200
    assert read_corrections(corrections)[0].study.findings == STOCK * 2


def test_a_learnt_correction_keeps_its_first_draft(client, corrections, image):
    correct(client, {"findings": EDITED}, image)
    first = read_corrections(corrections)[0]
    (saved,) = CorrectionFolder(corrections).save([first.model_copy(update={"draft": EDITED})])
    assert saved.draft == read_corrections(corrections)[0].draft == first.draft != EDITED


def test_an_impression_is_drafted_from_the_saved_findings(client, image, findings_read):
    correct(client, {"findings": EDITED}, image)
    assert findings_read[-1] != EDITED
    drafts_of(client, image)
    assert findings_read[-1] == EDITED
