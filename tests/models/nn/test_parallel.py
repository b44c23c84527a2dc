"""Batches that run in parallel give the results of one call."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.models.acceleration import FrozenLinear
from bench.models.nn.parallel import predict_in_batches


@pytest.fixture(autouse=True, scope="module")
def _restore_thread_count():
    thread_count = torch.get_num_threads()
    yield
    torch.set_num_threads(thread_count)


@given(st.integers(1, 40), st.integers(0, 12), st.integers(1, 3), st.booleans())
def test_batches_are_bounded_and_match_one_call(item_count, max_size, thread_count, has_bias):
    torch.manual_seed(0)
    torch.set_num_threads(thread_count)
    layer, inputs, calls = torch.nn.Linear(5, 7, has_bias), torch.randn(item_count, 2, 5), []
    frozen_layer = FrozenLinear(layer, "fp32")

    def predict(batch):
        calls.append((len(batch), torch.is_inference_mode_enabled()))
        return frozen_layer(batch)

    torch.testing.assert_close(predict_in_batches(predict, inputs, max_size), layer(inputs))
    assert all(1 <= size <= max(1, max_size) and is_inference for size, is_inference in calls)
    assert torch.get_num_threads() == thread_count
