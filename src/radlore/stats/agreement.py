"""Agreement between repeated measurements."""

import numpy as np
from numpy.typing import NDArray

from radlore.stats.bootstrap import Statistic, ratio


def icc(values: NDArray) -> Statistic:
    """ICC(2,1) of Shrout and Fleiss (1979), for `values` as (subjects, raters): a bias of one rater counts against it.

    A subject with a gap is left out.
    """
    k, complete = values.shape[1], np.isfinite(values).all(axis=1)
    kept = values[complete]
    x = np.zeros(values.shape)
    # What differs only by rounding is constant, and has no ICC.
    if len(kept) and kept.std() > 1e-9 * np.abs(kept).max():
        x[complete] = (kept - kept.mean()) / kept.std()
    terms = np.c_[complete, x.mean(axis=1) ** 2, (x**2).sum(axis=1), x]

    def statistic(weights: NDArray) -> NDArray:
        n, of_means, of_squares, *by_rater = (weights @ terms).T
        correction = ratio(np.sum(by_rater, axis=0) ** 2, n * k)
        subjects, raters = k * of_means - correction, ratio(np.square(by_rater).sum(axis=0), n) - correction
        error = ratio(of_squares - correction - subjects - raters, (n - 1) * (k - 1))
        subjects, raters = ratio(subjects, n - 1), raters / (k - 1)
        return ratio(subjects - error, subjects + (k - 1) * error + k * ratio(raters - error, n))

    return statistic
