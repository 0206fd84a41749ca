import json
import math
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from tiny import FP32
from torch import nn

import radwright
from radwright import UserError
from radwright.core.device import choose_device
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.interface import FAMILIES
from radwright.models.writing import write_reports
from radwright.preferences.pair import Pair
from radwright.studies.table_files import read_table
from radwright.training.loop import fit
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "own_model.py"


class Speller(radwright.CustomModel):
    """Has a feature for each view, tied weights and a frozen layer."""

    start_token = end_token = 0
    image_size, max_tokens = 4, 6

    def __init__(self, letters="abc"):
        super().__init__(letters=letters)
        torch.manual_seed(0)
        self.letters = letters
        self.eye = nn.Linear(16, 8)
        self.embedding = nn.Embedding(len(letters) + 1, 8)
        self.frozen = nn.Linear(8, 8).requires_grad_(False)
        self.head = nn.Linear(8, len(letters) + 1)
        self.head.weight = self.embedding.weight

    def encode_images(self, pixels):
        return self.eye(pixels.flatten(1))

    def logits(self, features, tokens):
        states = self.embedding(tokens).cumsum(1) + 9 * features.sum(1, keepdim=True)
        return self.head(self.frozen(states).sin())

    def tokenize(self, text):
        return [self.letters.index(letter) + 1 for letter in text]

    def detokenize(self, tokens):
        return "".join(self.letters[token - 1] for token in tokens)


@pytest.fixture(autouse=True)
def private_families(monkeypatch):
    monkeypatch.setattr(FAMILIES, "_parts", dict(FAMILIES._parts))


@pytest.fixture
def studies(phantoms):
    first, second, third, fourth = phantoms[:4]
    return [first, replace(second, image_names=second.image_names + third.image_names), fourth]


@pytest.fixture
def saved(tmp_path):
    radwright.register_model("speller", Speller)
    model = Speller("xyz")
    nn.init.normal_(model.eye.weight)
    return model, model.save_checkpoint(tmp_path / "saved", "speller")


def load(folder):
    return Checkpoint.load(folder, choose_device(FP32)).model


def rename_family(folder, family):
    path = folder / "radwright.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"family": family}))


def test_the_example_aligns_a_trained_network(phantom_table, tmp_path, monkeypatch):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    weights = tmp_path / "captioner.pt"
    runpy.run_module("captioner")["train"](phantom_table, weights, steps=40)
    monkeypatch.setattr(sys, "argv", ["", *map(str, (weights, phantom_table, tmp_path))])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    (stage,) = json.loads((tmp_path / "aligned" / "radwright.json").read_text())["stages"]
    assert stage["history"][-1]["loss"] < math.log(2)
    reports = read_table(tmp_path / "reports.csv", ["text"]).column("text")
    assert len(reports) == 6
    assert all(report.endswith(".") for report in reports)


def test_the_manual_shows_the_example_as_it_is():
    assert EXAMPLE.read_text() in (ROOT / "docs" / "models" / "own-model.md").read_text("utf-8")


@torch.no_grad()
def test_scores_are_sums_over_each_texts_own_tokens(studies):
    model = Speller()
    condition = model.encode(studies)
    texts, owners = ["abc", "b", "abcabcabc", "ca"], [1, 0, 2, 1]
    targets = [[1, 2, 3, 0], [2, 0], [1, 2, 3, 1, 2, 3], [3, 1, 0]]
    wanted = []
    for tokens, owner in zip(targets, owners, strict=True):
        logits = model.logits(condition[owner][None], torch.tensor([[0, *tokens[:-1]]]))[0]
        wanted.append(logits.log_softmax(1)[range(len(tokens)), tokens].sum().item())
    assert model.log_probs(condition, texts, owners).tolist() == pytest.approx(wanted, abs=1e-4)


@torch.no_grad()
def test_a_wide_beam_finds_each_studys_likeliest_text():
    model = Speller()
    texts = [a + b + c for a in "abc" for b in "abc" for c in "abc"]
    model.max_tokens = 3
    condition = [torch.randn(views, 8) for views in (1, 2, 1, 1, 2, 1)]
    likeliest = [texts[model.log_probs(condition, texts, [n] * 27).argmax()] for n in range(6)]
    assert len(set(likeliest)) > 2
    assert model.generate(condition, Decoding(beams=9, min_tokens=3, max_tokens=50)) == likeliest


def test_banned_tokens_are_never_written(studies):
    model = Speller()
    model.banned_tokens = 1, 2
    assert set("".join(write_reports(model, studies, Decoding(temperature=9)))) == {"c"}


