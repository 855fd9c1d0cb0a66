"""The iterative multi-objective immune algorithm (Chen et al. 2019): clone the best front, mutate, select."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.search.pareto import crowding, fronts

# The lowest and the highest log2 C and log2 gamma, for features of unit variance.
PARAMETER_BOUNDS = np.array([[-5.0, -13.0], [9.0, 0.0]])

_FIRST_SHARE_ON = 0.25
FLIPS = (1, 8)
REDRAW = 0.1
SIG = 0.05
BAL = True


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
    evaluate: Callable[[Genomes], NDArray], features: int, population: int, generations: int, rng: np.random.Generator
) -> tuple[Genomes, NDArray]:
    """The Pareto set and its scores, best AUC first, after `population` x (`generations` + 1) evaluations.

    `evaluate` gives a row of sensitivity, specificity and AUC per genome.
    """
    genomes = random_genomes(population, features, rng)
    genomes, scores, best = _survivors(genomes, evaluate(genomes), population)
    for _ in range(generations):
        clones = mutate(genomes[clone(scores[:best, :2], population, rng)], rng)
        genomes, scores, best = _survivors(genomes + clones, np.vstack([scores, evaluate(clones)]), population)
    return genomes[np.arange(best)], scores[:best]


def random_genomes(count: int, features: int, rng: np.random.Generator) -> Genomes:
    chosen = rng.random((count, features)) < _FIRST_SHARE_ON
    return Genomes(_never_empty(chosen, rng), rng.uniform(*PARAMETER_BOUNDS, (count, 2)))


def clone(front: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """The parent of each of `count` clones, in proportion to crowding distance."""
    room = crowding(front)
    return np.searchsorted(np.cumsum(room / room.sum()), (np.arange(count) + rng.random()) / count).clip(
        max=len(room) - 1
    )


def mutate(clones: Genomes, rng: np.random.Generator) -> Genomes:
    chosen, shape = clones.features, clones.parameters.shape
    on = chosen.sum(axis=1, keepdims=True)
    flips = np.exp(rng.uniform(*np.log(FLIPS), on.shape))
    rate = flips / 2 / np.where(chosen, on, chosen.shape[1] - on) if BAL else flips / chosen.shape[1]
    flipped = chosen ^ (rng.random(chosen.shape) < np.minimum(rate, 0.5))
    nearby = rng.normal(clones.parameters, SIG * np.ptp(PARAMETER_BOUNDS, axis=0)).clip(*PARAMETER_BOUNDS)
    parameters = np.where(rng.random(shape) < REDRAW, rng.uniform(*PARAMETER_BOUNDS, shape), nearby)
    return Genomes(_never_empty(flipped, rng), parameters)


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
