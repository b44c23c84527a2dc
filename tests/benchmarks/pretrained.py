"""Throughput of a pretrained forecaster against its library in fp32, at the best batch size.

python tests/benchmarks/pretrained.py timesfm
python tests/benchmarks/pretrained.py timesfm --device cuda --random-weights
"""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import print_header, print_row, time_call

import bench
from bench.models.acceleration import FrozenLinear
from bench.models.base import pretrained
from bench.models.base.quantile_forecaster import flatten_channels
from bench.models.nn.parallel import map_on_threads
from bench.models.quantization import Int8Linear, quantize_rows

CONTEXT, HORIZON, CHANNEL_COUNT = 512, 300, 3
TASKS = ["a1-lorenz-84/1-to-2", "a6-rossler/1-to-2", "a12-hopfield/1-to-2", "c2-thomas/1-to-2"]
MODELS = {
    "timesfm": ("timesfm", {}),
    "chronos-2": ("chronos", {"size": "2"}),
    "bolt-tiny": ("chronos", {"size": "bolt-tiny"}),
}


def load_contexts(window_count):
    """Return `[window, time, channel]` from four systems."""
    from bench.evaluators.forecasting.evaluator import build_folds
    from bench.spec.registry import load_task
    from bench.spec.suites import load_suite

    folds = [build_folds(load_task(name), load_suite("core"), 1)[0] for name in TASKS]
    by_task = np.stack([fold.out_of_distribution.load().observed[:, :CONTEXT] for fold in folds], 1)
    return np.resize(by_task, (window_count, CONTEXT, CHANNEL_COUNT)).astype(float)


def generate_contexts(window_count):
    """Return noisy sine waves, which need none of the data generators' dependencies."""
    rng = np.random.default_rng(0)
    phases = rng.uniform(0.05, 0.5, (window_count, 1, CHANNEL_COUNT)) * np.arange(CONTEXT)[:, None]
    return np.sin(phases) + rng.normal(0, 0.05, phases.shape)


def use_random_checkpoint(label, directory):
    """Write random weights of the published architecture, and make every loader read them."""
    from safetensors.torch import save_file

    torch.manual_seed(0)
    if label == "timesfm":
        network = bench.load_model("timesfm").build_untrained_network()
        save_file(network.state_dict(), directory / "model.safetensors")
    else:
        from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

        forecasting = {"context_length": 8192, "max_output_patches": 64}
        forecasting |= {"input_patch_size": 16, "input_patch_stride": 16, "output_patch_size": 16}
        forecasting |= {"use_arcsinh": True, "use_reg_token": True}
        forecasting["quantiles"] = [0.01, *(index / 20 for index in range(1, 20)), 0.99]
        sizes = {"d_model": 768, "d_kv": 64, "d_ff": 3072, "num_layers": 12, "num_heads": 12}
        config = Chronos2CoreConfig(
            **sizes, chronos_config=forecasting, chronos_pipeline_class="Chronos2Pipeline"
        )
        Chronos2Model(config).save_pretrained(directory)
    pretrained.fetch_checkpoint_file = lambda checkpoint, name, **_: directory / name


