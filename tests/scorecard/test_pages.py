import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from browser import page  # noqa: F401
from PIL import Image

import radwright
from radwright.core.errors import UserError
from radwright.preferences.pair import Pair
from radwright.scorecard.pages.curves import charts
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.corpus import read_corpus
from radwright.workflows.evaluate import score_systems
from radwright.workflows.pairs import write_pairs_page

HOSTILE = "\"'><img src=x onerror=hacked=1><script>hacked=1<%2Fscript>{{7*7}}"
SCRIPT = "</p></script><script>hacked=1</script>"
TRUE = ["Cardiomegaly. Pleural effusion.", "Pleural effusion.", "The lungs are clear."]


@pytest.fixture
def files(tmp_path):
    """Thirty studies. Base calls all normal, and the last system sees a large heart in all."""
    Image.new("L", (64, 48), 128).save(tmp_path / f"{HOSTILE}.jpg", comment="Secret^Name")
    rows = [
        {
            "id": f"{n}{HOSTILE}",
            "split": "test",
            "images": f"{HOSTILE}.jpg|{HOSTILE}.png",
            "findings": f"{TRUE[n % 3]} {SCRIPT}",
            "site": HOSTILE,
        }
        for n in range(30)
    ]
    write_table(tmp_path / "studies.csv", rows)
    written = {"base": TRUE[2], HOSTILE: f"{SCRIPT} Cardiomegaly."}
    for name, text in written.items():
        write_table(tmp_path / f"{name}.csv", [{"id": row["id"], "text": text} for row in rows])
    return [tmp_path / f"{name}.csv" for name in written], tmp_path / "studies.csv"


@pytest.fixture
def labels(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(
        f"[columns]\n'{SCRIPT}' = ['cardiomegaly']\nEffusion = ['pleural_effusion']\n", "utf-8"
    )
    return str(path)


def visit(tab, path):
    """What the page requests beside itself, and what the browser complains of."""
    events = []
    tab.on("request", lambda request: events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))
    tab.goto(path.as_uri())
    events.remove(path.as_uri())
    return events


def shown_ids(tab):
    return [int(text.removesuffix(HOSTILE)) for text in tab.locator("h3 bdi").all_inner_texts()]


def test_scorecard_shows_users_text_as_text_and_filters(page, files, labels, tmp_path):  # noqa: F811
    radwright.compare(*files, tmp_path / "card.html", labels=labels, by="site")
    events = visit(page, tmp_path / "card.html")
    assert page.inner_text("body").startswith("This file holds patient data.")
    case = page.locator("article").first
    assert case.locator("img").evaluate("img => [img.naturalWidth, img.alt]") == [
        64,
        f"{HOSTILE}.jpg",
    ]
    assert case.locator(".absent").inner_text().endswith(f"{HOSTILE}.png")
    assert case.locator("h4 bdi").all_inner_texts() == ["True report", "base", HOSTILE]
    assert case.locator(".invented mark").inner_text() == f"{SCRIPT} Cardiomegaly."
    assert shown_ids(page) == list(range(1, 30, 3))  # both a miss and an invention
    page.click("#more")
    assert page.inner_text("#shown") == "Showing 20 of 30."

    page.select_option("#finding", label=SCRIPT)
    page.select_option("#kind", label="missed")
    assert (shown_ids(page), page.inner_text("#shown")) == ([], "No case matches.")
    page.select_option("#system", label="base")
    assert shown_ids(page) == list(range(0, 30, 3))
    page.locator("tr", has_text="Effusion").locator("a").first.click()  # base's misses
    assert page.inner_text("#shown") == "Showing 10 of 20."

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("[window.hacked, document.scripts.length]") == [None, 1]
    assert not events
    page.evaluate("document.body.setAttribute('onclick', 'hacked=1'); document.body.click()")
    assert page.evaluate("window.hacked") is None  # the policy would stop what escaping let by


