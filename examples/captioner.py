"""Stands for your own code: a plain PyTorch captioner, and the script that trains it.

python examples/captioner.py TABLE WEIGHTS
"""

import csv
import re
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

PAD, START, END, UNKNOWN = range(4)
IMAGE_SIZE = 64


class Captioner(nn.Module):
    def __init__(self, word_count, width=64):
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(1, 16, 8, stride=8),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * (IMAGE_SIZE // 8) ** 2, width),
        )
        self.embedding = nn.Embedding(word_count, width)
        self.decoder = nn.GRU(width, width, batch_first=True)
        self.head = nn.Linear(width, word_count)

    def forward(self, image_features, tokens):
        states, _ = self.decoder(self.embedding(tokens) + image_features[:, None])
        return self.head(states)


def split_words(text):
    return re.findall(r"\w+|\S", text.lower())


def read_picture(path):
    picture = Image.open(path).convert("L").resize((IMAGE_SIZE, IMAGE_SIZE))
    return torch.tensor(np.array(picture))[None] / 255


def train(table, weights, steps=300):
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    reports = [split_words(row["findings"]) for row in rows]
    words = ["<pad>", "<start>", "<end>", "<unk>", *sorted(set().union(*reports))]
    texts = [torch.tensor([START, *map(words.index, report), END]) for report in reports]
    tokens = nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=PAD)
    pixels = torch.stack([read_picture(table.parent / row["images"]) for row in rows])

    torch.manual_seed(0)
    network = Captioner(len(words))
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-2)
    for batch in torch.randint(len(rows), (steps, 16)):
        logits = network(network.encoder(pixels[batch]), tokens[batch, :-1])
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits.mT, tokens[batch, 1:], ignore_index=PAD).backward()
        optimizer.step()
    torch.save({"words": words, "state_dict": network.state_dict()}, weights)


if __name__ == "__main__":
    train(*map(Path, sys.argv[1:]))
