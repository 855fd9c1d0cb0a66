"""Folds that keep each patient's lesions together."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_HOLD_OUT_PARTS = 5


@dataclass(frozen=True, eq=False)
class Split:
    """One fold's rows. Gradients and searches see `train`; stopping and calibration see `validation`.

    `unlabelled` rows have no outcome, and join `train` for whatever needs none.
    """

    train: NDArray
    validation: NDArray
    test: NDArray
    unlabelled: NDArray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def development(self) -> NDArray:
        return np.r_[self.train, self.validation]

    def among(self, keep: NDArray) -> "Split":
        return Split(*(rows[keep[rows]] for rows in (self.train, self.validation, self.test)))


def deal(groups: NDArray, strata: list[NDArray], parts: int, rng: np.random.Generator) -> NDArray:
    """Each row's part. Groups are shuffled, sorted by stratum and dealt in turn, so the parts are balanced.

    A group takes the highest value of its rows in each stratum, and the first stratum is balanced best.
    The order of the rows does not matter.
    """
    names, group = np.unique(groups, return_inverse=True)
    keys = []
    for stratum in strata:
        highest = np.zeros(len(names), dtype=int)
        np.maximum.at(highest, group, np.unique(stratum, return_inverse=True)[1])
        keys.append(-highest)
    order = np.lexsort([rng.permutation(len(names)), *reversed(keys)])
    part = np.empty(len(names), dtype=int)
    part[order] = np.arange(len(names)) % parts
    return part[group]


def nested_splits(groups: NDArray, strata: list[NDArray], folds: int, rng: np.random.Generator) -> list[Split]:
    """Outer folds, each with a fifth of its other groups for validation. A single fold tests on a fifth."""
    return with_hold_outs(deal(groups, strata, outer_parts(folds), rng), folds, groups, strata, rng)


def outer_parts(folds: int) -> int:
    return folds if folds > 1 else _HOLD_OUT_PARTS


def with_hold_outs(
    outer: NDArray, folds: int, groups: NDArray, strata: list[NDArray], rng: np.random.Generator
) -> list[Split]:
    """A fold for each of the first parts of `outer`."""
    splits = []
    for fold in range(folds):
        rest = np.flatnonzero(outer != fold)
        inner = deal(groups[rest], [stratum[rest] for stratum in strata], _HOLD_OUT_PARTS, rng)
        splits.append(Split(rest[inner != 0], rest[inner == 0], np.flatnonzero(outer == fold)))
    return splits