def test_alignment_starts_at_ln_2_and_moves_only_what_is_free_in_logits(studies):
    model, settings = Speller(), AlignSettings(epochs=2, learning_rate=1e-3)
    before = {name: weights.clone() for name, weights in model.named_parameters()}
    model.freeze_for_alignment()
    pairs = [Pair(study.id, "ab", "cba", sub_preferred="ba") for study in studies]
    objective = Preference(model, pairs, {study.id: study for study in studies}, settings)
    history = fit(model, objective, settings, None, seed=0).history
    assert history[0]["loss"] == pytest.approx(math.log(2), abs=1e-4)
    changed = {name for name, now in model.named_parameters() if not now.equal(before[name])}
    assert changed == {"embedding.weight", "head.bias"}


def test_changed_code_never_gets_scores_cached_for_the_same_weights():
    assert Speller().fingerprint() != Speller().fingerprint()


def test_progress_is_kept_for_the_same_code_only(saved):
    class Edited(Speller):
        def detokenize(self, tokens):
            return super().detokenize(tokens).upper()

    first, second = load(saved[1]), load(saved[1])
    assert first.lasting_fingerprint() == second.lasting_fingerprint()
    second.__class__ = Edited
    assert first.lasting_fingerprint() != second.lasting_fingerprint()


def test_a_checkpoint_gives_the_same_model(saved, studies):
    model, folder = saved
    loaded = load(folder)
    assert loaded.eye.weight.equal(model.eye.weight)
    assert write_reports(loaded, studies, Decoding()) == write_reports(model, studies, Decoding())
    assert {path.suffix for path in folder.iterdir()} == {".json", ".md", ".safetensors"}
    with pytest.raises(UserError, match="exists"):
        model.save_checkpoint(folder, "speller")


@pytest.mark.parametrize("family", ["unheard-of", "test_custom:Speller"])
def test_a_checkpoint_needs_its_family_registered_and_never_names_code(saved, family):
    _, folder = saved
    rename_family(folder, family)
    with pytest.raises(UserError, match=r"Unknown model.*register_model.*radwright\.models"):
        load(folder)


def test_an_installed_package_adds_a_family(saved, tmp_path, monkeypatch):
    (metadata := tmp_path / "mine-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: mine\nVersion: 1\n")
    points = f"mine = {__name__}:Speller\nr2gen = {__name__}:Speller\nbroken = absent_package:Net"
    (metadata / "entry_points.txt").write_text(f"[radwright.models]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)
    _, folder = saved
    rename_family(folder, "mine")
    assert load(folder).letters == "xyz"
    assert "mine" in FAMILIES
    assert "mine" in list(FAMILIES)
    assert FAMILIES["r2gen"].__name__ == "R2Gen"
    with pytest.raises(UserError, match="absent_package:Net, which cannot be imported"):
        FAMILIES["broken"]


def test_a_class_that_has_changed_since_saving_is_refused(saved):
    class Wider(Speller):
        def __init__(self, letters):
            super().__init__(letters + "w")

    radwright.register_model("speller", Wider)
    with pytest.raises(UserError, match=r"(?s)Wider does not fit.*embedding\.weight"):
        load(saved[1])


def test_mistakes_in_registering_and_saving_are_named(phantom_table, tmp_path):
    with pytest.raises(UserError, match="built-in"):
        radwright.register_model("r2gen", Speller)
    with pytest.raises(UserError, match="give a subclass"):
        radwright.register_model("plain", nn.Linear)
    with pytest.raises(UserError, match="cannot keep the argument letters"):
        Speller({1: "a"})
    with pytest.raises(UserError, match="register_model"):
        Speller().save_checkpoint(tmp_path, "speller")
    with pytest.raises(UserError, match="names another model"):
        Speller().save_checkpoint(tmp_path, "r2gen")
    radwright.register_model("speller", Speller)
    with pytest.raises(UserError, match="trained by its own code"):
        radwright.train(phantom_table, tmp_path, model="speller")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda logits: logits.flip(1), "causal mask"), (lambda logits: logits[:, -1], "the shape")],
)
def test_faulty_logits_are_refused_before_any_work(spoil, message, phantom_table, tmp_path):
    class Faulty(Speller):
        def logits(self, features, tokens):
            return spoil(super().logits(features, tokens))

    radwright.register_model("faulty", Faulty)
    with pytest.raises(UserError, match=message):
        radwright.generate(Faulty().save_checkpoint(tmp_path, "faulty"), phantom_table)
