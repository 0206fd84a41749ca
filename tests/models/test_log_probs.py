"""Scores in chunks are those of whole logits, which are never made."""

import pytest
import torch
from tiny import tiny_model
from tiny_summarisers import CASES, DECODERS, tiny_network
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoConfig, AutoModelForCausalLM

from radwright.models.text import log_probs
from radwright.models.text.continuations import continuation_log_probs
from radwright.models.text.log_probs import OutputLayer, padded_log_probs
from radwright.models.text.rows import attention_mask
from radwright.studies.study import Study

STUDIES = [Study(str(n), findings=f, impression=i) for n, (f, i) in enumerate(CASES)]
CHUNK = 3


class Watch(TorchDispatchMode):
    """Sees the tensors that have a number for each entry of a vocabulary."""

    def __init__(self, vocabulary):
        super().__init__()
        self._vocabulary = vocabulary
        self.most_tokens = self.products = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        if not operation.is_view:
            for tensor in filter(torch.is_tensor, tree_leaves(result)):
                if tensor.shape[-1:] == (self._vocabulary,):
                    self.most_tokens = max(self.most_tokens, tensor.numel() // self._vocabulary)
        self.products += operation.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.addmm)
        return result


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(log_probs, "_TOKENS_AT_ONCE", CHUNK)
    torch.manual_seed(0)


def causal(kind, **changes):
    sizes = DECODERS["llama"] | {"vocab_size": 53, "head_dim": 16} | changes
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes)).eval()


def assert_same_with_gradients(scores, expected, inputs, **tolerances):
    shares = torch.randn(len(scores))
    torch.testing.assert_close(
        *((s, *torch.autograd.grad(s @ shares, inputs)) for s in (scores, expected)), **tolerances
    )


@pytest.mark.parametrize("half", [None, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("trained", "biased"), [(False, False), (True, False), (True, True)])
def test_values_and_gradients_are_those_of_cross_entropy(trained, biased, half):
    states, tokens = torch.randn(10, 8, requires_grad=True), torch.randint(53, (10,))
    weight, bias = (torch.randn(size, requires_grad=trained) for size in [(53, 8), (53,)])
    layer = OutputLayer(weight, bias if biased else None)
    with torch.autocast("cpu", half, enabled=bool(half)):
        scores = layer.log_probs(states, tokens)
        logits = functional.linear(states, *layer).float()
        expected = -functional.cross_entropy(logits, tokens, reduction="none")
    inputs = [part for part in (states, *layer) if part is not None and part.requires_grad]
    assert_same_with_gradients(scores, expected, inputs, rtol=0, atol=0.15 if half else 1e-4)


def test_a_frozen_output_layer_takes_one_product_each_way():
    states, layer = torch.randn(CHUNK, 8, requires_grad=True), OutputLayer(torch.randn(53, 8), None)
    with Watch(53) as watch:
        layer.log_probs(states, torch.arange(CHUNK)).sum().backward()
    assert watch.products == 2


@pytest.mark.parametrize("kind", ["bart", "t5", "m2m_100", "llama", "mistral"])
def test_no_step_makes_the_logits_of_all_tokens(kind):
    family = "decoder-only" if kind in DECODERS else "encoder-decoder"
    model = tiny_model(STUDIES, family, {"model.language_model": tiny_network(kind)})
    config = getattr(model, "language", model).network.config
    with Watch(config.vocab_size) as watch:
        model.loss(model.encode(STUDIES), [study.impression for study in STUDIES]).backward()
    assert watch.most_tokens == CHUNK
    assert config._attn_implementation == "sdpa"


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("kind", "changes"),
    [("gemma2", {"final_logit_softcapping": 2.0}), ("granite", {"logits_scaling": 4.0})],
)
def test_what_a_network_does_to_its_logits_is_kept(kind, changes, known, monkeypatch):
    if not known:
        monkeypatch.setattr(log_probs, "_RESCALING", ())
    network, ids = causal(kind, **changes), torch.randint(3, 53, (2, 7))
    scores = padded_log_probs(network, {"input_ids": ids}, [0, 3], [ids[0, 1:], ids[1, 4:]])
    whole = network(ids).logits[:, :-1].log_softmax(2).gather(2, ids[:, 1:, None])[..., 0]
    torch.testing.assert_close(scores, torch.cat([whole[0], whole[1, 3:]]))


def test_what_texts_share_is_computed_once_and_changes_no_gradient():
    network, fed = causal("llama"), []
    opening, *own = parts = [torch.randn(n, 32, requires_grad=True) for n in (5, 3, 2)]
    prompts = [torch.cat([opening, part]) for part in own]
    targets, owners = [(7, 8, 9, 2), (7, 8, 4, 2), (7, 2), (2,)], [0, 0, 1, 1]
    with network.model.norm.register_forward_pre_hook(lambda _, given: fed.append(given[0].shape)):
        scores = continuation_log_probs(network, prompts, targets, owners, len(opening))
    assert fed == [(1, 5 + (3 + 4) + (2 + 1), 32)]

    def alone(target, owner):
        ids = torch.tensor(target)
        row = torch.cat([opening, own[owner], network.get_input_embeddings()(ids[:-1])])
        logits = network(inputs_embeds=row[None]).logits[0, -len(ids) :]
        return -functional.cross_entropy(logits, ids, reduction="sum")

    expected = torch.stack(list(map(alone, targets, owners)))
    inputs = [*parts, *network.parameters()]
    assert_same_with_gradients(scores, expected, inputs, rtol=1e-3, atol=1e-3)


def test_masks_stay_finite_in_fp16():
    mask = attention_mask(torch.tensor([[[True, False], [False, False]]])).half()
    assert (mask - 1000).softmax(-1).tolist() == [[[[1, 0], [0.5, 0.5]]]]