def iter_stock_timesfm(directory, series, device, is_compiled):
    """Yield each batch size, and a function that returns the point forecasts."""
    import timesfm

    model = timesfm.TimesFM_2p5_200M_torch(torch_compile=is_compiled)
    model.model.device, model.model.device_count = torch.device(device), 1  # it would take any GPU
    model.load_checkpoint(str(directory))
    for batch_size in (len(series) // 2, len(series)):
        settings = {"normalize_inputs": True, "per_core_batch_size": batch_size}
        model.compile(timesfm.ForecastConfig(CONTEXT, HORIZON, **settings))
        yield batch_size, lambda: model.forecast(HORIZON, list(series))[0]


def iter_stock_chronos(directory, series, device, is_compiled):
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(directory)
    pipeline.model.to(device)
    if is_compiled:
        pipeline.model.compile()
    inputs = torch.tensor(series)
    if "Chronos2" in type(pipeline).__name__:
        inputs = inputs.unflatten(0, (-1, CHANNEL_COUNT))

    def forecast(batch_size):
        parts = [pipeline.predict_quantiles(part, HORIZON)[1] for part in inputs.split(batch_size)]
        return np.vstack([medians for part in parts for medians in part])

    for batch_size in sorted({max(1, len(inputs) // divisor) for divisor in (16, 4, 1)}):
        yield batch_size, partial(forecast, batch_size)


def measure_peak_rate(precision, device):
    """Return the operations per second of the fastest kernel and threading, on large matrices."""
    size = 2048 if device == "cpu" else 8192
    layer = torch.nn.Linear(size, size, bias=False, device=device).requires_grad_(False)
    inputs = [torch.randn(size, size, device=device) for _ in range(torch.get_num_threads())]
    if precision == "int8":
        kernels, inputs = [Int8Linear(layer).multiply_rows], list(map(quantize_rows, inputs))
    elif precision == "bf16":
        kernels, inputs = [FrozenLinear(layer, precision)], [rows.bfloat16() for rows in inputs]
    else:
        kernels = [layer, FrozenLinear(layer, precision)]

    def multiply(kernel, map_inputs):
        return list(map_inputs(kernel, inputs))[-1][0, 0].item()  # waits for a GPU

    seconds = min(
        time_call(partial(multiply, kernel, map_inputs), 8)[0]
        for kernel in kernels
        for map_inputs in ((map, map_on_threads) if device == "cpu" else (map,))
    )
    return 2 * len(inputs) * size**3 / seconds


def count_operations(forecast, contexts):
    """Count the operations of the linear layers in fp32, by extrapolating from 1 and 2 windows."""
    counts = []

    def record_operations(layer, inputs, output):
        if isinstance(layer, FrozenLinear):
            counts[-1] += 2 * inputs[0].shape[-1] * output.numel()

    with torch.nn.modules.module.register_module_forward_hook(record_operations):
        for window_count in (1, 2):
            counts.append(0)
            forecast(contexts[:window_count])
    return counts[0] + (counts[1] - counts[0]) * (len(contexts) - 1)


def list_precisions(model, device):
    has_bf16 = device != "cpu" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return ["fp32", *["bf16"] * has_bf16, *["int8"] * (device == "cpu" and model.supports_int8())]


def compare_forecasters(label, contexts, device, is_compiled):
    name, options = MODELS[label]
    series = flatten_channels(contexts)
    sensors = bench.Sensors(interval=1, names=["x", "y", "z"])
    repeats = 1 if device == "cpu" and not is_compiled else 3  # the first call selects kernels
    model = bench.load_model(name, **options)
    directory = pretrained.fetch_checkpoint_directory(model.get_card())
    iter_stock = iter_stock_timesfm if name == "timesfm" else iter_stock_chronos
    timings = {
        batch_size: time_call(run_stock, repeats)
        for batch_size, run_stock in iter_stock(directory, series, device, is_compiled)
    }
    batch_size = min(timings, key=lambda size: timings[size][0])
    stock_seconds, expected = timings[batch_size]
    print_header(
        *(f"{label} on {device}", "series/s", "speedup", "peak, GOP/s", "fraction of the peak"),
        *("speedup at the peak", "difference, in σ"),
    )
    print_row(f"stock, batch {batch_size}", f"{len(series) / stock_seconds:.1f}", *[""] * 5)
    for precision in list_precisions(model, device):
        model = bench.load_model(name, precision=precision, device=device, **options)
        forecast = partial(model.forecast, horizon=HORIZON, sensors=sensors)
        if precision == "fp32":
            operation_count = count_operations(forecast, contexts)
        forecast(contexts[:1])
        seconds, output = time_call(partial(forecast, contexts), repeats)
        differences = abs(flatten_channels(output.point) - expected) / series.std(1, keepdims=True)
        assert precision != "fp32" or differences.max() < 1e-2, differences.max()
        peak_rate = measure_peak_rate(precision, device)
        min_seconds = operation_count / peak_rate
        print_row(
            *(f"ours, {precision}", f"{len(series) / seconds:.1f}"),
            *(f"{stock_seconds / seconds:.2f}x", f"{peak_rate / 1e9:,.0f}"),
            *(f"{min_seconds / seconds:.0%}", f"{stock_seconds / min_seconds:.2f}x"),
            f"mean {differences.mean():.0e}, max {differences.max():.0e}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}. Default: all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--windows", type=int, help="Default: 32 on a CPU, and 512 on a GPU")
    parser.add_argument("--compile", action="store_true", help="Use torch.compile for stock")
    parser.add_argument("--random-weights", action="store_true", help="Also uses synthetic data")
    arguments = parser.parse_args()
    labels = arguments.models or list(MODELS)
    if arguments.random_weights and "bolt-tiny" in labels:
        parser.error("--random-weights requires the model timesfm or chronos-2")
    warnings.filterwarnings("ignore", "We recommend keeping")
    get_contexts = generate_contexts if arguments.random_weights else load_contexts
    contexts = get_contexts(arguments.windows or (32 if arguments.device == "cpu" else 512))
    for label in labels:
        with tempfile.TemporaryDirectory() as directory:
            if arguments.random_weights:
                use_random_checkpoint(label, Path(directory))
            compare_forecasters(label, contexts, arguments.device, arguments.compile)
