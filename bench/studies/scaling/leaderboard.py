"""`bench.sweep_leaderboard`: runs the sweeps that give an entry its scaling exponents."""

from collections.abc import Mapping, Sequence
from typing import Any

from bench.errors import InputError
from bench.execution.pool import share_executor_pool
from bench.models.loading import ModelArgument
from bench.results.leaderboard_sweep import (
    MIN_SIZE_COUNT,
    SWEEP_PROTOCOLS,
    SWEEP_SUITE,
    list_sweep_tasks,
)
from bench.results.study_schema import AxisValue, Sweep
from bench.studies.context import StudyContext
from bench.studies.scaling.axes import get_default_values, run_grid
from bench.studies.scaling.law_curves import compute_law_curves
from bench.utils.text import match_choice


def _resolve_sizes(context: StudyContext, kind: str, sizes: Sequence[AxisValue]) -> list[AxisValue]:
    """Return `sizes` or, by default, 1/8, 1/4, 1/2 and 1 times the model's own size."""
    if not sizes:
        defaults = get_default_values("size", kind, context.info_by_kind[kind], context.options)
        sizes = defaults[:-1][-MIN_SIZE_COUNT:]
    if len(sizes := list(dict.fromkeys(sizes))) < MIN_SIZE_COUNT:
        raise InputError(
            f"a size sweep needs at least {MIN_SIZE_COUNT} different sizes; got {sizes}. "
            "Specify them with --value."
        )
    return sizes


@share_executor_pool
def sweep_leaderboard(
    model: ModelArgument,
    axis: str | None = None,
    *,
    values: Sequence[AxisValue] | None = None,
    options: Mapping[str, Any] | None = None,
    domain: str | None = None,
    seed: int = 0,
    **settings: Any,
) -> list[Sweep]:
    """Run the sweep of each leaderboard that has a scaling exponent, if the model supports it.

    The tasks and points are the same for every entry. Each study is saved under `studies/` in the
    run directory, from which `submit` takes it.

    Args:
        model: A built-in model's name, the path of an adapter file, or an adapter class.
        axis: "size" for the size sweep. By default the axis is "data" or, for a model without a
            fit, "context".
        values: The values of the model's `size` option. By default 1/8 to 1 times its own.
        options: The keyword arguments of the adapter's constructor.
        domain: "dynamics" (forecasting), "eeg" or "eeg-sim" (decoding). By default, all.
        seed: The seed of the data and of training. The leaderboard uses 0.
        **settings: Other keyword arguments of `bench.run`, such as `out`, `device` and `jobs`.

    Returns:
        One sweep per leaderboard.

    Raises:
        InputError: If an argument is invalid, the model supports none of the leaderboards, or a
            run fails or has no data.
    """
    axis = axis and match_choice("axis", axis, ("data", "context", "size"))
    if values and axis != "size":
        raise InputError(f"values are fixed on every axis except size; got {list(values)}.")
    if names := [name for name in ("features", "label_map", "context") if settings.get(name)]:
        raise InputError(f"a leaderboard's sweep does not accept {names[0]}.")
    domain = domain and match_choice("domain", domain, [name for name, _ in SWEEP_PROTOCOLS])
    context = StudyContext(model, options or {}, {**settings, "suite": SWEEP_SUITE, "seed": seed})
    requested = [key for key in SWEEP_PROTOCOLS if domain in (None, key[0])]
    if not (supported := [key for key in requested if key[1] in context.info_by_kind]):
        pairs = ", ".join(f"{kind} on {name}" for name, kind in requested)
        raise InputError(f"{context.model_name} has no role for the swept leaderboards: {pairs}.")

    sweeps = []
    for domain_name, kind in supported:
        default_axis = "data" if context.info_by_kind[kind].requires_fit else "context"
        if axis not in (None, "size", default_axis):
            raise InputError(
                f"on {domain_name}, the axis of {context.model_name} must be {default_axis} or "
                f"size; got {axis}."
            )
        protocol_values = SWEEP_PROTOCOLS[domain_name, kind].values_by_axis[default_axis]
        grid: dict[str, Sequence[AxisValue]] = {default_axis: protocol_values}
        if axis == "size":
            grid = {"size": _resolve_sizes(context, kind, values or ())}
        runs = run_grid(context, list_sweep_tasks(domain_name, kind), grid)
        fields = context.get_study_fields(domain_name, kind)
        sweeps.append(
            compute_law_curves(Sweep(**fields, axes=[*grid], leaderboard=True, runs=runs))
        )
        context.save_study(sweeps[-1], *grid, "leaderboard")
    return sweeps
