import torch
from playwright.sync_api import expect
from serving import client_of, correct, url_of
from tiny import FP32

import radwright
from radwright.preferences.corrections import read_corrections
from radwright.studies.table_files import write_table
from radwright.workflows.task import open_checkpoint

SCRIPT = "<img src=x onerror='window.ran=1'></textarea><script>window.ran=1</script>"
TOKEN = "a-token-for-tests-only"

expect.set_options(timeout=60_000)


@torch.no_grad()
def log_probs(checkpoint, study, *texts):
    model = open_checkpoint(checkpoint, FP32).model
    return model.log_probs(model.encode([study]), texts, [0] * len(texts))


def test_upload_draft_correct_save_and_learn(
    page, generator, summariser, phantom_table, phantoms, corrections, tmp_path
):
    study = next(study for study in phantoms if study.split == "train")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    findings, impression = (page.get_by_label(n, exact=True) for n in ("Findings", "Impression"))
    with url_of([generator, summariser], corrections) as url:
        page.goto(url)
        expect(page.get_by_text("Research output, not for diagnosis")).to_be_visible()
        expect(page.get_by_text("Drop an X-ray")).to_be_visible()
        page.get_by_label("Choose files").set_input_files(study.images[0])
        expect(page.get_by_role("img", name="View 1 of 1")).to_be_visible()
        expect(page.get_by_role("progressbar").first).to_be_visible()
        draft = findings.input_value()

        findings.fill(study.findings)
        expect(page.get_by_text("The findings changed").last).to_be_visible()
        with page.expect_response("**/api/impressions") as again:
            page.get_by_role("button", name="Draft again").click()
        summary = again.value.json()["text"]
        expect(impression).to_have_value(summary)
        expect(page.get_by_text("The findings changed").last).to_be_hidden()
        impression.fill("Corrected.")
        expect(page.get_by_role("status")).to_have_text("Unsaved edits.")
        page.keyboard.press("Control+s")
        expect(page.get_by_role("status")).to_have_text("Saved.")

        page.reload()
        expect(page.get_by_text("Drop an X-ray")).to_be_visible()
        page.get_by_label("Choose files").set_input_files(study.images[0])
        expect(impression).to_have_value("Corrected.")
        page.keyboard.press("Control+s")
        expect(page.get_by_role("status")).to_have_text("Saved.")

        page.goto(f"{url}/docs")
        expect(page.get_by_text("POST /api/corrections")).to_be_visible()
    assert all(address.startswith((f"{url}/", "data:")) for address in requests)
    saved = [(c.draft, c.corrected) for c in read_corrections(corrections)]
    assert saved == [(draft, study.findings), (summary, "Corrected.")]

    output = tmp_path / "aligned"
    radwright.align(generator, phantom_table, output, pairs=corrections, settings=FP32)
    before, after = (log_probs(c, study, study.findings, draft) for c in (generator, output))
    corrected_gain, draft_gain = after - before
    assert corrected_gain > max(draft_gain, 0)


def test_the_page_says_which_case_is_open(
    page, generator, summariser, phantom_table, phantoms, corrections, tmp_path
):
    number, title = page.get_by_label("Study", exact=True), page.locator("#title")
    views = [study.images[0] for study in phantoms[:2]]
    (tmp_path / "broken.png").write_text("No picture.")
    page.set_viewport_size({"width": 1366, "height": 800})
    with url_of([generator, summariser], corrections, phantom_table) as url:
        page.goto(url)
        expect(title).to_contain_text(phantoms[0].id)
        page.get_by_role("button", name="Next").click()
        expect(title).to_contain_text(phantoms[1].id)
        page.reload()
        expect(title).to_contain_text(phantoms[1].id)
        expect(number).to_have_value("2")
        expect(page.get_by_label("Paste findings")).to_be_in_viewport(ratio=1)

        page.get_by_label("Choose files").set_input_files(views)
        expect(title).to_have_text(f"{views[0].name}, {views[1].name}")
        expect(number).to_have_value("")

        page.get_by_label("Choose files").set_input_files([views[0], tmp_path / "broken.png"])
        expect(page.get_by_role("alert")).to_contain_text("broken.png")
        for part in ("#title", "#picture", "#save"):
            expect(page.locator(part)).to_be_hidden()


def test_a_second_reader_is_shown_the_first_one_s_save(
    page, summariser, summary_table, corrections
):
    findings, impression = (page.get_by_label(n, exact=True) for n in ("Findings", "Impression"))
    save, status = page.get_by_role("button", name="Save"), page.get_by_role("status")
    with (
        url_of([summariser], corrections, summary_table) as url,
        client_of([summariser], corrections, summary_table) as first,
    ):
        page.goto(url)
        findings.fill("My findings.")
        correct(first, {"impression": "Theirs."}, study="s0")
        with page.expect_response("**/api/impressions"):
            page.get_by_role("button", name="Draft again").click()
        impression.fill("Mine.")
        save.click()
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
        expect(page.get_by_text("Saved meanwhile: Theirs.")).to_be_visible()
        expect(impression).to_have_value("Mine.")
        assert read_corrections(corrections)[0].corrected == "Theirs."

        for text in ("Mine.", "Mine again. "):
            impression.fill(text)
            save.click()
            expect(status).to_have_text("Saved.")
        expect(page.get_by_text("Saved meanwhile")).to_have_count(0)
        page.reload()
        expect(findings).to_have_value("My findings.")
        expect(impression).to_have_value("Mine again.")


def test_a_table_s_markup_stays_text_and_edits_are_not_dropped_unasked(
    page, summariser, corrections, tmp_path
):
    table = tmp_path / "studies.csv"
    first = {"id": SCRIPT, "findings": SCRIPT, "impression": SCRIPT}
    write_table(table, [first, {"id": "2", "findings": "The lungs are clear.", "impression": ""}])
    findings, impression = (page.get_by_label(n, exact=True) for n in ("Findings", "Impression"))
    with url_of([summariser], corrections, table, token=TOKEN) as url:
        page.goto(url)
        page.get_by_label("token").fill(TOKEN[:-1])
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Wrong token")
        page.get_by_label("token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(findings).to_have_value(SCRIPT)
        expect(page.locator("#title")).to_have_text(f"Study {SCRIPT} (test: never trained on)")
        expect(page.locator("#reference-text")).to_have_text(SCRIPT)

        impression.fill(SCRIPT)
        questions = []
        page.once("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
        page.get_by_role("button", name="Next").click()
        assert questions == ["Discard your unsaved edits?"]
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_have_text("Saved.")

        page.get_by_role("button", name="Next").click()
        expect(findings).to_have_value("The lungs are clear.")
        page.get_by_role("button", name="Previous").click()
        expect(impression).to_have_value(SCRIPT)
        assert page.evaluate("window.ran") is None
