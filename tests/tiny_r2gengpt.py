"""R2GenGPT, small enough to train inside a test."""

SIZES = {
    "r2gengpt": {
        "model.backbone": "scratch",
        "model.image_size": 32,
        "model.language_model": "scratch",
        "model.mode": "shallow",
        "model.visual_tokens": 2,
    }
}
