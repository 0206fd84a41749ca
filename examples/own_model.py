"""Align a PyTorch model that you have already trained.

python examples/own_model.py WEIGHTS TABLE FOLDER
"""

import sys
from pathlib import Path

import torch
from captioner import END, IMAGE_SIZE, PAD, START, UNKNOWN, Captioner, split_words

import radwright


class MyModel(radwright.CustomModel):
    start_token, end_token, banned_tokens = START, END, (PAD, START, UNKNOWN)
    image_size = IMAGE_SIZE

    def __init__(self, words):
        super().__init__(words=words)  # kept in the checkpoint, to build the model again
        self.network = Captioner(len(words))
        self.words = words
        self.ids = {word: number for number, word in enumerate(words)}

    def encode_images(self, pixels):  # one study: [views, 1, size, size], from 0 to 1
        return self.network.encoder(pixels).mean(0)

    def logits(self, features, tokens):  # [texts, length, words]
        return self.network(features, tokens)

    def tokenize(self, text):
        return [self.ids.get(word, UNKNOWN) for word in split_words(text)]

    def detokenize(self, tokens):
        return " ".join(self.words[token] for token in tokens)


if __name__ == "__main__":
    weights, table, folder = map(Path, sys.argv[1:])
    radwright.register_model("my-model", MyModel)

    saved = torch.load(weights, weights_only=True)
    model = MyModel(saved["words"])
    model.network.load_state_dict(saved["state_dict"])
    base = model.save_checkpoint(folder / "base", "my-model")

    aligned = radwright.align(base, table, folder / "aligned", method="rrg-dpo")
    radwright.generate(aligned, table, folder / "reports.csv", split="val")
