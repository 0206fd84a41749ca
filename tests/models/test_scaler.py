import pytest
import torch

from radwright.models.scaler import FeatureScaler


def test_each_place_is_standardised_on_its_own_and_keeps_a_code():
    torch.manual_seed(0)
    views = torch.randn(500, 2, 300) * torch.tensor([[1], [4]]) + torch.tensor([[5], [-9]])
    scaler = FeatureScaler(2, 300)
    assert scaler(views).equal(views)
    scaler.fit(views)
    std, mean = torch.std_mean(scaler(views), 0)
    assert std.numpy() == pytest.approx(1, abs=0.01)
    assert mean.std(1).tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert scaler(views.view(250, 4, 300)).equal(scaler(views).view(250, 4, 300))


def test_a_feature_that_never_varied_stays_bounded():
    scaler = FeatureScaler(1, 2)
    scaler.fit([torch.tensor([[0.0, 1.0], [0.0, -1.0]])])
    assert scaler(torch.ones(1, 1, 2)).abs().max() < 200
