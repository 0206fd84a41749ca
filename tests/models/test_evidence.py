"""What a diagnosis head reads of an image model."""

import pytest
import torch
from tiny import tiny_model


@pytest.mark.parametrize(
    ("family", "trained", "kind"),
    [
        ("r2gen", False, "fixed"),
        ("r2gen", True, "learnt"),
        ("ekagen", False, "fixed"),
        ("ekagen", True, "fixed"),
        ("promptmrg", True, "fixed"),
    ],
)
@torch.no_grad()
def test_evidence_is_fixed_unless_training_can_change_it(family, trained, kind, phantoms):
    model = tiny_model(phantoms, family, {"model.train_backbone": trained})
    before = model.evidence(phantoms[:2])
    for weights in model.parameters():
        if weights.requires_grad:
            weights.add_(0.1)
    assert model.evidence(phantoms[:2]).equal(before) == (kind == "fixed")
    model.freeze_for_alignment()
    assert model.evidence_kind == kind


def test_views_are_averaged_and_runs_of_tokens_merged(phantoms):
    encoder = tiny_model(phantoms).encoder
    encoder.token_count = 4
    one_view, two_views = torch.arange(4.0)[:, None], torch.arange(8.0)[:, None]
    assert encoder.pooled([one_view, two_views], 9)[..., 0].tolist() == [[0, 1, 2, 3], [2, 3, 4, 5]]
    assert encoder.pooled([one_view, two_views], 2)[..., 0].tolist() == [[0.5, 2.5], [2.5, 4.5]]
