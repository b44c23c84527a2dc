"""The optimized layers of EEG networks, compared with braindecode's."""

import pytest
import torch
from torch.nn import functional

import bench
from bench.models.nn import dropout, dropout_attention, fused_convolutions


@pytest.mark.filterwarnings("ignore:Parameter 'final_layer")
@pytest.mark.parametrize("name", ["eegnet", "shallow", "conformer"])
@pytest.mark.parametrize(
    ("channel_count", "length"),
    [(14, 512), (4, 103), (2, 50), (7, 50), (7, 103), (7, 127), (2, 1100)],
)
def test_fused_network_matches_the_original_outputs_gradients_and_statistics(
    name, channel_count, length, monkeypatch
):
    sensors = bench.Sensors(interval=1 / 128, names=list(map(str, range(channel_count))))

    if name == "conformer":  # its masks are other random draws, so both use fixed ones

        def drop_negative(x, p, training=True, inplace=False):
            return x * (x > 0) / (1 - p) if training else x

        def attend(*inputs, dropout_p, attend=functional.scaled_dot_product_attention, **options):
            return attend(*inputs, **options) / (1 - dropout_p)  # retains every attention weight

        monkeypatch.setattr(functional, "scaled_dot_product_attention", attend)
        monkeypatch.setattr(dropout, "apply_dropout", drop_negative)
        monkeypatch.setattr(
            dropout_attention, "draw_random_bytes", lambda shape: torch.full(shape, 255).byte()
        )
        monkeypatch.setattr(functional, "dropout", drop_negative)

    def compute_values(is_fused):
        torch.manual_seed(0)
        network = bench.load_model(name).build_network(sensors, length, 3).double()
        layer_modules = {type(layer).__module__ for layer in network.modules()}
        assert (fused_convolutions.__name__ in layer_modules) == is_fused
        for weight in network.parameters():  # biases start at 0, which would hide errors in them
            weight.data += torch.randn_like(weight) / 10
        epochs = torch.randn(5, channel_count, length).double() + 0.5
        network.train()(epochs).square().sum().backward()
        statistics = [value for value in network.buffers() if value.is_floating_point()]
        return network.eval()(epochs), statistics, [weight.grad for weight in network.parameters()]

    actual = compute_values(is_fused=True)
    monkeypatch.setattr(fused_convolutions, f"optimize_{name}", lambda network: None)
    torch.testing.assert_close(actual, compute_values(is_fused=False))


@pytest.mark.parametrize("probability", [0.0, 1 / 256, 0.25, 0.3, 0.5, 255 / 256])
def test_dropout_drops_independently_with_its_probability_and_keeps_the_mean(probability):
    torch.manual_seed(0)
    layer, ones = dropout.ByteDropout(torch.nn.Dropout(probability)), torch.ones(125_001, 8)
    output = layer(ones)
    is_dropped = output == 0
    tolerance = 5 * (probability * (1 - probability) / len(ones)) ** 0.5
    # Each column is one byte of the random words, including the one with the sign bit.
    assert abs(is_dropped.double().mean(0) - probability).max() <= tolerance
    assert abs((is_dropped[:, 0] & is_dropped[:, 1]).double().mean() - probability**2) <= tolerance
    torch.testing.assert_close(output[~is_dropped], ones[~is_dropped] / (1 - probability))
    assert layer(ones[:3, :3]).shape == (3, 3)
    assert layer.eval()(ones) is ones
