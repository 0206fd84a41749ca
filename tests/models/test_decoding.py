from collections import Counter

import pytest
import torch

from radwright.models.decoding import Decoding, decode

# The next token's probabilities after each token. 0 starts and ends a text.
CHAIN = torch.tensor([[0, 0.6, 0.4, 0], [0.4, 0, 0.3, 0.3], [0.9, 0, 0, 0.1], [1.0, 0, 0, 0]])


class Chain:
    calls = 0

    def step(self, tokens):
        self.calls += 1
        return CHAIN[tokens].log()

    def keep(self, studies, beams):
        pass


def texts(count=1, steps=None, max_tokens=50, banned=(), look_every=None, **settings):
    starts = torch.zeros(count, dtype=torch.long)
    limits = {"max_tokens": max_tokens, "banned": banned, "look_every": look_every}
    return decode(steps or Chain(), starts, Decoding(**settings), end=0, **limits)


def test_a_beam_finds_the_likelier_text_that_greedy_misses():
    assert texts(beams=1) == [[1]]  # 0.6 × 0.4
    assert texts(beams=2) == texts(beams=9) == [[2]]  # 0.4 × 0.9


def test_the_search_stops_once_no_open_beam_can_win():
    texts(steps=(steps := Chain()))
    assert steps.calls == 2


def test_limits_and_bans_hold():
    assert texts(min_tokens=2) == [[1, 3]]
    assert texts(max_tokens=1) == [[1]]
    assert texts(banned=[2]) == [[1]]


@pytest.mark.parametrize("look_every", [1, 8])
def test_samples_follow_the_models_probabilities(look_every):
    torch.manual_seed(0)
    counts = Counter(map(tuple, texts(4000, look_every=look_every, temperature=1)))
    expected = {(1,): 0.24, (2,): 0.36, (1, 2): 0.162, (1, 3): 0.18, (2, 3): 0.04, (1, 2, 3): 0.018}
    assert {text: n / 4000 for text, n in counts.items()} == pytest.approx(expected, abs=0.02)
    assert texts(20, temperature=0.01) == [[1]] * 20


class Wandering:
    """Each study has a chain of its own, so they finish at different times."""

    def __init__(self, count):
        logits = 2 * torch.randn(count, 6, 6, generator=torch.Generator().manual_seed(0))
        self.chains = logits.log_softmax(-1)
        self.batch_sizes = []

    def step(self, tokens):
        self.batch_sizes.append(len(tokens))
        return self.chains[torch.arange(len(tokens))[:, None], tokens]

    def keep(self, studies, beams):
        self.chains = self.chains[studies]


@pytest.mark.parametrize(
    "settings",
    [{"beams": 1}, {"min_tokens": 3}, {"length_penalty": 2}, {"no_repeat_ngram": 1}],
    ids=str,
)
def test_looking_seldom_for_finished_studies_changes_no_text(settings):
    often, seldom = Wandering(200), Wandering(200)
    expected = texts(200, often, 20, **settings)
    assert texts(200, seldom, 20, look_every=8, **settings) == expected
    assert seldom.batch_sizes[:8] == [200] * 8
    assert often.batch_sizes[-1] < 200


def test_a_sample_is_the_one_that_multinomial_draws():
    torch.manual_seed(0)
    expected = torch.multinomial(CHAIN[0].expand(50, -1), 1).tolist()
    torch.manual_seed(0)
    assert texts(50, max_tokens=1, temperature=1) == expected
