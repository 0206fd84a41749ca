"""An EKAGen small enough to train inside a test."""

SIZES = {
    "ekagen": {
        "model.backbone": "scratch",
        "model.train_backbone": False,
        "model.image_size": 32,
        "model.width": 32,
        "model.feed_forward_width": 32,
        "model.heads": 2,
        "model.encoder_layers": 1,
        "model.decoder_layers": 1,
        "model.patch_dropout": 0.1,
        "model.distillation": 0.02,
        "model.min_word_count": 1,
        "model.max_tokens": 48,
    }
}
