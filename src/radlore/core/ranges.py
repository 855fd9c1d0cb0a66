"""The range of a quantity in the training data, and whether a new value lies outside it."""

from collections.abc import Iterable, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TypeAlias

import numpy as np

Ranges: TypeAlias = dict[str, tuple[float, float]]


def ranges_of(rows: Iterable[Mapping[str, float]]) -> Ranges:
    """Widened to two significant digits, so that no patient's own value is kept."""
    values: dict[str, list[float]] = {}
    for row in rows:
        for name, value in row.items():
            if np.isfinite(value):
                values.setdefault(name, []).append(value)
    return {
        name: (_rounded(min(v), ROUND_FLOOR), _rounded(max(v), ROUND_CEILING)) for name, v in sorted(values.items())
    }


def outside(row: Mapping[str, float], ranges: Ranges) -> dict[str, str]:
    """A warning for each quantity that is out of its range."""
    return {
        name: f"Its {name} is {row[name]:.3g}, outside the {low:g} to {high:g} of the training data; "
        "the result may not hold."
        for name, (low, high) in ranges.items()
        if name in row and ((value := float(f"{row[name]:.3g}")) < low or value > high)
    }


def _rounded(value: float, way: str) -> float:
    return float(Context(prec=2, rounding=way).create_decimal(f"{value:.3g}"))
