"""The leadfield from cortical columns to electrodes, by MNE's four-layer sphere model."""

from threading import Lock

import mne
import numpy as np

from bench.datasets.eeg.cache import EEG_CACHE
from bench.datasets.eeg.simulator.cortex import COLUMN_COUNT
from bench.spec.electrodes import SPHERE_CENTER, locate_electrode
from bench.utils.seeding import create_rng

ELECTRODES = ["F3", "F4", "C3", "Cz", "C4", "Pz", "O1", "O2"]
# The head's radius in metres, and the relative outer radii of brain, fluid, skull and scalp.
_HEADS = {"human": (0.09, (0.87, 0.9, 0.96, 1.0)), "macaque": (0.045, (0.8, 0.83, 0.89, 1.0))}
_DIPOLE_RADIUS = 0.8  # as a fraction of the brain's radius
_DIPOLE_MOMENT = 6e-8  # ampere metres per mV, in a human
_CONSUMER_PLACEMENT_STD = 0.1  # in radians
_log_level_lock = Lock()


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _get_electrode_directions(names: list[str]) -> np.ndarray:
    positions = np.array([site[1] for site in map(locate_electrode, names) if site])
    return _normalize_rows(positions - SPHERE_CENTER)


def _compute_leadfield(subject: int, species: str, hardware: str) -> np.ndarray:
    rng = create_rng("head", subject)
    radius, layer_radii = _HEADS[species]
    relative_size = radius / _HEADS["human"][0]
    radius *= rng.uniform(0.93, 1.07)
    conductivities = (0.33, 1.0, 0.008 * rng.uniform(0.6, 1.6), 0.33)

    motor_and_visual = _get_electrode_directions(["C3", "C4", "O1", "O2"])
    background = _normalize_rows(rng.standard_normal((COLUMN_COUNT - len(motor_and_visual), 3)))
    background[:, 2] = abs(background[:, 2])
    column_directions = _normalize_rows(
        np.vstack([motor_and_visual, background]) + rng.normal(0, 0.1, (COLUMN_COUNT, 3))
    )
    orientations = _normalize_rows(column_directions + rng.normal(0, 0.35, (COLUMN_COUNT, 3)))
    moments = _DIPOLE_MOMENT * relative_size**2 * rng.uniform(0.6, 1.4, COLUMN_COUNT)

    directions = _get_electrode_directions([*ELECTRODES, "M1"])
    if hardware == "consumer":
        placement_errors = rng.normal(0, _CONSUMER_PLACEMENT_STD, directions.shape)
        directions = _normalize_rows(directions + placement_errors)
    with _log_level_lock, mne.use_log_level("error"):
        info = mne.create_info([*ELECTRODES, "M1"], 1.0, "eeg")
        positions = dict(zip(info.ch_names, radius * directions, strict=True))
        info.set_montage(mne.channels.make_dig_montage(positions, coord_frame="head"))
        sphere = mne.make_sphere_model((0, 0, 0), radius, None, layer_radii, conductivities)
        dipole_positions = _DIPOLE_RADIUS * layer_radii[0] * radius * column_directions
        sources = mne.setup_volume_source_space(pos={"rr": dipole_positions, "nn": orientations})
        gains = mne.make_forward_solution(info, None, sources, sphere)["sol"]["data"]
    volts = (gains.reshape(len(directions), COLUMN_COUNT, 3) * orientations).sum(-1) * moments
    # Rounded, since the fit of the sphere model converges slightly differently on each machine.
    return np.asarray((1e6 * (volts[:-1] - volts[-1])).round(1))


def load_leadfield(subject: int, species: str, hardware: str) -> np.ndarray:
    """Return the cached [electrode, column] gains in µV per mV, referenced to the left mastoid."""
    record = EEG_CACHE.get_or_compute(
        ("leadfield", subject, species, hardware),
        lambda: {"gains": _compute_leadfield(subject, species, hardware)},
    )
    return np.asarray(record["gains"])
