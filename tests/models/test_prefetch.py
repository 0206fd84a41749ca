"""Reading ahead changes when files are read, and nothing else."""

import copy
import shutil
from dataclasses import replace

import pytest
import torch
from tiny import tiny_model

from radwright import UserError
from radwright.imaging import xray
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.models import ct_encoder, xray_encoder
from radwright.models.file_cache import FileCache
from radwright.models.interface import FAMILIES
from radwright.models.read_ahead import ReadAhead
from radwright.models.vision_language.sight_cache import SightCache
from radwright.studies.table import read_studies

pytestmark = pytest.mark.usefixtures("empty_cache")

FROZEN = {"model.train_backbone": False}
MODELS = {
    "pixels": ("r2gen", {}),
    "features": ("r2gen", FROZEN),
    "crops": ("r2gen", {"model.augment": True}),
    "dimmed": ("ekagen", {"model.train_backbone": True, "model.augment": True}),
    "volumes": ("ct2rep", {}),
    "sights": ("vision-language", {}),
}


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    return read_studies(write_ct_phantoms(tmp_path_factory.mktemp("ct") / "all", 4, 0)).studies


@pytest.fixture(params=MODELS)
def model_and_studies(request, phantoms, volumes):
    family, changes = MODELS[request.param]
    studies = volumes if FAMILIES[family].reads == "ct" else phantoms[:4]
    return tiny_model(studies, family, changes), studies


@pytest.fixture
def reads(monkeypatch):
    """It notes each read of a file or a cache."""
    made = []

    def noted(read, *given):
        made.append(read)
        return read(*given)

    readers = (xray, "_open"), (ct_encoder, "read_volume"), (FileCache, "rows"), (SightCache, "get")
    for owner, name in readers:
        read = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, read=read: noted(read, *given))
    return made


def finish_reading(model):
    for part in model.modules():
        if ahead := getattr(part, "_ahead", None):
            ahead._reader.submit(int).result()


@pytest.mark.parametrize("budget", ["1", "0"])
def test_the_features_and_the_draws_are_the_same(model_and_studies, reads, budget, monkeypatch):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", budget)
    model, studies = model_and_studies
    model.cache_features(studies)
    model.train()
    batches = studies[:2], studies[2:]

    def features():
        return [model.features(batch) for batch in batches], torch.get_rng_state()

    torch.manual_seed(0)
    expected = features()
    assert reads
    torch.manual_seed(0)
    for batch in batches:
        model.prefetch(batch)
    finish_reading(model)
    reads.clear()
    torch.testing.assert_close(features(), expected, rtol=0, atol=0)
    assert not reads


@pytest.mark.parametrize("content", [None, b"no image"])
def test_an_unreadable_file_gives_the_same_error(model_and_studies, tmp_path, content):
    model, studies = model_and_studies
    model.cache_features(studies)
    bad = replace(studies[0], folder=tmp_path, image_names=(studies[0].images[0].name,))
    if content:
        bad.images[0].write_bytes(content)
    batch, messages = [studies[1], bad], []
    for ahead in ([], batch):
        model.train().prefetch(ahead)
        with pytest.raises(UserError, match=bad.image_names[0]) as refusal:
            model.features(batch)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_what_one_command_read_ahead_never_reaches_the_next(model_and_studies, tmp_path):
    model, (old, new, *_) = model_and_studies
    study = replace(old, folder=tmp_path, image_names=(old.images[0].name,))
    shutil.copy(old.images[0], study.images[0])
    model.cache_features([study])
    model.prefetch([study])
    finish_reading(model)
    shutil.copy(new.images[0], study.images[0])
    model.cache_features([study])
    torch.testing.assert_close(model.features([study])[0], model.features([new])[0])


def test_features_read_for_validation_are_not_used_in_augmented_training(phantoms):
    studies = phantoms[:2]
    model = tiny_model(studies, changes=FROZEN | {"model.augment": True})
    model.cache_features(studies)
    plain = model.features(studies)[0]
    model.prefetch(studies)
    finish_reading(model)
    assert not model.train().features(studies)[0].equal(plain)


def test_pictures_too_large_to_hold_are_opened_when_they_are_cropped(phantoms, monkeypatch):
    model, views = tiny_model(phantoms[:4], changes={"model.augment": True}).train(), []
    for room, held in (2**27, 4), (1, 1):
        monkeypatch.setattr(xray_encoder, "_MOST_OPEN_PIXELS", room)
        assert len(model.encoder._open([study.images[0] for study in phantoms[:4]])) == held
        torch.manual_seed(0)
        views.append(model.features(phantoms[:4]))
    torch.testing.assert_close(*views, rtol=0, atol=0)


def test_the_cache_is_built_while_the_next_files_are_read(phantoms, reads):
    model, read_by_then = tiny_model(phantoms[:12], changes=FROZEN), []

    def count(*_):
        finish_reading(model)
        read_by_then.append(len(reads))

    model.encoder.backbone.register_forward_hook(count)
    model.cache_features(phantoms[:12])
    assert read_by_then == [8, 12, 12]


def test_no_batch_visits_a_cached_volume_s_files(volumes, monkeypatch):
    model = tiny_model(volumes, "ct2rep")
    model.cache_features(volumes)
    monkeypatch.setattr(ct_encoder, "volume_digest", None)
    assert len(model.features(volumes)) == len({*map(model.input_fingerprint, volumes)}) == 4


def test_only_the_latest_batches_are_held_and_a_copy_holds_none():
    ahead, state = ReadAhead(), ["early"]

    def read(_):
        return state[0]

    for number in range(5):
        ahead.start(read, [number])
    ahead._reader.submit(int).result()
    state[0] = "late"
    assert copy.deepcopy(ahead).take(read, [4]) == "late"
    assert [ahead.take(read, [number]) for number in range(5)] == ["late"] * 2 + ["early"] * 3


def test_a_second_process_starts_halfway_through_the_sights_and_repeats_none(phantoms, monkeypatch):
    cache, studies, seen = SightCache("test"), {s.id: s for s in phantoms[:8]}, []

    def see(some):
        seen.extend(some)
        return ({"states": torch.zeros(1)} for _ in some)

    cache.fill({phantoms[0].id: phantoms[0]}, see)
    monkeypatch.setattr("radwright.core.processes.count", lambda: 2)
    monkeypatch.setattr("radwright.core.processes.rank", lambda: 1)
    cache.fill(studies, see)
    assert seen == [phantoms[0], *phantoms[4:8], *phantoms[1:4]]
    assert all(map(cache.get, studies))
