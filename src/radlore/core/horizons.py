"""The times at which risks are stated."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from radlore.core.errors import DataError
from radlore.core.follow_up import DAYS_PER_UNIT
from radlore.core.survival import Survival

Horizons: TypeAlias = str | float | Sequence[float] | None

MOST_HORIZONS = 6
_YEARS = (1, 2, 3)
_FEWEST_AT_RISK = 10


def read_horizons(given: Horizons) -> tuple[float, ...]:
    """From "365,730", a number, or several. None gives none."""
    if given is None:
        return ()
    try:
        horizons = np.unique(np.array(given.split(",") if isinstance(given, str) else given, dtype=float))
    except ValueError:
        horizons = np.array([np.nan])
    if not (np.isfinite(horizons) & (horizons > 0)).all() or len(horizons) > MOST_HORIZONS:
        raise DataError(f"The horizons are {given!r}. Give up to {MOST_HORIZONS} positive times, as in 365,730.")
    return tuple(sorted({float(label(horizon)) for horizon in horizons}))


def usual_horizons(outcome: Survival, unit: str) -> tuple[float, ...]:
    """One, two and three years, as far as follow-up supports them; failing that, about the median time."""
    years = [float(int(year * DAYS_PER_UNIT["years"] / DAYS_PER_UNIT[unit] + 1e-9)) for year in _YEARS]
    supported = [
        horizon
        for horizon in years
        if np.count_nonzero(outcome.time > horizon) >= _FEWEST_AT_RISK and outcome.until(horizon).event.any()
    ]
    return tuple(supported) or (float(f"{np.median(outcome.time):.2g}") or 1.0,)


def require_within(horizons: Sequence[float], longest: float, unit: str) -> None:
    if horizons and max(horizons) > longest:
        raise DataError(
            f"The horizon {label(max(horizons))} is past the longest follow-up in training, {longest:g} {unit}, so no "
            f"risk can be given for it. Give an earlier one, in {unit}."
        )


def label(horizon: float) -> str:
    """As it stands in a column's name."""
    return f"{horizon:g}"
