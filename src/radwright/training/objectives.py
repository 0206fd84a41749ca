"""What the loop minimises: the supervised loss, or a preference loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from radwright.core import processes
from radwright.core.cache import RowCache, digest
from radwright.core.sequences import in_batches
from radwright.models.interface import ReportModel
from radwright.preferences.pair import Pair
from radwright.studies.study import Study
from radwright.training.losses import Rewards, preference_loss
from radwright.training.settings import AlignSettings


class Objective(ABC):
    model: ReportModel[Any]
    _studies: Sequence[Study]
    _texts: Sequence[Any]
    lengths: Sequence[int]
    """Each sample's tokens, so that batches can go by length."""
    stochastic: bool
    """Whether dropout, augmentation and batch-norm updates are on."""

    @abstractmethod
    def __call__(self, samples: Sequence[int]) -> Mapping[str, Tensor]:
        """The `loss`, and other figures to log, each as a mean over these samples."""

    def end_epoch(self) -> None:  # noqa: B027
        """Called after each pass over the samples."""

    def prefetch(self, samples: Sequence[int]) -> None:
        self.model.prefetch([self._studies[n] for n in samples])

    def fingerprint(self) -> str:
        return digest(self._sample_keys())

    def _sample_keys(self) -> list[str]:
        return [
            digest(self.model.input_fingerprint(study), texts)
            for study, texts in zip(self._studies, self._texts, strict=True)
        ]


class Supervised(Objective):
    stochastic = True

    def __init__(
        self,
        model: ReportModel[Any],
        studies: Sequence[Study],
        section: str,
        val: Sequence[Study] = (),
    ) -> None:
        self.model = model
        self._val = val, [study.text(section) for study in val]
        self._studies = studies
        self._texts = [study.text(section) for study in studies]
        self.lengths = [model.token_count(text) for text in self._texts]
        self._mean_length = sum(self.lengths) / len(studies)

    def __call__(self, samples: Sequence[int]) -> Mapping[str, Tensor]:
        condition = self.model.encode([self._studies[n] for n in samples])
        loss = self.model.loss(condition, [self._texts[n] for n in samples])
        # Batches go by length. Dividing by a batch's own tokens would favour short reports,
        # which are mostly the normal ones.
        return {"loss": loss / (len(samples) * self._mean_length)}

    @torch.no_grad()
    def end_epoch(self) -> None:
        with self.model.device.autocast():
            self.model.eval().end_epoch(*self._val)


class Preference(Objective):
    """The reference policy is the model as it is now, so no second copy is ever held."""

    stochastic = False

    def __init__(
        self,
        model: ReportModel[Any],
        pairs: Sequence[Pair],
        studies: Mapping[str, Study],
        settings: AlignSettings,
    ) -> None:
        self.model = model
        self._settings = settings
        self._studies = [studies[pair.id] for pair in pairs]
        self._texts = [(pair.chosen, pair.rejected, pair.sub_preferred) for pair in pairs]
        self.lengths = [max(map(model.token_count, t)) for t in self._texts]
        self._reference = self._score_reference()

    def __call__(self, samples: Sequence[int]) -> Mapping[str, Tensor]:
        settings = self._settings
        now, reference = self._log_probs(samples), self._reference[samples]
        # The penalties start at no drift, so rounding alone would say which act in the first step.
        unmoved = torch.isclose(now, reference, rtol=1e-6, atol=1e-4)
        drift = now - torch.where(unmoved, now.detach(), reference)
        rewards = Rewards(*drift.unbind(1))
        losses = preference_loss(
            rewards,
            beta=settings.beta,
            chosen_weight=settings.chosen_weight,
            sub_preferred_weight=settings.sub_preferred_weight,
        )
        margins = rewards.chosen - rewards.rejected
        return {
            "loss": losses.mean(),
            "rewards/chosen": settings.beta * rewards.chosen.mean(),
            "rewards/rejected": settings.beta * rewards.rejected.mean(),
            "rewards/margins": settings.beta * margins.mean(),
            "rewards/accuracies": (margins > 0).float().mean(),
            "drift/chosen": rewards.chosen.mean(),
            "drift/sub_preferred": rewards.sub_preferred.mean(),
        }

    def _log_probs(self, samples: Sequence[int]) -> Tensor:
        """[pairs, 3], from one encoding of each study. An empty text scores 0."""
        wanted = [(owner, text) for owner, n in enumerate(samples) for text in self._texts[n]]
        distinct = list(dict.fromkeys((owner, text) for owner, text in wanted if text))
        owners, texts = zip(*distinct, strict=True)
        condition = self.model.encode([self._studies[n] for n in samples])
        scored = functional.pad(self.model.log_probs(condition, texts, owners), (0, 1))
        place_of = {key: place for place, key in enumerate(distinct)}
        return scored[[place_of.get(key, -1) for key in wanted]].view(-1, 3)

    @torch.no_grad()
    def _score_reference(self) -> Tensor:
        model = self.model.eval()

        def compute(samples: Sequence[int]) -> NDArray[np.float32]:
            with model.device.autocast():
                return self._log_probs(samples).cpu().numpy()

        order, batch_size = np.argsort(self.lengths).tolist(), self._pass_size
        if model.device.sharded:  # a cache would let one process skip what another runs
            scores = np.concatenate(processes.in_step(in_batches(order, batch_size), compute))
            scores = scores[np.argsort(order)]
        else:
            keys, cache = self._sample_keys(), RowCache("reference", model.fingerprint())
            by_length = {keys[n]: n for n in order}
            cache.fill(by_length, compute, batch_size=batch_size, task="Scoring the reference")
            scores = cache.rows(keys)
        return torch.from_numpy(scores).to(model.device.place)

    @property
    def _pass_size(self) -> int:
        passes = self._settings.accumulation * processes.count()
        return -(-self._settings.batch_size // passes)
