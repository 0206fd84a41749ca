"""Greedy, sampled and beam decoding: one batched loop over a model's cached steps."""

from collections.abc import Sequence
from typing import Protocol, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor

from radwright.core import processes
from radwright.core.settings import Settings

_TOKENS_BETWEEN_LOOKS = 8
"""For finished studies, on a GPU, where each look waits for all the work that is queued."""


class Decoding(Settings):
    section = "decoding"

    beams: int = Field(3, ge=1, le=64)
    """1 is greedy decoding."""
    temperature: float = Field(0, ge=0)
    """Above 0, tokens are sampled, and `beams` is not used."""
    min_tokens: NonNegativeInt = 1
    max_tokens: PositiveInt | None = None
    """By default, the model's own limit."""
    length_penalty: float = Field(0, ge=0)
    """Texts are ranked by log-probability over their length to this power."""
    no_repeat_ngram: NonNegativeInt = 0
    """No run of this many tokens is written twice. 0 bans nothing."""
    quantise: bool = False
    """Run BART, T5 or R2Gen's large layers in int8 on a CPU, which changes some texts."""
    batch_size: PositiveInt = 64
    clinical: bool = True
    """Let the checkpoint's clinical decoder, if it has one, revise each report."""
    recall_weight: float = Field(1, ge=0.01, le=100)
    """In clinical decoding, how many times as much recall counts as precision: the β of F-β."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.max_tokens and self.min_tokens > self.max_tokens:
            raise ValueError("min_tokens is above max_tokens")
        return self

    def sampling(self, temperature: float) -> Self:
        return self.model_copy(update={"temperature": temperature})

    def token_limit(self, of_model: int) -> int:
        return self.max_tokens or max(of_model, self.min_tokens)


class Steps(Protocol):
    """A decoder that remembers what it has been fed."""

    def step(self, tokens: Tensor) -> Tensor:
        """Feed [studies, beams] tokens, and get the next log-probabilities [studies, beams, V]."""

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        """Go on with these studies only, and with their `beams` [kept studies, new beams]."""


def decode(
    steps: Steps,
    starts: Tensor,
    decoding: Decoding,
    *,
    end: int,
    max_tokens: int,
    banned: Sequence[int] = (),
    look_every: int | None = None,
) -> list[list[int]]:
    """Each study's tokens, without its token in `starts` or the `end` token.

    A study is done as soon as a finished text beats all of its open beams. With no length penalty
    that loses nothing, as a summed log-probability only falls. It leaves the batch at the next
    look, and only a look waits for the device. On a CPU there is one after every token.
    """
    look_every = look_every or (1 if starts.is_cpu else _TOKENS_BETWEEN_LOOKS)
    banned_always, banned_early = starts.new_tensor(banned), starts.new_tensor([*banned, end])
    count = len(starts)
    best_texts = starts.new_full((count, max_tokens), end)
    best_scores = torch.full((count,), -torch.inf, device=starts.device)
    studies = torch.arange(count, device=starts.device)
    tokens = starts[:, None]
    texts = best_texts[:, None].clone()
    scores = torch.zeros_like(best_scores)[:, None]

    for length in range(max_tokens):
        log_probs = steps.step(tokens)
        bans = banned_early if length < decoding.min_tokens else banned_always
        log_probs.index_fill_(-1, bans, -torch.inf)
        if 0 < decoding.no_repeat_ngram <= length:
            _ban_repeats(log_probs, texts[..., :length], decoding.no_repeat_ngram)
        scores, choices = _choose((scores[..., None] + log_probs).flatten(1), decoding)
        processes.agree_on(scores, choices)
        beams, tokens = choices // log_probs.size(-1), choices % log_probs.size(-1)
        rows = torch.arange(len(studies), device=starts.device)
        texts = texts[rows[:, None], beams]
        texts[..., length] = tokens

        last = length == max_tokens - 1
        finished = (tokens == end) | last
        scale = (length + 1) ** -decoding.length_penalty
        top_score, top_beam = (scale * scores).masked_fill(~finished, -torch.inf).max(1)
        better = top_score > best_scores[studies]
        best_scores[studies] = top_score.where(better, best_scores[studies])
        best_texts[studies] = texts[rows, top_beam].where(better[:, None], best_texts[studies])

        scores = scores.masked_fill(finished, -torch.inf)
        going_on = scale * scores.amax(1) > best_scores[studies]
        # Or a length penalty might let a study that is done find another text before the look.
        scores = scores.masked_fill(~going_on[:, None], -torch.inf)
        if last or (length + 1) % look_every == 0:
            rows = rows[going_on]
            if not len(rows):
                break
        if len(rows) < len(studies):
            studies, tokens, beams = studies[rows], tokens[rows], beams[rows]
            texts, scores = texts[rows], scores[rows]
        steps.keep(rows, beams)
    return [[token for token in text if token != end] for text in best_texts.tolist()]


def _ban_repeats(log_probs: Tensor, texts: Tensor, size: int) -> None:
    runs = texts.unfold(-1, size, 1)
    under_way = (runs[..., :-1] == texts[..., None, texts.size(-1) - size + 1 :]).all(-1)
    penalties = log_probs.new_zeros(under_way.shape).masked_fill_(under_way, -torch.inf)
    log_probs.scatter_add_(-1, runs[..., -1], penalties)


def _choose(candidates: Tensor, decoding: Decoding) -> tuple[Tensor, Tensor]:
    if decoding.temperature:
        # The draws of `multinomial`, which would refuse the rows of studies that are done.
        chances = (candidates / decoding.temperature).softmax(1)
        choices = (chances / torch.empty_like(chances).exponential_()).argmax(1, keepdim=True)
        return candidates.gather(1, choices), choices
    return candidates.topk(min(decoding.beams, candidates.size(1)))
