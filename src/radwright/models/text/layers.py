"""Finding and freezing the layers of any transformers stack."""

from torch import nn

from radwright.core.errors import UserError


def freeze_last_layers(stack: nn.Module, count: int) -> None:
    lists = [part for part in stack.modules() if isinstance(part, nn.ModuleList)]
    layers = max(lists, key=lambda found: sum(p.numel() for p in found.parameters()))
    if count >= len(layers):
        raise UserError(
            f"freeze_last is {count}, and the model has {len(layers)} layers a stack. Lower it."
        )
    for layer in list(layers)[len(layers) - count :]:
        layer.requires_grad_(False)
