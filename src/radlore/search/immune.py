"""The iterative multi-objective immune algorithm (Chen et al. 2019): clone the best front, mutate, select."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.search.pareto import crowding, fronts

SEARCH_ROWS = 1500
WIDE_LOG2_C, WIDE_LOG2_GAMMA = (-5.0, 9.0), (-13.0, 0.0)

_FIRST_SHARE_ON = 0.25
_FLIPS = (1, 16)  # the least and the most that a clone expects
_SHARE_OF_FLIPS_OFF = 0.8
_PARAMETER_STEP = (0.002, 0.15)  # as shares of a parameter's range
_REDRAW_RATE = 0.05


@dataclass(frozen=True)
class Space:
    """How many features there are, and the ranges of the SVM's parameters, for features of unit variance."""

    features: int
    log2_c: tuple[float, float] = WIDE_LOG2_C
    log2_gamma: tuple[float, float] = WIDE_LOG2_GAMMA

    @property
    def limits(self) -> NDArray:
        """A row of the lowest parameters, and one of the highest."""
        return np.array([self.log2_c, self.log2_gamma], dtype=float).T


@dataclass(frozen=True, eq=False)
class Genomes:
    """A row per genome: which features it uses, and its log2 C and log2 gamma."""

    features: NDArray
    parameters: NDArray

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: NDArray) -> Genomes:
        return Genomes(self.features[rows], self.parameters[rows])

    def __add__(self, other: Genomes) -> Genomes:
        return Genomes(np.vstack([self.features, other.features]), np.vstack([self.parameters, other.parameters]))


def immune_search(
    evaluate: Callable[[Genomes], NDArray], space: Space, population: int, generations: int, rng: np.random.Generator
) -> tuple[Genomes, NDArray]:
    """The Pareto set and its scores, best AUC first, after `population` x (`generations` + 1) evaluations.

    `evaluate` gives a row of sensitivity, specificity and AUC per genome.
    """
    genomes = random_genomes(population, space, rng)
    genomes, scores, best = _survivors(genomes, evaluate(genomes), population)
    for _ in range(generations):
        clones = mutate(genomes[clone(scores[:best, :2], population, rng)], genomes, space, rng)
        genomes, scores, best = _survivors(genomes + clones, np.vstack([scores, evaluate(clones)]), population)
    return genomes[np.arange(best)], scores[:best]


def random_genomes(count: int, space: Space, rng: np.random.Generator) -> Genomes:
    lowest, highest = space.limits
    chosen = rng.random((count, space.features)) < _FIRST_SHARE_ON
    return Genomes(_never_empty(chosen, rng), rng.uniform(lowest, highest, (count, 2)))


def clone(front: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """The parent of each of `count` clones, in proportion to crowding distance."""
    room = crowding(front)
    return np.searchsorted(np.cumsum(room / room.sum()), (np.arange(count) + rng.random()) / count).clip(
        max=len(room) - 1
    )


def mutate(clones: Genomes, survivors: Genomes, space: Space, rng: np.random.Generator) -> Genomes:
    """Copy some bits from another survivor, flip a few, and nudge or redraw the parameters.

    The source describes its mutation only in outline. Flips alone fall behind NSGA-II, which recombines, and
    flips at one rate fill the genome with features; so bits are borrowed too, and most flips turn one off.
    """

    def strength(bounds: tuple[float, float]) -> NDArray:
        return np.exp(rng.uniform(np.log(bounds[0]), np.log(bounds[1]), (len(clones), 1)))

    lent = survivors.features[rng.integers(len(survivors), size=len(clones))]
    chosen = np.where(rng.random(lent.shape) < rng.random((len(clones), 1)), lent, clones.features)
    on = chosen.sum(axis=1, keepdims=True)
    alike = np.where(chosen, on, chosen.shape[1] - on)
    rate = strength(_FLIPS) * np.where(chosen, _SHARE_OF_FLIPS_OFF, 1 - _SHARE_OF_FLIPS_OFF) / alike
    flipped = chosen ^ (rng.random(chosen.shape) < np.minimum(rate, 0.5))

    lowest, highest = space.limits
    step = strength(_PARAMETER_STEP) * (highest - lowest)
    nudged = rng.normal(clones.parameters, step).clip(lowest, highest)
    redrawn = rng.uniform(lowest, highest, nudged.shape)
    return Genomes(_never_empty(flipped, rng), np.where(rng.random(nudged.shape) < _REDRAW_RATE, redrawn, nudged))


def _survivors(genomes: Genomes, scores: NDArray, size: int) -> tuple[Genomes, NDArray, int]:
    """The best `size`, by front and then by AUC, and how many of them are in the first front."""
    by_auc = np.argsort(-scores[:, 2], kind="stable")
    distinct = by_auc[np.sort(np.unique(scores[by_auc, :2], axis=0, return_index=True)[1])]
    front = fronts(scores[distinct, :2])
    kept = distinct[np.argsort(front, kind="stable")][:size]
    return genomes[kept], scores[kept], min(int((front == 0).sum()), size)


def _never_empty(chosen: NDArray, rng: np.random.Generator) -> NDArray:
    empty = np.flatnonzero(~chosen.any(axis=1))
    chosen[empty, rng.integers(chosen.shape[1], size=len(empty))] = True
    return chosen
