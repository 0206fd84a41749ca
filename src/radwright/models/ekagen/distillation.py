"""The loss that draws a student towards its teacher."""

from torch import Tensor
from torch.nn import functional

TEMPERATURE = 4


def distillation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """T² · KL(teacher ‖ student), both softened by T, summed over [tokens, V] log-probabilities."""
    softened = [(log_probs / TEMPERATURE).log_softmax(-1) for log_probs in (student, teacher)]
    return TEMPERATURE**2 * functional.kl_div(
        softened[0], softened[1], reduction="sum", log_target=True
    )
