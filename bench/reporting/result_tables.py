"""The order of the rows, and the axis of the skill bars, in the tables of model and task pages."""

import math
from collections.abc import Iterable

from bench.results.schema import Result

_MIN_AXIS_VALUE, _AXIS_STEP = -1.0, 0.25
_STATUS_ORDER = ("failed", "ok", "no-data")


def sort_worst_first(results: Iterable[Result]) -> list[Result]:
    """Return the failures, then the scored results by ascending skill, then those without data."""
    return sorted(results, key=lambda r: (_STATUS_ORDER.index(r.status), r.skill or 0, r.task))


def compute_axis_minimum(skills: Iterable[float | None]) -> float:
    """Return the left end of an axis that includes 0 and `skills`, but nothing below −1."""
    min_skill = min((skill for skill in skills if skill is not None), default=0)
    return max(_MIN_AXIS_VALUE, _AXIS_STEP * math.floor(min(0, round(min_skill, 2)) / _AXIS_STEP))
