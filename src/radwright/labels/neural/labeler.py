"""What network labelers share: loading, a self-check, and cached vectors for a head to read."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoConfig, AutoTokenizer

from radwright.core import hub
from radwright.core.cache import RowCache, digest
from radwright.core.errors import UserError
from radwright.core.settings import Overrides
from radwright.core.sources import Sources
from radwright.core.texts import cached_rows, scoring_device, tokenize
from radwright.core.weights import weights_digest
from radwright.labels import ABSENT, UNMENTIONED, load_labeler, positive
from radwright.labels.neural.checkpoint import load_checkpoint

_PUBLISHED_WIDTH = 768


class Classifier(nn.Module, ABC):
    """An encoder and its head, with the attribute names of the published checkpoint."""

    @abstractmethod
    def forward(self, tokens: Any) -> Tensor:
        """What the head reads: [texts, width]."""

    @abstractmethod
    def states(self, vectors: Tensor) -> Tensor:
        """The state of each finding: [texts, findings]."""


class NetworkLabeler(ABC):
    """A `Labeler` from a published checkpoint. Building one raises `Unavailable` without it."""

    family: ClassVar[str]
    label_set: ClassVar[str]
    filename: ClassVar[str]
    repo_type: ClassVar[Literal["model", "dataset"]] = "model"
    known_answers: ClassVar[Mapping[str, str]]
    """Findings, each with a sentence in which the published weights cannot miss it."""
    findings: tuple[str, ...]

    def __init__(self, labels: str | None, settings: Overrides) -> None:
        if labels not in (None, self.label_set):
            raise UserError(
                f"The {self.family} labeler gives only the {self.label_set} labels. "
                f"Pass --labels {self.label_set}, or use the builtin labeler."
            )
        self._device = scoring_device(settings)
        sources, setting = Sources().overridden(settings), self.family.replace("-", "_")
        with sources.needed(f"{setting}_base") as base:  # the small files first, to fail early
            config, self._tokenizer = hub.load(AutoConfig, base), hub.load(AutoTokenizer, base)
        with sources.needed(setting) as source:
            path = hub.fetch(source, self.filename, self.repo_type)
            self._network = self.build(config)
            load_checkpoint(self._network, path)
            weights = weights_digest(self._network)
            self.name = f"{self.family}-{weights[:8]}/{self.label_set}"
            self._network.eval().requires_grad_(False).to(self._device.place)
            tokenizer = self._tokenizer.backend_tokenizer.to_str()
            key = digest(weights, tokenizer, config.to_json_string(), self._device.arithmetic)
            self._cache = RowCache(self.family, key)
            if config.hidden_size == _PUBLISHED_WIDTH:  # no other size has known answers
                self._check_known_answers(path)

    @abstractmethod
    def build(self, config: Any) -> Classifier:
        """The network, before it has its weights."""

    def label(self, texts: Sequence[str]) -> NDArray[np.int8]:
        if isinstance(texts, str):
            raise TypeError("Expected a sequence of texts. Put a single text in a list.")
        states = np.full((len(texts), len(self.findings)), UNMENTIONED, np.int8)
        if written := [row for row, text in enumerate(texts) if text.strip()]:
            vectors = torch.from_numpy(self.vectors([texts[row] for row in written]))
            states[written] = self._network.states(vectors.to(self._device.place)).cpu().numpy()
        return states

    def denies(self, sentences: Sequence[str]) -> NDArray[np.bool_]:
        """The negative class, and what the built-in rules deny unless the network finds it."""
        states = self.label(sentences)
        rules = load_labeler("builtin", self.label_set)
        by_rules = rules.denies(sentences)[:, list(map(rules.findings.index, self.findings))]
        denied: NDArray[np.bool_] = (states == ABSENT) | (by_rules & ~positive(states))
        return denied

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """What the head reads, for one or more texts: [texts, width]."""
        spaced = [" ".join(text.split()) for text in texts]
        return cached_rows(self._cache, spaced, self._encode, f"Reading with {self.family}")

    def _encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._device.autocast():
            vectors: Tensor = self._network(tokenize(self._tokenizer, texts, self._device))
        return vectors.float().cpu().numpy()

    def _check_known_answers(self, path: Path) -> None:
        columns = list(map(self.findings.index, self.known_answers))
        found = positive(self.label(list(self.known_answers.values())))[:, columns]
        if not np.array_equal(found, np.eye(len(columns))):
            raise UserError(
                f"{path} mislabels {self.family}'s test sentences. "
                "Its weights or its tokenizer are not the published ones."
            )