def test_pairs_page_shows_users_text_as_text_and_filters(page, phantom_table, tmp_path):  # noqa: F811
    removed = f"{SCRIPT} Edema."
    pairs = [
        Pair(f"1{HOSTILE}", SCRIPT, "Normal.", missed=["Edema"]),
        Pair(f"2{HOSTILE}", "No mass.", f"No mass. {removed}", HOSTILE, SCRIPT, [], [HOSTILE]),
    ]
    pairs[1].removed_sentences.append(removed)
    corpus = read_corpus(phantom_table, "findings", None)
    write_pairs_page(tmp_path / "pairs.html", pairs, corpus, [SCRIPT])
    events = visit(page, tmp_path / "pairs.html")
    assert (page.inner_text(".note"), shown_ids(page)) == (SCRIPT, [1, 2])
    page.select_option("#finding", label=HOSTILE)
    assert (shown_ids(page), page.inner_text(".removed mark")) == ([2], removed)
    assert page.evaluate("[window.hacked, document.scripts.length]") == [None, 1]
    assert not events


def test_page_is_private_and_escaped_even_over_a_public_file(files, labels, tmp_path):
    path = tmp_path / "card.HTML"
    path.touch()
    path.chmod(0o644)
    radwright.compare(*files, path, labels=labels, by="site", overwrite=True)
    html = path.read_text("utf-8")
    assert path.stat().st_mode & 0o777 == 0o600
    assert (html.count("<script"), html.count("<img src=x"), html.count("://")) == (1, 0, 0)
    assert "default-src &#39;none&#39;" in html
    assert "unsafe" not in html
    jpeg = b64decode(re.search(r'base64,([^"]+)', html)[1])
    assert Image.open(BytesIO(jpeg)).size == (64, 48)
    assert b"Secret" not in jpeg


def test_other_outputs_hold_no_case_and_open_no_image(files, labels, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(Image, "open", lambda *given, **_: opened.append(given))
    card = radwright.compare(*files, tmp_path / "card.json", labels=labels)
    assert "lungs are clear" not in (tmp_path / "card.json").read_text() + repr(vars(card))
    assert not opened


def test_pairs_writes_a_page_but_not_for_trl(phantom_table, tmp_path):
    built = radwright.pairs(phantom_table, tmp_path / "pairs.html")
    html = (tmp_path / "pairs.html").read_text("utf-8")
    assert html.count("<article") == len(built)
    assert html.count("fault removed") == sum(len(pair.removed_sentences) for pair in built)
    assert "<img" not in html
    with pytest.raises(UserError, match="exists"):
        radwright.pairs(phantom_table, tmp_path / "pairs.html")
    with pytest.raises(UserError, match="jsonl"):
        radwright.pairs(phantom_table, tmp_path / "trl.html", format="trl")


def test_no_pairs_make_a_page_that_says_so(phantom_table, tmp_path):
    write_pairs_page(tmp_path / "pairs.html", [], read_corpus(phantom_table, "findings", None))
    assert "There are no pairs." in (tmp_path / "pairs.html").read_text("utf-8")


def test_a_page_draws_the_stages_that_have_a_history(phantom_table, phantoms, tmp_path):
    checks = [{"epoch": 1, "loss": 2.0}, {"epoch": 2, "loss": 1.0}]
    stages = [
        {"method": "supervised", "samples": 42, "kept": checks[1], "history": checks},
        {"method": "clinical", "samples": 42, "kept": {}},
    ]
    systems = {"aligned": {study.id: study.findings for study in phantoms}}
    table, path = read_studies(phantom_table), tmp_path / "card.html"
    score_systems(systems, table, split="test", section="findings", outputs=[path], stages=stages)
    html = path.read_text("utf-8")
    assert (html.count('class="chart"'), html.count("<img")) == (1, 12)
    assert all(text in html for text in ("kept epoch 2", "2. clinical", "holds 12 of 12 studies"))


def test_curves_span_round_ticks_and_skip_what_is_not_finite():
    history = [
        {"epoch": 0, "val/loss": 0.5, "val/abnormal_f1": 0},
        {"epoch": 1, "loss": 0.95, "val/loss": np.nan, "val/abnormal_f1": 0},
        {"epoch": 2, "loss": 0.25, "val/loss": 0.4, "val/abnormal_f1": 0},
    ]
    loss, scores = charts({"history": history, "kept": history[1]})
    assert loss.lines == {"train": [(50, 5), (100, 75)], "val": [(0, 50), (100, 60)]}
    assert (list(loss.y_ticks), loss.kept) == (["1", "0.8", "0.6", "0.4", "0.2", "0"], 50)
    assert scores.lines == {"abnormal F1": [(0, 100), (50, 100), (100, 100)]}
    assert charts({"kept": {}}) == []
