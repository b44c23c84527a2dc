"""The base tasks and the baseline models of the diagnostics in each domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.results.study_schema import STUDY_TASK_PREFIX
from bench.spec.kinds import Domain, Kind
from bench.spec.registry import load_task
from bench.spec.task import Task
from bench.spec.yaml_loader import TASKS_DIRECTORY
from bench.studies.context import derive_task


@dataclass(frozen=True)
class DiagnosticConfig:
    """The configuration of the diagnostics in one domain.

    Attributes:
        domain: The domain of the tasks.
        kind: The kind of the tasks.
        transfer_tasks: The names of the base tasks of diagnostics 1 to 5.
        training_sizes: The points of a learning curve, in trials per class or in windows.
        comparison_training_size: The training size at which diagnostic 1 compares the models.
        classical_baselines: The built-in models that are not neural networks.
        network_baseline: A small built-in network that is trained from scratch.
        network_options: The constructor options of `network_baseline`.
        hardware_tasks: The medical-to-consumer task and the consumer-to-medical task.
        recovery_suite: The suite whose task groups diagnostic 2 sweeps along the target axis.
    """

    domain: Domain
    kind: Kind
    transfer_tasks: tuple[str, ...]
    training_sizes: tuple[int, ...]
    comparison_training_size: int
    classical_baselines: tuple[str, ...]
    network_baseline: str
    network_options: Mapping[str, Any] = field(default_factory=dict)
    hardware_tasks: tuple[str, ...] = ()
    recovery_suite: str | None = None

    def load_base_task(self, name: str) -> Task:
        """Load `tasks/diagnostics/DOMAIN/NAME.yaml` as a study task."""
        task = load_task(TASKS_DIRECTORY / "diagnostics" / self.domain / f"{name}.yaml")
        return derive_task(task, name=f"{STUDY_TASK_PREFIX}{self.domain}/{name}")


_DECODING_FIELDS: dict[str, Any] = {
    "kind": "decode",
    "training_sizes": (2, 4, 8, 16, 32, 64, 128, 256),
    "comparison_training_size": 64,
    "network_baseline": "eegnet",
    # With few trials an epoch has few steps, which would leave the network undertrained.
    "network_options": {"fewest_steps": 150},
}
DIAGNOSTIC_CONFIGS = {
    "dynamics": DiagnosticConfig(
        domain="dynamics",
        kind="forecast",
        transfer_tasks=("systems",),
        training_sizes=(1, 2, 4, 8, 16, 32),
        comparison_training_size=32,
        classical_baselines=("parrot", "nvar", "context-nvar", "context-ode"),
        network_baseline="mlp",
        recovery_suite="quick",
    ),
    "eeg": DiagnosticConfig(
        domain="eeg",
        transfer_tasks=("eyes", "imagery"),
        # Without a filter bank, breadth would credit a model for the others' low skill on SSVEP.
        classical_baselines=("bandpower", "riemann", "filterbank"),
        hardware_tasks=("emotiv/eyes-from-medical", "eegmmidb/eyes-from-consumer"),
        **_DECODING_FIELDS,
    ),
    "eeg-sim": DiagnosticConfig(
        domain="eeg-sim",
        transfer_tasks=("imagery",),
        # A simulated cue also shifts the mean potential, which the other two cannot detect.
        classical_baselines=("bandpower", "riemann", "raw"),
        hardware_tasks=(
            "eeg-sim/imagery-medical-to-consumer",
            "eeg-sim/imagery-consumer-to-medical",
        ),
        **_DECODING_FIELDS,
    ),
}
