"""Three epochs of RRG-DPO at R2Gen's published size, against a plain loop.

Usage: python -m benchmarks DATA alignment

The plain loop is fp32 and padded, and runs the policy and a reference model for every text, each
with its image encoder. Ours starts from an empty cache, and its time includes filling it. Both use
the paper's settings and a study's first view, train the same decoder parameters and skip
validation. Weights are random, ResNet-101's included.

Budget: 5 minutes on two cores. The plain loop runs once, and ours at most twice.
"""

import copy
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from tempfile import mkdtemp

import numpy as np
import torch
from torch import Tensor
from transformers import ResNetConfig, ResNetModel

import radwright
from benchmarks.paper_size import plain_twin, precisions
from benchmarks.plain_r2gen import PlainR2Gen
from benchmarks.timing import Given, Row, Timing, race, timed
from radwright.core.device import choose_device
from radwright.imaging.xray import read_xray
from radwright.models.backbone import Backbone
from radwright.models.r2gen.model import R2Gen
from radwright.models.r2gen.settings import PAPER
from radwright.models.vocabulary import Vocabulary
from radwright.models.xray_encoder import XrayEncoder
from radwright.preferences.pair import Pair
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.training.loop import fit
from radwright.training.losses import Rewards, preference_loss
from radwright.training.objectives import Preference
from radwright.training.settings import AlignSettings, align_settings

PACKAGES = ("torch", "transformers")
PAIR_COUNT = 64
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def plain_alignment(
    resnet: ResNetModel,
    policy: PlainR2Gen,
    vocabulary: Vocabulary,
    pairs: Sequence[Pair],
    studies: dict[str, Study],
    settings: AlignSettings,
) -> list[float]:
    reference = copy.deepcopy(policy).requires_grad_(False)
    policy.att_embed.requires_grad_(False)
    policy.model.encoder.requires_grad_(False)
    optimizer = torch.optim.AdamW(
        policy.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
    )

    def reward(pixels: Tensor, texts: list[str]) -> Tensor:
        tokens = [vocabulary.encode(text)[: PAPER.max_tokens - 1] for text in texts]
        new, old = (
            network.log_probs(resnet(pixels).last_hidden_state.flatten(2).mT, tokens)
            for network in (policy, reference)
        )
        return (new - old) * torch.tensor([bool(text) for text in texts])

    epoch_losses = []
    for _ in range(settings.epochs):
        total = 0.0
        for numbers in torch.randperm(len(pairs)).split(settings.batch_size):
            batch = [pairs[n] for n in numbers]
            grey = torch.from_numpy(
                np.stack([read_xray(studies[p.id].images[0], 224) for p in batch])
            )
            pixels = (grey[:, None] - torch.tensor(MEAN).view(3, 1, 1)) / torch.tensor(STD).view(
                3, 1, 1
            )
            texts = ([getattr(pair, role) for pair in batch] for role in Rewards._fields)
            losses = preference_loss(
                Rewards(*(reward(pixels, of_role) for of_role in texts)),
                beta=settings.beta,
                chosen_weight=settings.chosen_weight,
                sub_preferred_weight=settings.sub_preferred_weight,
            )
            losses.mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            total += losses.sum().item()
        epoch_losses.append(total / len(pairs))
    return epoch_losses


def our_alignment(
    model: R2Gen, pairs: Sequence[Pair], studies: dict[str, Study], settings: AlignSettings
) -> list[float]:
    model.freeze_for_alignment()
    model.cache_features([studies[pair.id] for pair in pairs])
    outcome = fit(model, Preference(model, pairs, studies, settings), settings, None, seed=0)
    return [figures["loss"] for figures in outcome.history]


def measure(given: Given) -> Iterator[Row]:
    table = given.data / "cxr" / "studies.csv"
    training = read_studies(table).in_split("train")
    studies = {study.id: replace(study, image_names=study.image_names[:1]) for study in training}
    all_pairs = radwright.pairs(table, settings={"pairs.normal_share": 1})
    pairs = [
        all_pairs[n] for n in np.random.default_rng(0).permutation(len(all_pairs))[:PAIR_COUNT]
    ]
    vocabulary = Vocabulary.learn([s.findings for s in studies.values()], PAPER.cleaning, 3)
    settings = align_settings("rrg-dpo", "paper", len(pairs), PAPER.width, {})

    torch.manual_seed(0)
    resnet = ResNetModel(ResNetConfig(depths=[3, 4, 23, 3])).requires_grad_(False)
    for name, gain in resnet.named_parameters():  # or untrained features grow with every block
        if name.endswith("layer.2.normalization.weight"):
            gain.fill_(0.1)
    xrays = XrayEncoder(Backbone(copy.deepcopy(resnet), 224, MEAN, STD), PAPER)
    model = R2Gen(PAPER, xrays, vocabulary)
    plain = plain_twin(model.transformer)

    def ours(precision: str) -> Timing[list[float]]:
        os.environ["RADWRIGHT_CACHE"] = mkdtemp(dir=given.scratch)
        device = choose_device({"device.name": "cpu", "device.precision": precision})
        fresh = copy.deepcopy(model).place_on(device)
        return timed(lambda: our_alignment(fresh, pairs, studies, settings))

    fast = race({name: partial(ours, name) for name in precisions()}, min(given.rounds, 2))
    resnet_clock = []
    resnet.register_forward_pre_hook(lambda *_: resnet_clock.append(-time.perf_counter()))
    resnet.register_forward_hook(lambda *_: resnet_clock.append(time.perf_counter()))
    slow = timed(
        lambda: plain_alignment(resnet.eval(), plain, vocabulary, pairs, studies, settings)
    )
    work = f"Aligning R2Gen on {len(pairs)} pairs for {settings.epochs} epochs"
    for name, timing in fast.items():
        remark = f"Loss by epoch: {_listed(timing.result)}; plain {_listed(slow.result)}"
        yield Row(f"{work}, {name}", timing.seconds, "The plain loop", slow.seconds, remark)
    yield Row(
        f"{work}, fp32",
        fast["fp32"].seconds,
        "The plain loop, if it ran the ResNet once a batch",
        slow.seconds - sum(resnet_clock) * 5 / 6,
        "The same run, less five of its six ResNet passes",
    )


def _listed(losses: Sequence[float]) -> str:
    return ", ".join(f"{loss:.4f}" for loss in losses)
