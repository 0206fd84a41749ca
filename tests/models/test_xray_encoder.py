import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers as hf
from tiny import FP32, tiny_model

from radwright import UserError
from radwright.core.device import choose_device
from radwright.models.backbone import Backbone
from radwright.models.scaler import FeatureScaler
from radwright.models.xray_encoder import XrayEncoder, XraySettings

pytestmark = pytest.mark.usefixtures("empty_cache")

CPU = choose_device(FP32)
VIT = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 8,
}
TEXT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
BACKBONES = {
    "vit": (hf.ViTConfig(**VIT), 17),
    "registers": (hf.Dinov2WithRegistersConfig(**VIT), 17),
    "clip": (hf.CLIPConfig(vision_config=VIT, text_config=TEXT), 17),
    "siglip": (hf.SiglipConfig(vision_config=VIT, text_config=TEXT), 16),
    "swin": (
        hf.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2),
        16,
    ),
    "resnet": (hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]), 16),
    "convnext": (hf.ConvNextConfig(num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]), 16),
}


def publish(config, folder):
    hf.AutoModel.from_config(config).save_pretrained(folder)
    preprocessing = {"size": {"shortest_edge": 32}, "image_mean": [0.4] * 3, "image_std": [0.2] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return str(folder)


def encoder(size=32, seed=0, **settings):
    torch.manual_seed(seed)
    return XrayEncoder(Backbone.load("scratch", size), XraySettings(**settings)).eval()


def images_encoded(xrays, studies):
    counts = []
    xrays.backbone.register_forward_hook(lambda _, inputs, __: counts.append(len(inputs[0])))
    xrays.cache_features(studies, CPU)
    xrays(studies)
    return sum(counts)


@pytest.mark.parametrize("name", BACKBONES)
def test_any_image_model_serves_and_survives_saving(name, phantoms, tmp_path):
    config, tokens = BACKBONES[name]
    xrays = XrayEncoder(Backbone.load(publish(config, tmp_path / "hub")), XraySettings())
    xrays.backbone.save(tmp_path / "saved")
    again = XrayEncoder(Backbone.load(str(tmp_path / "saved")), XraySettings())
    assert xrays(phantoms[:1])[0].shape == (tokens, 16)
    torch.testing.assert_close(again(phantoms[:2]), xrays(phantoms[:2]))


@pytest.mark.parametrize("name", ["vit", "registers", "clip"])
def test_a_transformer_can_be_cut_short(name, tmp_path):
    Backbone.load(publish(BACKBONES[name][0], tmp_path / "hub"), layers=1).save(tmp_path / "cut")
    assert Backbone.load(str(tmp_path / "cut")).network.config.num_hidden_layers == 1


def test_a_resnet_cannot_be_cut_short(tmp_path):
    with pytest.raises(UserError, match="cannot be cut"):
        Backbone.load(publish(BACKBONES["resnet"][0], tmp_path / "resnet"), layers=1)


def test_a_text_model_or_a_wrong_size_is_refused(tmp_path):
    with pytest.raises(UserError, match="not an image model"):
        Backbone.load(publish(hf.BertConfig(**TEXT), tmp_path / "bert"))
    with pytest.raises(UserError, match="does not take 48"):
        XrayEncoder(Backbone.load(publish(BACKBONES["vit"][0], tmp_path), 48), XraySettings())


def test_each_image_is_encoded_once_and_the_cache_changes_nothing(phantoms):
    uncached = encoder()(phantoms[:6])
    assert images_encoded(encoder(), phantoms[:6]) == 6
    xrays = encoder()
    assert images_encoded(xrays, phantoms[:8]) == 2
    torch.testing.assert_close(xrays(phantoms[:6]), uncached, rtol=0, atol=0)


@pytest.mark.parametrize("change", [{"size": 48}, {"seed": 1}, {"grid": 2}])
def test_other_weights_or_preprocessing_never_reuse_features(phantoms, change):
    images_encoded(encoder(), phantoms[:3])
    assert images_encoded(encoder(**change), phantoms[:3]) == 3


def test_a_changed_image_never_reuses_features(phantoms, tmp_path):
    study, xrays = replace(phantoms[0], folder=tmp_path, image_names=("a.png",)), encoder()
    for source in phantoms[:2]:
        shutil.copy(source.images[0], tmp_path / "a.png")
        xrays.cache_features([study], CPU)
        torch.testing.assert_close(xrays([study]), encoder()([source]))


def test_past_the_budget_features_are_recomputed(phantoms, monkeypatch, empty_cache):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", "0")
    assert images_encoded(encoder(), phantoms[:3]) == 3
    assert not list(empty_cache.rglob("*.npy"))


def test_augmentation_and_a_trained_backbone_bypass_the_cache(phantoms):
    augmented = encoder(augment=True).train()
    augmented.cache_features(phantoms[:1], CPU)
    assert not augmented(phantoms[:1])[0].equal(augmented(phantoms[:1])[0])
    trained = encoder(train_backbone=True)
    trained.cache_features(phantoms[:1], CPU)
    assert trained(phantoms[:1])[0].requires_grad


def test_a_frozen_backbone_keeps_its_batch_norms(phantoms):
    xrays = encoder().train()
    before = xrays.fingerprint(CPU)
    xrays(phantoms[:4])
    assert xrays.fingerprint(CPU) == before


def test_a_backbone_published_without_its_pooler_has_a_steady_cache_key(tmp_path):
    publish(BACKBONES["vit"][0], tmp_path)
    hf.ViTForImageClassification(BACKBONES["vit"][0]).save_pretrained(tmp_path)
    first, second = (XrayEncoder(Backbone.load(str(tmp_path)), XraySettings()) for _ in range(2))
    assert first.fingerprint(CPU) == second.fingerprint(CPU)


def test_a_backbone_that_masks_patches_is_refused(tmp_path):
    with pytest.raises(UserError, match="at random"):
        XrayEncoder(Backbone.load(publish(hf.ViTMAEConfig(**VIT), tmp_path)), XraySettings())


def test_only_a_backbone_that_is_not_a_checkpoint_s_is_known_to_be_fixed(base_checkpoint, tmp_path):
    (tmp_path / "link").symlink_to(base_checkpoint / "backbone")
    (tmp_path / "backbone").mkdir()
    ours = base_checkpoint / "backbone", tmp_path / "link", tmp_path / "moved" / "backbone"
    assert not any(encoder(backbone=str(folder)).fixed for folder in ours)
    assert encoder(backbone=str(tmp_path / "backbone")).fixed
    assert encoder(backbone="facebook/dinov2-small").fixed


def test_the_scaler_is_fitted_as_if_all_features_were_held(phantoms):
    views = replace(phantoms[0], image_names=phantoms[0].image_names + phantoms[9].image_names)
    studies = [views, *phantoms[1:6]]
    model = tiny_model(studies, changes={"model.train_backbone": False})
    scaler = FeatureScaler(*model.features(phantoms[:1])[0].shape)
    model.fit_scaler(scaler, studies)
    held = torch.cat([model.features([s])[0] for s in studies]).view(-1, *scaler.scale.shape)
    spread = held.std(0, correction=0).clamp(min=0.01 * held.std())
    torch.testing.assert_close(scaler.scale, 1 / spread, rtol=1e-3, atol=0)


def test_features_are_cached_in_bf16_too(phantoms):
    xrays, device = encoder(), choose_device(FP32 | {"device.precision": "bf16"})
    with device.autocast():
        uncached = xrays(phantoms[:6])
    xrays.cache_features(phantoms[:6], device)
    torch.testing.assert_close(xrays(phantoms[:6]), uncached, rtol=0, atol=0)
