"""A fitted SVM as plain arrays, which can be saved without pickle."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist


@dataclass(frozen=True, eq=False)
class Scaling:
    """Picks columns, fills gaps with the median, draws in long tails, and gives unit variance."""

    columns: NDArray
    median: NDArray
    width: NDArray
    deviation: NDArray

    @classmethod
    def fit(cls, table: NDArray) -> Scaling:
        """Leaves out columns that are constant, mostly missing, or copies of an earlier one."""
        columns = np.flatnonzero(np.isfinite(table).mean(axis=0) >= 0.5)
        low, median, high = np.nanpercentile(table[:, columns], [25, 50, 75], axis=0).reshape(3, -1)
        centred = np.nan_to_num(table[:, columns] - median)
        typical = np.abs(centred).mean(axis=0)
        varies = typical > 1e-12 * np.abs(median)
        width = np.where(high - low > 1e-3 * typical, high - low, typical)
        drawn_in = np.arcsinh(centred[:, varies] / width[varies])
        distinct = np.sort(np.unique(drawn_in.round(9), axis=1, return_index=True)[1])
        kept = np.flatnonzero(varies)[distinct]
        return cls(columns[kept], median[kept], width[kept], drawn_in[:, distinct].std(axis=0))

    def __call__(self, table: NDArray) -> NDArray:
        return np.arcsinh(np.nan_to_num(table[:, self.columns] - self.median) / self.width) / self.deviation

    def only(self, chosen: NDArray) -> Scaling:
        return Scaling(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class PlainSvm:
    """An RBF machine whose `coefficients` and `intercept` include its calibration."""

    scaling: Scaling
    support_vectors: NDArray
    coefficients: NDArray
    intercept: NDArray
    gamma: NDArray

    def log_odds(self, table: NDArray) -> NDArray:
        kernel = np.exp(-self.gamma * cdist(self.scaling(table), self.support_vectors, "sqeuclidean"))
        return (kernel * self.coefficients).sum(axis=1) + self.intercept

    def arrays(self) -> dict[str, NDArray]:
        return vars(self.scaling) | {name: array for name, array in vars(self).items() if name != "scaling"}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> PlainSvm:
        scaling = Scaling(*(arrays[field.name] for field in fields(Scaling)))
        return cls(scaling, *(arrays[field.name] for field in fields(cls)[1:]))
