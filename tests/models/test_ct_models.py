"""What is particular to the CT families. The contract tests cover the rest."""

import math
import re
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch
from tiny import FP32
from tiny_ct import SIZES, VIT

from radwright import UserError
from radwright.core.device import choose_device
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.imaging.volume import PAPER_GRID, write_nifti
from radwright.models import ct_encoder
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.interface import FAMILIES
from radwright.studies.table import read_studies

pytestmark = pytest.mark.usefixtures("empty_cache")

CPU = choose_device(FP32)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return read_studies(write_ct_phantoms(tmp_path_factory.mktemp("ct") / "all", 6, 0)).studies


@pytest.fixture
def reader(monkeypatch):
    spy = mock.Mock(wraps=ct_encoder.read_volume)
    monkeypatch.setattr(ct_encoder, "read_volume", spy)
    return spy


def create(family, studies, overrides):
    settings = FAMILIES[family].plan("default", len(studies), CPU, overrides).model
    torch.manual_seed(0)
    return FAMILIES[family].create(settings, [study.findings for study in studies]).eval()


def ct2rep(studies, **changes):
    overrides = SIZES["ct2rep"] | {f"model.{name}": value for name, value in changes.items()}
    return create("ct2rep", studies, overrides)


@pytest.mark.parametrize(("family", "tokens"), [("ct2rep", 8000), ("3d-ct-gpt", 512)])
def test_the_paper_presets_have_the_published_grid_and_tokens(family, tokens):
    settings = FAMILIES[family].plan("paper", 24_128, CPU, {}).model
    assert settings.grid == PAPER_GRID
    assert math.prod(settings.patch_counts) == tokens * settings.pooling**3
    assert (settings.vit_width, settings.vit_layers, settings.codes) == (512, 4, 8192)


@pytest.mark.parametrize("family", SIZES)
@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_the_defaults_see_as_much_of_the_chest_as_the_paper(family, place):
    device = replace(CPU, place=torch.device(place))
    grid = FAMILIES[family].plan("default", 24_128, device, {}).model.grid
    assert [size * step for size, step in zip(grid.shape, grid.spacing, strict=True)] == [360] * 3


def test_each_volume_is_read_once_and_the_cache_changes_nothing(studies, reader):
    uncached = ct2rep(studies).features(studies)
    reader.reset_mock()
    for model in (ct2rep(studies), ct2rep(studies)):
        model.cache_features(studies)
        torch.testing.assert_close(model.features(studies), uncached, rtol=0, atol=0)
    assert reader.call_count == len(studies)


def test_a_frozen_encoder_runs_once_on_the_prepared_volumes(studies, reader):
    model = ct2rep(studies)
    model.cache_features(studies)
    model.freeze_for_alignment()
    uncached = model.features(studies)
    model.cache_features(studies)
    model.encoder.vit.forward = None
    torch.testing.assert_close(model.features(studies), uncached, rtol=0, atol=0)
    assert reader.call_count == len(studies)


def test_past_the_budget_volumes_stream_a_few_at_a_time(studies, monkeypatch, empty_cache):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", "0")
    model, batches = ct2rep(studies), []
    monkeypatch.setattr(ct_encoder, "_VOXELS_AT_ONCE", 4 * math.prod(model.settings.grid.shape))
    model.encoder.vit.register_forward_hook(lambda _, inputs, __: batches.append(len(inputs[0])))
    model.cache_features(studies)
    assert len(model.features(studies)) == 6
    assert batches == [4, 2]
    assert not list(empty_cache.rglob("*.npy"))


def test_another_grid_or_a_changed_file_is_read_again(studies, reader, tmp_path):
    study = replace(studies[0], folder=tmp_path, image_names=("a.nii",))
    chest = ct_encoder.read_volume(studies[0].images[0], ct2rep(studies).settings.grid)
    reader.reset_mock()
    for volume, field_of_view in ((chest, 360), (chest[1:], 360), (None, 300), (None, 300)):
        if volume is not None:
            write_nifti(tmp_path / "a.nii", volume, (45, 30, 30))
        ct2rep(studies, field_of_view=field_of_view).cache_features([study])
    assert reader.call_count == 3


@pytest.mark.parametrize("standardise", [False, True])
def test_the_report_loss_trains_the_whole_encoder_through_the_quantiser(studies, standardise):
    model = ct2rep(studies, codes=16, standardise=standardise).train()
    model.prepare(studies)
    model.loss(model.encode(studies), [study.findings for study in studies]).backward()
    assert all(weights.grad is not None for weights in model.encoder.parameters())
    assert all(weights.grad.any() for weights in model.encoder.vit.embed.parameters())


def test_3d_ct_gpt_starts_from_a_trained_encoder_frozen_and_pooled(studies, tmp_path):
    first = ct2rep(studies, codes=16)
    first.prepare(studies)
    Checkpoint(first, "ct2rep", "findings", Decoding(), []).save(tmp_path / "first")
    overrides = {"model.backbone": tmp_path / "first", "model.language_model": "scratch"}
    second = create("3d-ct-gpt", studies, overrides).train()
    second.prepare(studies[:2])
    for _ in range(2):  # training must move neither its codes nor its statistics
        pooled = torch.stack(second.features(studies))
        expected = torch.stack(first.features(studies)).mean(1, keepdim=True)
        torch.testing.assert_close(pooled, expected, atol=1e-3, rtol=0)
    assert not pooled.requires_grad
    with pytest.raises(UserError, match=r"fixes model\.image_size"):
        create("3d-ct-gpt", studies, overrides | VIT)


def test_an_xray_checkpoint_is_no_ct_backbone(studies, base_checkpoint):
    with pytest.raises(UserError, match="does not read CT"):
        create("3d-ct-gpt", studies, {"model.backbone": base_checkpoint})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patch_size": 5}, "must divide"),
        ({"pooling": 3}, "pooling must divide"),
        ({"train_backbone": False}, "cannot be frozen"),
        ({"backbone": "facebook/dinov2-small"}, "is not a checkpoint"),
    ],
)
def test_settings_that_cannot_work_are_refused(studies, change, message):
    with pytest.raises(UserError, match=message):
        create("ct2rep", studies, {f"model.{name}": value for name, value in change.items()})


@pytest.mark.parametrize("family", SIZES)
def test_the_ct_page_names_every_setting(family):
    page = (Path(__file__).parents[2] / "docs" / "ct.md").read_text("utf-8")
    settings = FAMILIES[family].plan("paper", 1, CPU, {}).model
    assert set(settings.model_dump()) <= set(re.findall(r"`(\w+)`", page))
