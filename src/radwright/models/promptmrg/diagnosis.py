"""The diagnosis branch: a state for each finding, learnt with adaptive logit adjustment."""

import torch
from torch import Tensor, nn

from radwright.models.promptmrg.bank import Retrieved
from radwright.models.promptmrg.memory import Memory
from radwright.models.promptmrg.settings import PromptSettings
from radwright.models.promptmrg.states import FINDINGS, POSITIVE, STATES

_LOWEST_PRIOR = 1e-3


class Diagnosis(nn.Module):
    """Logits are [studies, states, findings].

    In training each positive logit is lowered by its finding's log prior, so the branch must push
    harder for the findings that it is poor at. That push is left in when it predicts.
    """

    log_priors: Tensor
    """For the epoch to come."""
    learnt_log_priors: Tensor
    """Those under which the present weights were learnt."""

    def __init__(self, settings: PromptSettings, feature_width: int) -> None:
        super().__init__()
        self._threshold = settings.positive_threshold
        self._reads_patches = settings.diagnose_from != "probe"
        self._reads_probe = settings.diagnose_from != "patches"
        image_width = self._reads_probe * len(FINDINGS) + self._reads_patches * feature_width
        self.memory = Memory(settings, image_width)
        self.dropout = nn.Dropout(settings.diagnosis_dropout)
        self.head = nn.Linear(image_width + settings.memory_width, len(STATES) * len(FINDINGS))
        self.register_buffer("log_priors", torch.zeros(len(FINDINGS)))
        self.register_buffer("learnt_log_priors", torch.zeros(len(FINDINGS)))

    def forward(self, mean_patch: Tensor, retrieved: Retrieved) -> Tensor:
        parts = [retrieved.probe] if self._reads_probe else []
        if self._reads_patches:
            parts.append(self.dropout(mean_patch))
        image = torch.cat(parts, 1)
        recalled = self.dropout(self.memory(image, retrieved.reports))
        logits: Tensor = self.head(torch.cat([image, recalled], 1))
        return logits.view(-1, len(STATES), len(FINDINGS))

    @torch.no_grad()
    def start(self, states: Tensor) -> None:
        """Begin at how common each of the training `states` is, moved only by the probe."""
        counts = nn.functional.one_hot(states, len(STATES)).sum(0).T.to(self.log_priors)
        self._set_priors(counts[POSITIVE], known=counts[POSITIVE] > 0)
        self.learnt_log_priors.copy_(self.log_priors)
        self.head.bias.copy_(_shift_positive((counts + 0.5).log(), -self.log_priors).flatten())
        weights = self.head.weight.zero_().unflatten(0, (len(STATES), -1))
        if self._reads_probe:
            weights[POSITIVE].diagonal().fill_(1)

    def adapt(self, logits: Tensor, states: Tensor) -> None:
        """Each prior becomes the mean probability given to the finding's true cases."""
        cases = states == POSITIVE
        confidence = (logits.softmax(1)[:, POSITIVE] * cases).sum(0) / cases.sum(0).clamp(min=1)
        self.learnt_log_priors.copy_(self.log_priors)
        self._set_priors(confidence, known=cases.any(0))

    def loss(self, logits: Tensor, states: Tensor) -> Tensor:
        """The mean over findings, summed over studies."""
        adjusted = _shift_positive(logits, self.log_priors)
        return nn.functional.cross_entropy(adjusted, states, reduction="sum") / len(FINDINGS)

    def predict(self, logits: Tensor) -> Tensor:
        """[studies, findings] of places in `STATES`."""
        chances = _shift_positive(logits, self.learnt_log_priors).softmax(1)[:, POSITIVE]
        return logits.argmax(1).masked_fill(chances > self._threshold, POSITIVE)

    def _set_priors(self, values: Tensor, known: Tensor) -> None:
        priors = (values / values.max()).nan_to_num().clamp(min=_LOWEST_PRIOR)
        self.log_priors.copy_(priors.log().where(known, self.log_priors))


def _shift_positive(logits: Tensor, shift: Tensor) -> Tensor:
    shifted = logits.clone()
    shifted[..., POSITIVE, :] += shift
    return shifted
