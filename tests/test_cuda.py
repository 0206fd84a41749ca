"""Every family on a GPU, in bf16 and in fp16."""

import math
import warnings
from contextlib import contextmanager

import pytest
import torch
from tiny import FP32, SIZES

import radwright
from radwright.core.device import choose_device
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.models.checkpoint import Checkpoint
from radwright.models.decoding import Decoding
from radwright.models.interface import FAMILIES
from radwright.preferences.pair import Pair
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PLACE = "cuda"
SHORT = {"decoding.max_tokens": 16}


@pytest.fixture(scope="module", params=list(FAMILIES))
def family(request):
    return request.param


@pytest.fixture(scope="module", params=["bf16", "fp16"])
def on_gpu(request):
    if request.param == "bf16" and not torch.cuda.is_bf16_supported():
        pytest.skip("this GPU has no bf16")
    return {"device.name": PLACE, "device.precision": request.param}


@pytest.fixture(scope="module")
def table(family, phantom_table, phantoms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    if FAMILIES[family].reads == "xray":
        return phantom_table
    if FAMILIES[family].reads == "ct":
        return write_ct_phantoms(folder / "ct", 40, seed=0)
    rows = [
        {"split": s.split, "findings": s.findings, "impression": s.findings.split(". ")[0]}
        for s in phantoms
    ]
    write_table(folder / "studies.csv", rows)
    return folder / "studies.csv"


@pytest.fixture(scope="module")
def studies(table):
    return read_studies(table).studies[:4]


@pytest.fixture(scope="module")
def base(family, on_gpu, table, tmp_path_factory):
    settings = SIZES[family] | on_gpu | SHORT | {"train.epochs": 1, "train.batch_size": 8}
    return radwright.train(table, tmp_path_factory.mktemp("base"), model=family, settings=settings)


def opened(checkpoint, settings):
    return Checkpoint.load(checkpoint, choose_device(settings)).model


@contextmanager
def synchronisations():
    """A list of warnings, which gains one each time that the host waits for the GPU."""
    with warnings.catch_warnings(record=True) as waits:
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", ".*synchronizing CUDA operation")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield waits
        finally:
            torch.cuda.set_sync_debug_mode("default")


def test_it_trains_aligns_and_writes_and_a_cpu_opens_the_result(base, on_gpu, table, tmp_path):
    settings = on_gpu | {"align.epochs": 1}
    aligned = radwright.align(base, table, tmp_path / "aligned", settings=settings)
    ids = [study.id for study in read_studies(table).in_split("val")]
    for device in on_gpu, FP32:
        assert list(radwright.generate(aligned, table, split="val", settings=device)) == ids

    loaded = Checkpoint.load(aligned, choose_device(FP32))
    assert loaded.stages[0]["precision"] == on_gpu["device.precision"]
    assert math.isfinite(loaded.stages[0]["kept"]["val/loss"])
    assert all(weights.isfinite().all() for weights in loaded.model.parameters())


@torch.no_grad()
def test_its_log_probabilities_are_close_to_a_cpu_s(base, on_gpu, studies):
    def scores(settings):
        model = opened(base, settings)
        with model.device.autocast():
            return model.log_probs(model.encode(studies), [s.findings for s in studies], range(4))

    half = scores(on_gpu)
    assert (half.device.type, half.dtype) == (PLACE, torch.float32)
    assert half.tolist() == pytest.approx(scores(FP32).tolist(), abs=0.2, rel=0.03)


def test_the_first_preference_loss_is_ln_2(base, on_gpu, studies):
    model, settings = opened(base, on_gpu), AlignSettings(epochs=1, learning_rate=1e-3)
    pairs = [Pair(s.id, s.findings, "Marked effusion.", "") for s in studies]
    model.freeze_for_alignment()
    model.cache_features(studies)
    objective = Preference(model, pairs, {study.id: study for study in studies}, settings)
    with model.device.autocast():
        loss = objective(range(4))["loss"]
    assert loss.item() == pytest.approx(math.log(2), abs=0.05)


@torch.no_grad()
@pytest.mark.parametrize("how", [{"beams": 1}, {"beams": 3}, {"temperature": 1}], ids=str)
def test_the_host_does_not_wait_for_the_gpu_at_each_token(family, base, on_gpu, studies, how):
    model = opened(base, on_gpu)

    def waits_in_writing(tokens):
        with model.device.autocast():
            condition = model.encode(studies)
            with synchronisations() as waits:
                model.generate(condition, Decoding(min_tokens=tokens, max_tokens=tokens, **how))
        return len(waits)

    few, many = waits_in_writing(8), waits_in_writing(40)
    assert few > 0  # the texts themselves are waited for, or nothing is being counted
    assert many - few < 40 - 8
