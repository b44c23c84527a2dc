"""Tables and their CSV and LaTeX exports, in which user text is never interpreted as code."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.reporting.formatting import FormattedValue
from bench.results.study_schema import Panel
from bench.utils.escaping import escape_controls

_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "σ": r"$\sigma$",
    "µ": r"$\mu$",
    "−": "$-$",
    "†": r"\dag{}",
} | {character: f"\\{character}" for character in "&%$#_{}"}

TableCell = FormattedValue | str | float | None


@dataclass(frozen=True)
class Table:
    """A titled grid of cells, with one heading per column."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[TableCell]]

    @classmethod
    def from_panel(cls, panel: Panel) -> "Table":
        """Return the data of a plot, with one row per point."""
        rows: list[list[TableCell]] = [
            [series.name, point.x, FormattedValue(point.value, point.interval)]
            for series in panel.series
            for point in series.points
        ]
        return cls(panel.title, ["series", panel.x, panel.y], rows)

    @cached_property
    def has_intervals(self) -> list[bool]:
        """For each column, whether any of its cells can have a confidence interval."""
        return [
            any(isinstance(row[index], FormattedValue) for row in self.rows)
            for index in range(len(self.headings))
        ]


def format_cell(cell: TableCell) -> str:
    """Return the display text of `cell`, with control characters escaped."""
    if isinstance(cell, FormattedValue | str):
        return escape_controls(str(cell))
    return "" if cell is None else f"{cell:,.6g}"


def format_flag(value: object) -> str:
    """Return the truth of `value` as a CSV field."""
    return "true" if value else "false"


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    text = escape_controls(text)
    return f"'{text}" if re.match(r"\s*[=+\-@]", text) else text


def _list_csv_fields(cell: TableCell, has_interval: bool) -> list[object]:
    if isinstance(cell, FormattedValue):
        return [cell.value, *(cell.interval or ("", ""))]
    return [_escape_formula(cell) if isinstance(cell, str) else cell, *[""] * (2 * has_interval)]


def format_csv(table: Table) -> str:
    """Return `table` at full precision, with interval bounds in 'low' and 'high' columns."""
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(
        _escape_formula(heading + suffix)
        for heading, has_interval in zip(table.headings, table.has_intervals, strict=True)
        for suffix in (("", " low", " high") if has_interval else ("",))
    )
    for row in table.rows:
        writer.writerow(
            field
            for cell, has_interval in zip(row, table.has_intervals, strict=True)
            for field in _list_csv_fields(cell, has_interval)
        )
    return buffer.getvalue()


def _format_latex_row(cells: Sequence[TableCell]) -> str:
    texts = (format_cell(cell).translate(str.maketrans(_LATEX_ESCAPES)) for cell in cells)
    return " & ".join(re.sub(r"(?<!\w)-(?=\d)", "$-$", text) for text in texts) + r" \\"


def format_latex(table: Table) -> str:
    """Return `table` as a `tabular` environment for the booktabs package."""
    alignments = "".join("r" if has_interval else "l" for has_interval in table.has_intervals)
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _format_latex_row(table.headings),
        r"\midrule",
        *map(_format_latex_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
