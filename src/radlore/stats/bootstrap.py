"""Intervals by resampling patients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from radlore.core.estimate import Estimate, lacking

RESAMPLES = 2000

_FEWEST_PATIENTS = 10
_WEIGHTS_AT_ONCE = 100_000  # few enough to stay in the processor's cache

# From weights of the shape (resamples, lesions) to a value per resample.
Statistic: TypeAlias = Callable[[NDArray], NDArray]
Name = TypeVar("Name")


@dataclass(frozen=True, eq=False)
class Resampled:
    """A statistic on the data, and on each resample. Subtracting two gives their paired difference."""

    value: float
    draws: NDArray

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.draws - other.draws)

    def estimate(self, why: str = "too few cases") -> Estimate:
        """The percentile interval, where there is one. `why` is the reason to give if there is no value either."""
        defined = self.draws[np.isfinite(self.draws)]
        if np.isnan(self.value):
            return lacking(why)
        if not len(self.draws):
            return lacking(f"fewer than {_FEWEST_PATIENTS} patients", self.value)
        if len(defined) < 0.9 * len(self.draws):
            return lacking("too few cases to resample", self.value)
        if np.ptp(defined) < 1e-12:
            return lacking("the same in every resample", self.value)
        return Estimate(self.value, *np.percentile(defined, [2.5, 97.5]).tolist())


class Bootstrap:
    """Draws patients with replacement, each with all their lesions. Every statistic sees the same draws."""

    def __init__(self, patients: NDArray, rng: np.random.Generator) -> None:
        names, self._patient = np.unique(patients, return_inverse=True)
        self._times_drawn = np.empty((RESAMPLES * (len(names) >= _FEWEST_PATIENTS), len(names)), np.uint8)
        for draw in self._times_drawn:
            draw[:] = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))

    def __call__(self, statistic: Statistic) -> Resampled:
        return self.each(lambda weights: {"": statistic(weights)})[""]

    def each(self, statistics: Callable[[NDArray], Mapping[Name, NDArray]]) -> dict[Name, Resampled]:
        """For statistics that share work, such as the weights for censoring."""
        size = max(_WEIGHTS_AT_ONCE // max(len(self._patient), 1), 1)
        blocks = (self._times_drawn[start : start + size] for start in range(0, len(self._times_drawn), size))
        found = [statistics(np.ones((1, len(self._patient))))]
        found += [statistics(block.take(self._patient, axis=1).astype(float)) for block in blocks]
        values = {name: np.concatenate([block[name] for block in found]) for name in found[0]}
        return {name: Resampled(float(value[0]), value[1:]) for name, value in values.items()}


def ratio(numerator: NDArray, denominator: NDArray, otherwise: float = np.nan) -> NDArray:
    """`otherwise` where there is nothing to divide by."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.full(shape, otherwise, float), where=denominator > 0)


def mean(values: NDArray) -> Statistic:
    return lambda weights: ratio(weights @ values, weights.sum(axis=1))
