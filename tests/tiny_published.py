"""Tiny random networks under the names that torchvision and R2Gen's authors give their weights."""

import torch
from torch import nn

FEATURE_WIDTH = 24


class Bottleneck(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        inner = outputs // 4
        self.conv1, self.bn1 = convolution(inputs, inner, 1)
        self.conv2, self.bn2 = convolution(inner, inner, 3, stride)
        self.conv3, self.bn3 = convolution(inner, outputs, 1)
        projection = convolution(inputs, outputs, 1, stride) if inputs != outputs else ()
        self.downsample = nn.Sequential(*projection)

    def forward(self, maps):
        inner = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())).relu()
        return (self.bn3(self.conv3(inner)) + self.downsample(maps)).relu()


def convolution(inputs, outputs, size, stride=1):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    norm = nn.BatchNorm2d(outputs)
    for values in (norm.weight, norm.running_var):
        nn.init.uniform_(values, 0.7, 1.3)
    for values in (norm.bias, norm.running_mean):
        nn.init.normal_(values, std=0.1)
    return layer, norm


def resnet():
    """Its children up to the last stage, as R2Gen keeps them."""
    torch.manual_seed(0)
    stages = [
        nn.Sequential(
            Bottleneck(inputs, outputs, stride),
            *(Bottleneck(outputs, outputs, 1) for _ in range(depth - 1)),
        )
        for inputs, outputs, stride, depth in [
            (4, 8, 1, 1),
            (8, 12, 2, 2),
            (12, 16, 2, 3),
            (16, FEATURE_WIDTH, 2, 1),
        ]
    ]
    stem = *convolution(3, 4, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    return nn.Sequential(*stem, *stages).eval()


def r2gen_encoder_decoder(rows, width=16, inner=20, slots=2, encoder_layers=1, decoder_layers=2):
    square = width, width
    linears = {"att_embed.0": (width, FEATURE_WIDTH), "logit": (rows, width)}
    linears |= {f"model.rm.mlp.{n}": square for n in (0, 2)}
    linears |= {f"model.rm.{gates}": (2 * width, width) for gates in "WU"}
    attentions, norms = ["model.rm.attn"], ["model.encoder.norm", "model.decoder.norm"]
    for stack, depth, kinds in [
        ("encoder", encoder_layers, ["self"]),
        ("decoder", decoder_layers, ["self", "src"]),
    ]:
        for layer in (f"model.{stack}.layers.{n}" for n in range(depth)):
            attentions += [f"{layer}.{kind}_attn" for kind in kinds]
            norms += [f"{layer}.sublayer.{n}.norm" for n in range(len(kinds) + 1)]
            linears[f"{layer}.feed_forward.w_1"] = inner, width
            linears[f"{layer}.feed_forward.w_2"] = width, inner
    linears |= {f"{name}.linears.{n}": square for name in attentions for n in range(4)}
    for norm in (name for name in norms if name.startswith("model.decoder.layers")):
        for mlp in (f"{norm}.mlp_gamma", f"{norm}.mlp_beta"):
            linears |= {f"{mlp}.0": (width, slots * width), f"{mlp}.2": square}

    shapes = {f"{name}.weight": shape for name, shape in linears.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in linears.items()}
    shapes |= {f"{name}.{part}": (width,) for name in norms for part in ("gamma", "beta")}
    shapes["model.tgt_embed.0.lut.weight"] = rows, width
    shapes["model.tgt_embed.1.pe"] = 1, 50, width
    torch.manual_seed(0)
    return {f"encoder_decoder.{name}": 0.2 * torch.randn(shape) for name, shape in shapes.items()}
