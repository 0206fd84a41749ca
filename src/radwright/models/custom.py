"""A network of the user's own, made fit for `align` and `generate`."""

import inspect
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self
from uuid import uuid4

import torch
from pydantic import JsonValue, ValidationError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.settings import Settings
from radwright.core.weights import weights_digest
from radwright.imaging.xray import image_digest, read_xray
from radwright.models.checkpoint import Checkpoint, claim_checkpoint
from radwright.models.decoding import Decoding, decode
from radwright.models.interface import FAMILIES, ReportModel
from radwright.studies.study import Study, section_columns

_WEIGHTS_FILE = "model.safetensors"


def register_model(name: str, model: type[ReportModel[Any]]) -> None:
    """Let this process open the checkpoints of the family `name`, which never name code."""
    if not (isinstance(model, type) and issubclass(model, ReportModel)):
        raise UserError(f"To register {name!r}, give a subclass of radwright.CustomModel.")
    if name in FAMILIES and FAMILIES[name].__module__.startswith("radwright."):
        raise UserError(f"{name!r} is a built-in family. Choose another name.")
    FAMILIES.register(name, model)


class CustomSettings(Settings):
    arguments: dict[str, JsonValue]


class CustomModel(ReportModel[Sequence[Tensor]]):
    """Subclass it: build your network in `__init__`, and write the four abstract methods.

    Alignment trains the parameters that `logits` uses, except those that `__init__` freezes.
    """

    start_token: int
    end_token: int
    banned_tokens: Sequence[int] = ()
    """Never written: padding, say."""
    max_tokens: int = 128
    """The most that `logits` is given. Longer texts are cut."""
    image_size: int = 224

    def __init__(self, **arguments: Any) -> None:
        """`arguments` are the subclass's own. A checkpoint keeps them, to build it again."""
        super().__init__()
        try:
            self.settings = CustomSettings(arguments=arguments)
        except ValidationError as error:
            raise UserError(
                f"A checkpoint cannot keep the argument {error.errors()[0]['loc'][1]}. Use only "
                "numbers, strings, lists, and dicts whose keys are strings."
            ) from None
        self._instance = uuid4().hex

    @abstractmethod
    def encode_images(self, pixels: Tensor) -> Tensor:
        """One study's stacked images to its features, of any shape. It is never trained."""

    @abstractmethod
    def logits(self, features: Tensor, tokens: Tensor) -> Tensor:
        """[texts, …] and [texts, length] to each next token's logits: [texts, length, words]."""

    @abstractmethod
    def tokenize(self, text: str) -> list[int]:
        """Without the start and end tokens."""

    @abstractmethod
    def detokenize(self, tokens: list[int]) -> str: ...

    def read_image(self, path: Path) -> Tensor:
        """[1, image_size, image_size], from 0 (black) to 1 (white)."""
        return torch.from_numpy(read_xray(path, self.image_size))[None]

    def save_checkpoint(
        self, folder: StrPath, family: str, *, section: str = "findings", overwrite: bool = False
    ) -> Path:
        """`family` is the name that the class is registered under."""
        kind = type(self).__name__
        section_columns(section)
        if FAMILIES[family].__name__ != kind:
            raise UserError(f"{family!r} names another model. Register {kind} under a new name.")
        if not (hasattr(self, "start_token") and hasattr(self, "end_token")):
            raise UserError(f"Give {kind} a start_token and an end_token. They may be equal.")
        path = claim_checkpoint(folder, overwrite=overwrite)
        Checkpoint(self, family, section, Decoding(), stages=[]).save(path)
        return path

    @classmethod
    def plan(cls, *_: Any) -> NoReturn:
        raise UserError(f"{cls.__name__} is trained by its own code. Give its checkpoint to align.")

    @classmethod
    def create(cls, settings: Any, texts: Sequence[str]) -> Self:
        return cls(**settings.arguments)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed, weights = CustomSettings(**settings), load_file(folder / _WEIGHTS_FILE)
        try:
            model = cls.create(parsed, texts=()).float()
            model.load_state_dict(weights)
        except (TypeError, RuntimeError) as error:
            raise UserError(
                f"{cls.__name__} does not fit {folder}. It must build the network that was saved, "
                f"from the arguments that it passed to super().__init__.\n{error}"
            ) from error
        return model

    def save(self, folder: Path) -> None:
        # Copies, as safetensors refuses tied weights and others that share their memory.
        state = {name: t.to("cpu", copy=True).contiguous() for name, t in self.state_dict().items()}
        save_file(state, folder / _WEIGHTS_FILE)

    def fingerprint(self) -> str:
        # The user's code may change between runs, so no two instances share cached scores.
        return digest(self._instance, weights_digest(self), self.device.arithmetic)

    def lasting_fingerprint(self) -> str:
        """It covers the code of the model's own classes, but not of functions that they call."""
        classes = {kind for part in self.modules() for kind in type(part).__mro__}
        libraries = ("builtins", "abc", "typing", "torch", "transformers", "radwright")
        own = [kind for kind in classes if kind.__module__.partition(".")[0] not in libraries]
        return digest(sorted(map(self._source_of, own)), weights_digest(self))

    def _source_of(self, kind: type) -> str:
        try:
            return inspect.getsource(kind)
        except (OSError, TypeError):  # typed at a prompt, so nothing can be resumed
            return self._instance

    def input_fingerprint(self, study: Study) -> str:
        return digest([image_digest(path) for path in study.images])

    @torch.no_grad()
    def cache_features(self, studies: Sequence[Study]) -> None:
        """Nothing is cached. As this comes before any work, it checks `logits` instead."""
        if not studies:
            return
        name, (features,) = f"{type(self).__name__}.logits", self.eval().features(studies[:1])
        tokens = torch.full((1, 2), self.start_token, device=self.device.place)
        logits = self.logits(features[None], tokens)
        if logits.shape[:-1] != tokens.shape:
            raise UserError(
                f"{name} gave the shape {list(logits.shape)} for 1 text of 2 tokens. "
                "Return [texts, length, words]."
            )
        tokens[0, 1] = (self.start_token + 1) % logits.size(-1)
        if not torch.allclose(self.logits(features[None], tokens)[0, 0], logits[0, 0], atol=1e-3):
            raise UserError(f"{name} looks at later tokens, or is random. Give it a causal mask.")

    def prepare(self, studies: Sequence[Study]) -> None:
        """It is already trained."""

    @torch.no_grad()
    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        stacks = (torch.stack([self.read_image(path) for path in s.images]) for s in studies)
        return [self.encode_images(pixels.to(self.device.place)) for pixels in stacks]

    def condition(self, features: Sequence[Tensor]) -> Sequence[Tensor]:
        return features

    def log_probs(
        self, condition: Sequence[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        sums = torch.zeros(len(texts), device=self.device.place)
        for rows, features in _stacked_by_shape([condition[owner] for owner in owners]):
            sequences = [torch.tensor([self.start_token, *self._targets(texts[n])]) for n in rows]
            padded = pad_sequence(sequences, batch_first=True, padding_value=-1).to(sums.device)
            inputs = padded[:, :-1].masked_fill(padded[:, :-1] < 0, self.end_token)
            # cuDNN's recurrent layers have no backward pass in eval mode, which alignment runs in.
            with torch.backends.cudnn.flags(enabled=False):
                logits = self.logits(features, inputs).float()
            losses = nn.functional.cross_entropy(
                logits.flatten(0, 1), padded[:, 1:].flatten(), ignore_index=-1, reduction="none"
            )
            sums[rows] = -losses.view_as(inputs).sum(1)
        return sums

    def generate(self, condition: Sequence[Tensor], decoding: Decoding) -> list[str]:
        texts: dict[int, str] = {}
        for rows, features in _stacked_by_shape(condition):
            written = decode(
                _UncachedSteps(self.logits, features),
                torch.full((len(rows),), self.start_token, device=self.device.place),
                decoding,
                end=self.end_token,
                max_tokens=min(decoding.token_limit(self.max_tokens), self.max_tokens),
                banned=[token for token in self.banned_tokens if token != self.end_token],
            )
            texts.update(zip(rows, map(self.detokenize, written), strict=True))
        return [texts[row] for row in range(len(condition))]

    def token_count(self, text: str) -> int:
        return len(self._targets(text))

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return iter(())

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        """Those that only `encode_images` uses get no gradient, and so stay as they are."""
        return (parameter for parameter in self.parameters() if parameter.requires_grad)

    def freeze_for_alignment(self) -> None:
        self.eval()  # what `__init__` froze stays frozen

    @property
    def width(self) -> int:
        tables = [module for module in self.modules() if isinstance(module, nn.Embedding)]
        if not tables:
            raise UserError(f"Give {type(self).__name__} a width: that of its text decoder.")
        return max(table.embedding_dim for table in tables)

    def _targets(self, text: str) -> list[int]:
        return [*self.tokenize(text), self.end_token][: self.max_tokens]


class _UncachedSteps:
    """Feeds the whole text again at each step, so that the network needs no cache."""

    def __init__(self, logits: Callable[[Tensor, Tensor], Tensor], features: Tensor) -> None:
        self._logits = logits
        self._features = features
        self._texts = features.new_zeros(len(features), 1, 0, dtype=torch.long)

    def step(self, tokens: Tensor) -> Tensor:
        self._texts = torch.cat([self._texts, tokens[..., None]], -1)
        features = self._features.repeat_interleave(tokens.size(1), 0)
        logits = self._logits(features, self._texts.flatten(0, 1))[:, -1]
        return logits.float().log_softmax(-1).view(*tokens.shape, -1)

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        self._features = self._features[studies]
        self._texts = self._texts[studies[:, None], beams]


def _stacked_by_shape(features: Sequence[Tensor]) -> Iterator[tuple[list[int], Tensor]]:
    """Studies with more views may have more features. Kept apart, they need no padding mask."""
    groups = defaultdict(list)
    for row, tensor in enumerate(features):
        groups[tensor.shape].append(row)
    for rows in groups.values():
        yield rows, torch.stack([features[row] for row in rows])
