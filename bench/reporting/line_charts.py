"""The geometry of the small charts of the site, which `render_chart` draws as HTML and SVG.

There is one for each task, so matplotlib would take minutes. Labels are HTML, and keep their size
on a narrow screen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

_MARGIN = 0.04


class Curve(NamedTuple):
    """[point] coordinates. `name` is the legend's label, and `style` a CSS class."""

    name: str
    style: str
    x: np.ndarray
    y: np.ndarray
    is_joined: bool = True


@dataclass(frozen=True)
class Axis:
    """A linear axis from `low` to `high`. `categories` name the values 0, 1, and so on."""

    label: str
    low: float
    high: float
    categories: Sequence[str] = ()

    @classmethod
    def from_values(cls, label: str, values: np.ndarray, margin: float = _MARGIN) -> Self:
        """Cover `values`, with a `margin` that is a fraction of their range."""
        low, high = float(values.min()), float(values.max())
        padding = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) or 1
        return cls(label, low - padding, high + padding)

    @classmethod
    def from_categories(cls, label: str, categories: Sequence[str]) -> Self:
        return cls(label, -0.5, len(categories) - 0.5, categories)

    def locate(self, values: np.ndarray) -> np.ndarray:
        """Return the positions of `values`, from 0 at `low` to 1 at `high`."""
        return np.asarray((values - self.low) / (self.high - self.low))

    def list_ticks(self) -> list[tuple[float, str]]:
        """Return the position of each tick, as a percentage, and its label."""
        values, labels = np.arange(len(self.categories), dtype=float), self.categories
        if not labels:
            values = np.asarray(
                MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
            )
            values = values[(self.low <= values) & (values <= self.high)]
            values[np.abs(values) < 1e-9 * (self.high - self.low)] = 0
            labels = [f"{value:zg}".replace("-", "−") for value in values]
        return list(zip((100 * self.locate(values)).round(1).tolist(), labels, strict=True))


@dataclass(frozen=True)
class LineChart:
    """Curves on shared axes."""

    VIEW_SIZE: ClassVar[int] = 1000
    """The width and the height of the SVG view box."""

    caption: str
    x_axis: Axis
    y_axis: Axis
    curves: Sequence[Curve]

    @property
    def legend(self) -> dict[str, str]:
        """The style of each distinct curve name."""
        return {curve.name: curve.style for curve in self.curves}

    def format_path(self, curve: Curve) -> str:
        """Return the SVG path of `curve`. It has a gap at each NaN, and a dot is a null line."""
        x = self.x_axis.locate(curve.x)
        y = 1 - self.y_axis.locate(curve.y).clip(-10, 10)  # a forecast may diverge
        is_finite = np.isfinite(y)
        points = np.rint(self.VIEW_SIZE * np.c_[x, y][is_finite]).astype(int).tolist()
        if not curve.is_joined:
            return "".join(f"M{x} {y}h0" for x, y in points)
        is_continued = np.r_[False, is_finite[:-1]][is_finite].tolist()
        return "".join(
            f"{'L' if continues else 'M'}{x} {y}"
            for continues, (x, y) in zip(is_continued, points, strict=True)
        )
