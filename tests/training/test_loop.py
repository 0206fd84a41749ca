import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_model

from radwright import UserError
from radwright.training.batches import batches_by_length
from radwright.training.loop import fit
from radwright.training.objectives import Supervised
from radwright.training.settings import TrainSettings, align_settings, train_settings
from radwright.training.validation import Validation


class Scripted(Validation):
    def __init__(self, model, scores):
        self.model, self.script, self.fingerprints = model, iter(scores), []

    def __call__(self):
        self.fingerprints.append(self.model.fingerprint())
        return dict(zip(["val/score", "val/loss"], next(self.script), strict=True))


def test_the_best_clinical_score_is_kept_and_the_loss_breaks_ties(phantoms):
    model = tiny_model(phantoms)
    validation = Scripted(model, [(0.1, 1), (0.3, 1.2), (0.3, 1.1), (0.2, 0.9)])
    settings = TrainSettings(epochs=2, learning_rate=1e-3, checks_per_epoch=2)
    outcome = fit(model, Supervised(model, phantoms, "findings"), settings, validation, seed=0)
    assert [figures["epoch"] for figures in outcome.history] == [0.5, 1, 1.5, 2]
    assert outcome.kept["epoch"] == 1.5
    assert validation.fingerprints.index(model.fingerprint()) == 2


@pytest.mark.parametrize(
    ("scores", "refining", "kept"),
    [
        ([(0.2, 4), (0, 1)], False, 1),  # lucky babble
        ([(0.3, 1), (0.1, 1), (0.2, 1)], True, 0),  # every check is below the start
        ([(0, 1), (0.5, 1.6), (0.1, 1)], True, 1),  # alignment may well raise the loss
        ([(0, 1), (0, 1.1), (0, 1.2)], True, 1),  # a tie goes to training
    ],
)
def test_which_check_is_kept(phantoms, scores, refining, kept):
    model = tiny_model(phantoms)
    validation, objective = Scripted(model, scores), Supervised(model, phantoms[:4], "findings")
    settings = TrainSettings(epochs=2, learning_rate=1e-3)
    outcome = fit(model, objective, settings, validation, seed=0, refining=refining)
    assert outcome.kept is outcome.history[kept]
    assert validation.fingerprints.index(model.fingerprint()) == kept


def test_training_stops_once_neither_score_nor_loss_improves(phantoms):
    model = tiny_model(phantoms)
    validation = Scripted(model, [(0.3, 1), (0.2, 1.1), (0.2, 0.9), (0.2, 1), (0.1, 1), (0.9, 0)])
    settings = TrainSettings(epochs=6, learning_rate=1e-3, patience=2)
    outcome = fit(model, Supervised(model, phantoms[:4], "findings"), settings, validation, seed=0)
    assert (len(outcome.history), outcome.kept["epoch"]) == (5, 1)


def test_divergence_is_an_error_and_not_a_checkpoint(phantoms):
    model = tiny_model(phantoms)
    settings = TrainSettings(epochs=3, learning_rate=1e30)
    with pytest.raises(UserError, match="diverged"):
        fit(model, Supervised(model, phantoms, "findings"), settings, None, seed=0)


@given(st.lists(st.integers(1, 99), min_size=1, max_size=200), st.integers(1, 20))
def test_batches_hold_every_sample_once(lengths, size):
    batches = batches_by_length(lengths, size, np.random.default_rng(0))
    assert sorted(n for batch in batches for n in batch) == list(range(len(lengths)))
    assert sum(len(batch) != size for batch in batches) <= 1


def test_batches_go_by_length():
    lengths = np.random.default_rng(0).integers(1, 100, 1024)
    batches = batches_by_length(lengths.tolist(), 16, np.random.default_rng(0))
    assert np.mean([np.ptp(lengths[batch]) for batch in batches]) < 30


def test_defaults_scale_with_the_corpus():
    small, large = (align_settings("rrg-dpo", "default", n, 128, {}) for n in (2_000, 270_000))
    assert large.learning_rate < small.learning_rate / 10
    assert 1e-7 <= align_settings("rrg-dpo", "default", 270_790, 512, {}).learning_rate < 1e-5
    epochs = [train_settings({"learning_rate": 1}, n, {}).epochs for n in (2_000, 270_000)]
    assert epochs[0] > epochs[1] >= 5


@pytest.mark.parametrize(
    ("method", "weights"), [("rrg-dpo", (1, 0.1)), ("dpop", (1, 0)), ("dpo", (0, 0))]
)
def test_the_paper_preset(method, weights):
    settings = align_settings(method, "paper", 100, 512, {})
    assert (settings.chosen_weight, settings.sub_preferred_weight) == weights
    assert (settings.beta, settings.learning_rate, settings.epochs) == (0.3, 1e-7, 3)


def test_a_method_cannot_be_given_a_term_that_it_lacks():
    with pytest.raises(UserError, match="dpo has no align"):
        align_settings("dpo", "default", 100, 128, {"align.chosen_weight": 1})


def test_a_late_divergence_keeps_the_best_check(phantoms):
    model = tiny_model(phantoms)
    factors = iter([1, float("nan")])

    class Diverging(Supervised):
        def __call__(self, samples):
            return {"loss": super().__call__(samples)["loss"] * next(factors)}

    objective = Diverging(model, phantoms[:4], "findings")
    validation = Scripted(model, [(0.1, 1)])
    fit(model, objective, TrainSettings(epochs=5, learning_rate=1e-3), validation, seed=0)
    assert validation.fingerprints == [model.fingerprint()]


def losses(phantoms, changes=None, **settings):
    exact = {"model.dropout": 0, "model.patch_dropout": 0, "model.train_backbone": False}
    model = tiny_model(phantoms, changes=exact | (changes or {}))
    schedule = TrainSettings(epochs=3, learning_rate=1e-3, batch_size=9, **settings)
    outcome = fit(model, Supervised(model, phantoms[:11], "findings"), schedule, None, seed=0)
    return [figures["loss"] for figures in outcome.history]


def test_accumulation_changes_no_loss(phantoms):
    assert losses(phantoms, accumulation=4) == pytest.approx(losses(phantoms), abs=1e-5)


def test_fp16_learns_as_fp32_does(phantoms):
    halved = losses(phantoms, {"device.precision": "fp16"})
    assert halved == pytest.approx(losses(phantoms), abs=0.03)
    assert halved != losses(phantoms)
