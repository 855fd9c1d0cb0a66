"""Ranking solutions by several objectives, all maximised (Deb et al. 2002)."""

import numpy as np
from numpy.typing import NDArray


def dominates(scores: NDArray) -> NDArray:
    """Entry (a, b) is true when a is nowhere worse than b and somewhere better."""
    a, b = scores[:, None], scores[None, :]
    return np.logical_and((a >= b).all(axis=-1), (a > b).any(axis=-1))


def fronts(scores: NDArray) -> NDArray:
    """Each solution's front: 0 if none dominates it, 1 if only those do, and so on."""
    beats = dominates(scores)
    front, beaten_by = np.full(len(scores), -1), beats.sum(axis=0)
    while (front < 0).any():
        current = (beaten_by == 0) & (front < 0)
        front[current] = front.max() + 1
        beaten_by -= beats[current].sum(axis=0)
    return front


def crowding(scores: NDArray) -> NDArray:
    """The room round each solution of one front. An end point counts as twice the roomiest other."""
    distance = np.zeros(len(scores))
    for objective in scores.T:
        order = objective.argsort(kind="stable")
        distance[order[1:-1]] += (objective[order[2:]] - objective[order[:-2]]) / (np.ptp(objective) or 1)
        distance[order[[0, -1]]] = np.inf
    ends = np.isinf(distance)
    return np.where(ends, 2 * distance[~ends].max(initial=0) or 1, distance)
