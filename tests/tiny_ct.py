"""CT models small enough to train inside a test."""

VIT = {
    "model.slices": 8,
    "model.image_size": 12,
    "model.patch_slices": 4,
    "model.patch_size": 6,
    "model.vit_width": 32,
    "model.vit_heads": 1,
    "model.vit_layers": 1,
}
SIZES = {
    "ct2rep": VIT
    | {
        "model.width": 32,
        "model.feed_forward_width": 32,
        "model.heads": 2,
        "model.decoder_layers": 1,
        "model.dropout": 0,
        "model.patch_dropout": 0,
        "model.min_word_count": 1,
        "model.max_tokens": 48,
    },
    "3d-ct-gpt": VIT | {"model.language_model": "scratch", "model.dropout": 0, "model.pooling": 1},
}
