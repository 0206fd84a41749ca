"""What resuming, accumulation and several processes need of every family's training step."""

import copy

import pytest
import torch
from tiny import tiny_model
from torch import nn

from radwright.imaging.phantoms import write_ct_phantoms
from radwright.models.interface import FAMILIES, Lessons
from radwright.studies.table import read_studies

NO_DRAWS = {"promptmrg": {"model.image_dropout": 0}}


@pytest.fixture(scope="module", params=list(FAMILIES))
def family(request):
    return request.param


@pytest.fixture(scope="module")
def studies(family, phantoms, tmp_path_factory):
    if FAMILIES[family].reads != "ct":
        return [study for study in phantoms if study.split == "train"][:6]
    return read_studies(write_ct_phantoms(tmp_path_factory.mktemp("ct") / "ct", 6, seed=0)).studies


def ready(family, studies, changes=None):
    """With an untaught teacher, where the family has one."""
    model = tiny_model(studies, family, changes)
    model.prepare(studies)
    model.build_aids(Lessons(studies, [study.findings for study in studies], lambda _: None))
    return model.train()


def loss_of(model, studies):
    return model.loss(model.encode(studies), [study.findings for study in studies])


@torch.no_grad()
def test_the_loss_is_a_sum_over_studies(family, studies):
    model = ready(family, studies, {"model.dropout": 0, **NO_DRAWS.get(family, {})})
    for part in model.modules():
        if isinstance(part, nn.Dropout | nn.BatchNorm2d):
            part.eval()
    in_parts = loss_of(model, studies[:1]) + loss_of(model, studies[1:])
    assert in_parts.item() == pytest.approx(loss_of(model, studies).item(), rel=1e-4)


def test_a_step_depends_only_on_the_state_and_torchs_generator(family, studies):
    model = ready(family, studies)
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], 1e-4)
    loss_of(model, studies[:3]).backward()
    optimizer.step()
    with torch.no_grad():
        model.eval().end_epoch(studies, [study.findings for study in studies])
    state, draws = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    uninterrupted = loss_of(model.train(), studies[3:])

    resumed = ready(family, studies)
    resumed.load_state_dict(state)
    torch.set_rng_state(draws)
    assert loss_of(resumed, studies[3:]).equal(uninterrupted)
