"""Intervals by resampling patients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from radlore.core.estimate import Estimate

RESAMPLES = 2000

# From weights of the shape (resamples, lesions) to a value per resample.
Statistic: TypeAlias = Callable[[NDArray], NDArray]


@dataclass(frozen=True, eq=False)
class Resampled:
    """A statistic on the data, and on each resample. Subtracting two gives their paired difference."""

    value: float
    draws: NDArray

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.draws - other.draws)

    def estimate(self) -> Estimate:
        """The percentile interval, unless the statistic is undefined in over a tenth of the resamples."""
        defined = self.draws[np.isfinite(self.draws)]
        if len(defined) < 0.9 * len(self.draws):
            return Estimate(self.value, np.nan, np.nan)
        return Estimate(self.value, *np.percentile(defined, [2.5, 97.5]).tolist())


class Bootstrap:
    """Draws patients with replacement, each with all their lesions. Every statistic sees the same draws."""

    def __init__(self, patients: NDArray, rng: np.random.Generator) -> None:
        names, self._patient = np.unique(patients, return_inverse=True)
        self._times_drawn = np.empty((RESAMPLES, len(names)), np.uint8)
        for draw in self._times_drawn:
            draw[:] = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))

    def __call__(self, statistic: Statistic) -> Resampled:
        draws = [statistic(block[:, self._patient].astype(float)) for block in np.array_split(self._times_drawn, 20)]
        return Resampled(float(statistic(np.ones((1, len(self._patient))))[0]), np.concatenate(draws))


def ratio(numerator: NDArray, denominator: NDArray) -> NDArray:
    """NaN where there is nothing to divide by."""
    return np.divide(numerator, denominator, out=np.full(len(numerator), np.nan), where=denominator > 0)
