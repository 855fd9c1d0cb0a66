"""The search as a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from radlore.core.errors import DataError
from radlore.core.splits import deal
from radlore.search.fitness import decisions, fitness
from radlore.search.immune import SEARCH_ROWS, WIDE_LOG2_C, WIDE_LOG2_GAMMA, Genomes, Space, immune_search
from radlore.search.smo import fit_svm, rbf_kernel
from radlore.search.svm import PlainSvm, Scaling
from radlore.stats.calibration import Calibration

MAX_ROWS = 15_000  # the kernel matrix grows with the square


class ImmuneSVM(ClassifierMixin, BaseEstimator):
    """A two-class RBF SVM whose features, C and gamma are searched together for sensitivity and specificity.

    Scaling and missing values are handled inside. The second of `classes_` is the positive one.

    Args:
        population: genomes kept, and clones made in each generation.
        generations: rounds of cloning, mutation and selection.
        cv: folds on which genomes are scored; fewer when a class has fewer groups.
        log2_c, log2_gamma: the ranges searched. A low gamma keeps the boundary nearly flat.
        search_rows: genomes are scored on at most this many rows, since their cost grows with the square. The
            winner is fitted and calibrated on all.
        n_jobs: threads; -1 for all. The result does not depend on it.
        random_state: the seed.

    Attributes:
        pareto_support_: for each solution of the Pareto set, best AUC first, which features it uses.
        pareto_parameters_: each one's C and gamma.
        pareto_scores_: each one's sensitivity, specificity and AUC on the search's folds. These are
            optimistic, being the best of thousands: measure performance on other data.
        support_: the features of the first solution, which is the one that predicts.
        svm_: that solution, refitted on all rows and calibrated, as plain arrays.
    """

    def __init__(
        self,
        population: int = 100,
        generations: int = 50,
        cv: int = 5,
        log2_c: tuple[float, float] = WIDE_LOG2_C,
        log2_gamma: tuple[float, float] = WIDE_LOG2_GAMMA,
        search_rows: int = SEARCH_ROWS,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.cv = cv
        self.log2_c = log2_c
        self.log2_gamma = log2_gamma
        self.search_rows = search_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        advance: Callable[[float], None] | None = None,
    ) -> Self:
        """`groups` names each row's patient, and must be given when a patient has several rows.

        `advance` is told how many genomes were scored, after each generation.
        """
        table, positive, patients, folds = self._checked(X, y, groups)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        scaling = Scaling.fit(table)
        if not len(scaling.columns):
            raise DataError("No feature varies between the rows, so there is nothing to learn from.")
        features, space = scaling(table), Space(len(scaling.columns), self.log2_c, self.log2_gamma)
        few = _sample(positive, self.search_rows, rng)
        dealt = deal(patients[few], [positive[few]], folds, rng)
        with fitness(features[few], positive[few], dealt, effective_n_jobs(self.n_jobs)) as score:

            def evaluate(genomes: Genomes) -> NDArray:
                if advance:
                    advance(len(genomes))
                return score(genomes)

            front, self.pareto_scores_ = immune_search(evaluate, space, self.population, self.generations, rng)
            chosen, parameters = front.features[0], front.parameters[0]
            # New folds, because the winner is partly a fit to the search's own.
            new_folds = deal(patients, [positive], folds, rng)
            held_out = decisions(features.astype(np.float32), positive, new_folds, chosen, parameters)

        self.pareto_support_ = np.zeros((len(front), table.shape[1]), dtype=bool)
        self.pareto_support_[:, scaling.columns] = front.features
        self.pareto_parameters_, self.support_ = 2.0**front.parameters, self.pareto_support_[0]
        cost, gamma = self.pareto_parameters_[0]
        kernel = rbf_kernel(features[:, chosen].astype(np.float32), gamma)
        weights, _, bias = fit_svm(kernel, positive, np.ones(len(table), dtype=bool), cost)
        line, support = Calibration.from_scratch(held_out, positive), weights != 0
        vectors = features[support][:, chosen]
        self.svm_ = PlainSvm(
            scaling.only(chosen), vectors, line.slope * weights[support], line(np.array([bias])), np.array([gamma])
        )
        return self

    def decision_function(self, X: ArrayLike) -> NDArray:
        """The calibrated log odds of the positive class."""
        check_is_fitted(self, "svm_")
        return self.svm_.log_odds(validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan"))

    def predict_proba(self, X: ArrayLike) -> NDArray:
        return expit(self.decision_function(X)[:, None] * [-1, 1])

    def predict(self, X: ArrayLike) -> NDArray:
        """The more probable class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> tuple[NDArray, NDArray, NDArray, int]:
        if self.population < 2 or self.generations < 0 or self.cv < 2 or self.search_rows < 100:
            raise DataError("population and cv must be 2 or more, generations 0 or more, and search_rows 100 or more.")
        if not all(-30 <= low <= high <= 15 for low, high in (self.log2_c, self.log2_gamma)):
            raise DataError("log2_c and log2_gamma must each go from low to high, within -30 to 15.")
        table, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            raise DataError(f"Only binary classification is supported. The labels have {len(self.classes_)} class(es).")
        if len(table) > MAX_ROWS:
            raise DataError(
                f"The table has {len(table):,} rows, over the search's limit of {MAX_ROWS:,}. Use a sample."
            )
        positive = labels == self.classes_[1]
        patients = np.arange(len(table)) if groups is None else np.asarray(groups)
        check_consistent_length(table, patients)
        folds = min(self.cv, len(set(patients[positive])), len(set(patients[~positive])))
        if folds < 2:
            raise DataError("Each class needs rows from at least two groups, so that one can be held out.")
        return table, positive, patients, folds


def _sample(positive: NDArray, most: int, rng: np.random.Generator) -> NDArray:
    """As even between the classes as it can be; they are weighted equally in any case."""
    if len(positive) <= most:
        return np.arange(len(positive))
    rank = np.empty(len(positive), int)
    for rows in (positive, ~positive):
        rank[rows] = rng.permutation(np.count_nonzero(rows))
    return np.sort(rank.argsort(kind="stable")[:most])
