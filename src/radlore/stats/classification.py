"""How well scores and calls separate two classes."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from radlore.core.estimate import Estimate, Share, lacking
from radlore.stats.bootstrap import Statistic, ratio


def auc(score: NDArray, positive: NDArray) -> Statistic:
    """The chance that a positive outscores a negative, ties counting half. NaN without both."""
    negatives = np.flatnonzero(~positive)
    negatives = negatives[score[negatives].argsort()]
    below, not_above = (score[negatives].searchsorted(score[positive], side) for side in ("left", "right"))

    def area(weights: NDArray) -> NDArray:
        lower = np.zeros((len(weights), len(negatives) + 1))
        weights[:, negatives].cumsum(axis=1, out=lower[:, 1:])
        mine = weights[:, positive]
        return ratio((mine * (lower[:, below] + lower[:, not_above])).sum(axis=1) / 2, mine.sum(axis=1) * lower[:, -1])

    return area


def average_precision(score: NDArray, positive: NDArray) -> Statistic:
    """The mean, over the positives, of the precision at the cut that first takes each in."""
    order = np.argsort(-score)
    reach = np.searchsorted(-score[order], -score[positive], "right") - 1

    def area(weights: NDArray) -> NDArray:
        ranked, mine = weights[:, order], weights[:, positive]
        precision = ratio((ranked * positive[order]).cumsum(axis=1)[:, reach], ranked.cumsum(axis=1)[:, reach], 0)
        return ratio((mine * precision).sum(axis=1), mine.sum(axis=1))

    return area


def precision_recall_curve(score: NDArray, positive: NDArray) -> pd.DataFrame:
    from sklearn import metrics

    precision, recall, _ = metrics.precision_recall_curve(positive, score, drop_intermediate=True)
    return pd.DataFrame({"recall": recall, "precision": precision})[-2::-1]  # the last point has no cut


def roc_curve(score: NDArray, positive: NDArray) -> pd.DataFrame:
    from sklearn import metrics

    false_positive_rate, sensitivity, _ = metrics.roc_curve(positive, score)
    return pd.DataFrame({"specificity": 1 - false_positive_rate, "sensitivity": sensitivity})


def call_metrics(call: NDArray, positive: NDArray, patients: NDArray) -> dict[str, Estimate]:
    """The share of calls that are right, among each set of rows."""
    among = {"sensitivity": positive, "specificity": ~positive, "accuracy": call | ~call, "ppv": call, "npv": ~call}
    return {name: proportion((call == positive)[rows], patients[rows]) for name, rows in among.items()}


def proportion(hit: NDArray, patients: NDArray) -> Estimate:
    """Wilson's interval at the effective size of a sample clustered by patient (Korn and Graubard 1998).

    A bootstrap would give an interval of no width whenever every call is right.
    """
    if not len(hit):
        return lacking("nothing to count")
    p, patient = float(hit.mean()), np.unique(patients, return_inverse=True)[1]
    totals = np.bincount(patient, hit - p)
    variance = totals @ totals / len(hit) ** 2
    size = min(p * (1 - p) / variance, len(hit)) if variance > 1e-15 else len(totals)
    pull = ndtri(0.975) ** 2 / size
    middle, half = (p + pull / 2) / (1 + pull), np.sqrt(pull * p * (1 - p) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([middle - half, middle + half], [0, p], [p, 1]).tolist()
    return Share(p, low, high, int(hit.sum()), len(hit))
