import pytest
import torch
from transformers import ResNetConfig, ResNetModel

from radwright.models.backbone import Backbone
from radwright.models.onednn import has_onednn

pytestmark = pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="needs oneDNN on x86")


def frozen_backbone(**config):
    torch.manual_seed(0)
    sizes = {"embedding_size": 16, "hidden_sizes": [16, 32], "depths": [2, 2]}
    backbone = Backbone(ResNetModel(ResNetConfig(**sizes, **config)), 32, [0.5], [0.25])
    for name, values in backbone.network.state_dict().items():
        if "normalization" in name and values.dim():
            values.uniform_(0.5, 1.5)
    return backbone.eval().requires_grad_(False)


def runs_its_own_layers(backbone):
    """Also checks that the features are the network's."""
    pixels, calls = torch.rand(3, 32, 32), []
    states = backbone.network((pixels[:, None].expand(-1, 3, -1, -1) - 0.5) / 0.25)[0]
    with backbone.network.register_forward_hook(lambda *_: calls.append(True)):
        features = backbone(pixels, None)
    assert (features - states.flatten(2).mT).abs().max() < 1e-4 * states.max()
    return bool(calls)


@pytest.mark.parametrize(
    "config", [{}, {"layer_type": "basic"}, {"downsample_in_bottleneck": True}], ids=str
)
def test_a_frozen_resnet_is_folded_and_gives_the_same_features(config):
    assert not runs_its_own_layers(frozen_backbone(**config))


def test_changed_weights_are_folded_again():
    backbone = frozen_backbone()
    assert not runs_its_own_layers(backbone)
    backbone.load_state_dict({name: 2 * each for name, each in backbone.state_dict().items()})
    assert not runs_its_own_layers(backbone)


def test_a_resnet_that_learns_or_has_another_activation_is_left_as_it_is():
    assert runs_its_own_layers(frozen_backbone().requires_grad_(True))
    assert runs_its_own_layers(frozen_backbone().train())
    assert runs_its_own_layers(frozen_backbone(hidden_act="gelu"))
