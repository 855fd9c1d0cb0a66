"""Scoring genomes by cross-validation."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from radlore.search.immune import Genomes
from radlore.search.smo import held_out_decisions, rbf_kernel
from radlore.stats.classification import auc


def decisions(features: NDArray, positive: NDArray, fold: NDArray, chosen: NDArray, parameters: NDArray) -> NDArray:
    """One genome's held-out decision values. `features` is float32."""
    cost, gamma = 2.0**parameters
    return held_out_decisions(rbf_kernel(features[:, chosen], gamma), positive, fold, cost)


@contextmanager
def fitness(
    features: NDArray, positive: NDArray, fold: NDArray, threads: int
) -> Iterator[Callable[[Genomes], NDArray]]:
    """Yield a function from genomes to their rows of sensitivity, specificity and AUC."""
    features = np.asfortranarray(features, np.float32)
    weights = np.ones((1, len(positive)))

    def score(chosen: NDArray, parameters: NDArray) -> tuple[float, float, float]:
        value = decisions(features, positive, fold, chosen, parameters)
        return np.mean(value[positive] > 0), np.mean(value[~positive] <= 0), auc(value, positive)(weights)[0]

    # A genome to a thread beats a matrix product shared between threads, and gives the same bits for any number.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        yield lambda genomes: np.array(list(pool.map(score, genomes.features, genomes.parameters)))
