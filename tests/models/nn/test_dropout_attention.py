"""The attention kernels, compared with the definition under the same dropout mask."""

import pytest
import torch
from braindecode.modules import MultiHeadAttention
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bench.models.nn.dropout import draw_random_bytes
from bench.models.nn.dropout_attention import DropoutAttention


def attend_directly(layer, x):
    (batch_size, length, _), probability = x.shape, layer.att_drop
    draws = draw_random_bytes((layer.num_heads, length, length, batch_size))
    times = torch.arange(length)
    lags = (times - times[:, None]) % length  # [query, key]
    is_retained = draws[:, lags, times[:, None]].permute(3, 0, 1, 2) >= 256 * probability
    query, key, value = (
        layer.rearrange_stack(projection(x))
        for projection in (layer.queries, layer.keys, layer.values)
    )
    weights = (query @ key.mT / layer.head_dim**0.5).softmax(-1) * is_retained / (1 - probability)
    return layer.projection(layer.rearrange_unstack(weights @ value))


@settings(max_examples=25)
@given(
    shape=st.tuples(st.integers(1, 5), st.integers(1, 40)),
    head_count=st.sampled_from([1, 3, 12]),
    probability=st.sampled_from([1 / 256, 0.25, 0.5]),
    scale=st.sampled_from([1, 100]),
)
@example(shape=(1, 1), head_count=3, probability=0.5, scale=1)
def test_outputs_and_gradients_match_the_definition(shape, head_count, probability, scale):
    torch.manual_seed(0)
    layer = MultiHeadAttention(12, head_count, probability).double()
    x = (scale * torch.randn(*shape, 12).double()).requires_grad_()
    output_gradient = torch.randn_like(x)

    def compute_values(attend):
        torch.manual_seed(1)
        output = attend(x)
        return output, torch.autograd.grad(output, [x, *layer.parameters()], output_gradient)

    expected = compute_values(lambda inputs: attend_directly(layer, inputs))
    torch.testing.assert_close(compute_values(DropoutAttention(layer)), expected)


@pytest.mark.parametrize(("probability", "is_training"), [(0.5, False), (0.3, True), (0.0, True)])
def test_other_modes_and_probabilities_use_the_original_layer(probability, is_training):
    layer, x = MultiHeadAttention(12, 3, probability), torch.randn(2, 7, 12)
    outputs = []
    for attend in (DropoutAttention(layer).train(is_training), layer):
        torch.manual_seed(0)
        outputs.append(attend(x))
    assert torch.equal(*outputs)
