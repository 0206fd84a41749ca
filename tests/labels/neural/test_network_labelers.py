import csv
import re
from fractions import Fraction

import numpy as np
import pytest
import torch
from tiny_text import REPORTS, if_downloaded, save_chexbert, save_roberta

from radwright.core.errors import Unavailable, UserError
from radwright.labels import ABSENT, PRESENT, UNCERTAIN, UNMENTIONED, load_labeler, positive

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def settings(tmp_path):
    return save_chexbert(tmp_path)[0]


def rewrite(settings, change):
    path = settings["weights.chexbert"] / "chexbert.pth"
    saved = torch.load(path)
    change(saved["model_state_dict"])
    torch.save(saved, path)


def test_chexbert_equals_its_network_run_on_one_text_at_a_time(tmp_path):
    settings, classes = save_chexbert(tmp_path)
    texts = [*REPORTS, "small effusion " * 100]
    states = [UNMENTIONED, PRESENT, ABSENT, UNCERTAIN]
    labeler = load_labeler("chexbert", settings=settings)
    assert labeler.label(texts).tolist() == [[states[n] for n in classes(text)] for text in texts]
    assert labeler.findings == load_labeler("builtin", "chexpert").findings


@pytest.mark.parametrize("place", ["models", "."])
def test_radbert_reads_the_pooler_and_denies_only_what_the_rules_do(tmp_path, place):
    tokenizer, roberta = save_roberta(tmp_path / "base")
    head = torch.nn.Linear(16, 18)
    weights = roberta.state_dict(prefix="model.") | head.state_dict(prefix="classifier.")
    weights["model.embeddings.position_ids"] = torch.arange(514)[None]
    (tmp_path / place).mkdir(exist_ok=True)
    torch.save(weights, tmp_path / place / "RadBertClassifier.pth")
    settings = {"weights.radbert_ct": tmp_path, "weights.radbert_ct_base": tmp_path / "base"}
    labeler = load_labeler("radbert-ct", settings=settings)
    pooled = [roberta(**tokenizer(text, return_tensors="pt")).pooler_output for text in REPORTS]
    expected = (head(torch.cat(pooled)).sigmoid() > 0.5).numpy()
    assert np.array_equal(labeler.label(REPORTS), np.where(expected, PRESENT, UNMENTIONED))
    by_rules = load_labeler("builtin", "ct-rate").denies(REPORTS)
    assert np.array_equal(labeler.denies(REPORTS), by_rules & ~expected)


@pytest.mark.parametrize(
    ("answer", "denied"), [(0, [True, False]), (1, [False, False]), (2, [True, True])]
)
def test_blanket_statements_deny_unless_the_network_disagrees(settings, answer, denied):
    rewrite(settings, lambda weights: weights["module.linear_heads.5.bias"][answer].fill_(99))
    labeler = load_labeler("chexbert", settings=settings)
    assert labeler.denies(["The lungs are clear.", "Cardiomegaly."])[:, 5].tolist() == denied


def test_empty_text_mentions_nothing(settings):
    labeler = load_labeler("chexbert", settings=settings)
    assert (labeler.label(["", " \n"]) == UNMENTIONED).all()
    assert labeler.label([]).shape == (0, 14)


def test_each_distinct_text_is_read_once_across_runs(settings):
    first, second = (load_labeler("chexbert", settings=settings) for _ in range(2))
    seen = []
    for labeler in (first, second):
        labeler._network.register_forward_hook(lambda _, __, vectors: seen.append(len(vectors)))
    states = first.label([*REPORTS, *(text.replace(" ", "\n") for text in REPORTS)])
    assert np.array_equal(second.label(REPORTS), states[: len(REPORTS)])
    assert seen == [len(REPORTS)]


def test_the_name_pins_the_weights_and_not_the_stale_key_or_the_path(settings):
    name = load_labeler("chexbert", settings=settings).name
    assert re.fullmatch(r"chexbert-[0-9a-f]{8}/chexpert", name)
    rewrite(settings, lambda weights: weights.pop("module.bert.embeddings.position_ids"))
    by_file = settings | {"weights.chexbert": settings["weights.chexbert"] / "chexbert.pth"}
    assert load_labeler("chexbert", settings=by_file).name == name
    rewrite(settings, lambda weights: weights["module.linear_heads.0.bias"].add_(1))
    assert load_labeler("chexbert", settings=settings).name != name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("module.bert.pooler.dense.bias"), "lacks bert.pooler"),
        (lambda weights: weights.update(extra=torch.ones(1)), "unknown weight extra"),
        (lambda weights: weights.update({"module.linear_heads.13.bias": torch.ones(4)}), "shape"),
        (lambda weights: weights.update(code=Fraction(1)), "needs pickled code"),
    ],
)
def test_any_other_checkpoint_is_refused(settings, change, cause):
    rewrite(settings, change)
    with pytest.raises(Unavailable, match=f"{cause}.*--set weights.chexbert=PATH"):
        load_labeler("chexbert", settings=settings)


@pytest.mark.parametrize("content", [b"", b"version 1\noid sha256", b"PK\x03\x04cut short"])
def test_a_damaged_download_is_refused(settings, content):
    (settings["weights.chexbert"] / "chexbert.pth").write_bytes(content)
    with pytest.raises(Unavailable, match="damaged"):
        load_labeler("chexbert", settings=settings)


def test_missing_weights_name_the_remedy(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    causes = {tmp_path / "base": "holds no", "gone.pth": "not exist", "no/repo": "Cannot download"}
    for source, cause in causes.items():
        with pytest.raises(Unavailable, match=f"{cause}.*--set weights.chexbert=PATH"):
            load_labeler("chexbert", settings=settings | {"weights.chexbert": source})


def test_full_width_weights_must_know_the_answers(tmp_path):
    settings, _ = save_chexbert(tmp_path, hidden_size=768)
    with pytest.raises(Unavailable, match="mislabels"):
        load_labeler("chexbert", settings=settings)


def test_another_label_set_is_refused():
    with pytest.raises(UserError, match="only the chexpert labels"):
        load_labeler("chexbert", "ct-rate")


@pytest.mark.parametrize("name", ["chexbert", "radbert-ct"])
def test_published_weights_tell_a_finding_from_its_denial(name):
    labeler = if_downloaded(lambda: load_labeler(name))
    states = labeler.label(["There is cardiomegaly.", "Heart size is normal."])
    assert positive(states)[:, labeler.findings.index("Cardiomegaly")].tolist() == [True, False]


def test_published_chexbert_repeats_its_recorded_labels(shared_data):
    labeler = if_downloaded(lambda: load_labeler("chexbert"))
    studies, recorded = (
        {row["id"]: row for row in csv.DictReader(path.read_text("utf-8").splitlines(True))}
        for path in (shared_data / "openi/studies.csv", shared_data / "openi/chexbert_labels.csv")
    )
    ids = [id_ for id_ in recorded if studies[id_]["findings"]][:100]
    expected = [
        [float(recorded[id_][name] or UNMENTIONED) for name in labeler.findings] for id_ in ids
    ]
    assert np.mean(labeler.label([studies[id_]["findings"] for id_ in ids]) == expected) > 0.98
