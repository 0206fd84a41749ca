SIZES = {
    "promptmrg": {
        "model.backbone": "scratch",
        "model.image_size": 32,
        "model.width": 48,
        "model.feed_forward_width": 48,
        "model.heads": 2,
        "model.decoder_layers": 1,
        "model.max_tokens": 128,
        "model.memory_width": 8,
        "model.neighbours": 3,
    }
}
