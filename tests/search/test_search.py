import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import radlore as rl
from radlore.search import estimator
from radlore.search.fitness import decisions
from radlore.search.immune import Space, clone, immune_search
from radlore.search.pareto import crowding, dominates, fronts
from radlore.search.svm import Scaling


@given(st.integers(0, 10_000), st.floats(-1, 7), st.floats(-7, 0))
def test_held_out_decisions_equal_libsvms(seed, log_cost, log_gamma):
    table, labels = make_classification(90, 8, weights=[0.7], flip_y=0.1, random_state=seed)
    fold, machine = np.arange(90) % 4, SVC(C=2**log_cost, gamma=2**log_gamma, class_weight="balanced", tol=1e-6)
    expected = cross_val_predict(machine, table, labels, cv=PredefinedSplit(fold), method="decision_function")
    found = decisions(table.astype("f4"), labels == 1, fold, np.ones(8, bool), np.array([log_cost, log_gamma]))
    np.testing.assert_allclose(found, expected, atol=0.03)


@given(st.integers(0, 10_000))
def test_a_solutions_front_is_one_past_the_worst_that_dominates_it(seed):
    scores = np.random.default_rng(seed).integers(6, size=(30, 2))
    front = fronts(scores)
    for mine, level in zip(scores, front, strict=True):
        better = [f for other, f in zip(scores, front, strict=True) if all(other >= mine) and any(other > mine)]
        assert level == max(better, default=-1) + 1


def test_clones_are_in_proportion_to_crowding_and_an_end_counts_double():
    front = np.array([[0, 1], [0.1, 0.9], [0.2, 0.8], [1, 0]])
    assert crowding(front) == pytest.approx([3.6, 0.4, 1.8, 3.6])
    assert np.bincount(clone(front, 94, np.random.default_rng(0))).tolist() == [36, 4, 18, 36]


def test_the_search_returns_the_front_of_all_it_saw_with_the_best_auc_first():
    seen = []

    def evaluate(genomes):
        on = genomes.features
        seen.append(np.column_stack([on[:, :12].mean(1), 1 - on[:, 6:].mean(1), genomes.parameters[:, 0]]))
        return seen[-1]

    _, scores = immune_search(evaluate, Space(20), 100, 50, np.random.default_rng(0))
    everything = np.vstack(seen)
    best = everything[~dominates(everything[:, :2]).any(axis=0)]
    assert len(everything) == 100 * 51 and len(scores) == 7  # the true front has seven points
    assert {tuple(row) for row in scores[:, :2]} == {tuple(row) for row in best[:, :2]}
    assert scores[0, 2] == best[:, 2].max()


def test_scaling_drops_copies_and_constants_and_fills_gaps():
    x = np.random.default_rng(0).normal(size=(20, 2))
    table = np.column_stack([x[:, 0], np.ones(20), x[:, 0], np.full(20, np.nan), x[:, 1]])
    scaling = Scaling.fit(table)
    assert scaling.columns.tolist() == [0, 4]
    assert scaling(table).std(axis=0) == pytest.approx([1, 1])
    assert scaling(np.full((1, 5), np.nan)).tolist() == [[0, 0]]


def test_the_estimator_finds_the_informative_features_and_is_calibrated_on_new_rows():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(3300, 20))
    labels = table[:, 3] - table[:, 11] + rng.normal(0, 0.6, 3300) > 1.2
    one, two = (rl.ImmuneSVM(30, 10, n_jobs=n, random_state=0).fit(table[:300], labels[:300]) for n in (1, 2))
    probability = one.predict_proba(table[300:])[:, 1]
    assert one.support_[[3, 11]].all() and roc_auc_score(labels[300:], probability) > 0.92
    assert probability.mean() == pytest.approx(labels[300:].mean(), abs=0.04)
    np.testing.assert_array_equal(two.predict_proba(table[300:])[:, 1], probability)


@pytest.mark.parametrize("seed", range(8))
def test_probabilities_stay_calibrated_when_c_is_so_small_that_every_row_is_a_support_vector(seed):
    table, labels = make_classification(2157, 6, weights=[0.72], class_sep=0.7, random_state=seed)
    search = rl.ImmuneSVM(6, 1, log2_c=(-5, -4), log2_gamma=(-9, -8), random_state=0).fit(table[:157], labels[:157])
    assert search.predict_proba(table[157:])[:, 1].mean() == pytest.approx(labels[157:].mean(), abs=0.15)


def test_groups_keep_copies_of_a_row_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    table, labels, groups = (
        np.repeat(v, 3, axis=0) for v in (rng.normal(size=(80, 10)), np.arange(80) % 2, np.arange(80))
    )
    search = rl.ImmuneSVM(20, 3, log2_c=(2, 9), log2_gamma=(-2, 0), random_state=0)
    assert search.fit(table, labels, groups).pareto_scores_[0, 2] < 0.8
    assert search.fit(table, labels).pareto_scores_[0, 2] > 0.95


def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(rl.ImmuneSVM(population=10, generations=2, random_state=0), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_large_table_is_searched_on_a_sample_that_keeps_the_rare_class(monkeypatch):
    seen, fitness = [], estimator.fitness
    monkeypatch.setattr(estimator, "fitness", lambda x, y, *rest: seen.append(y) or fitness(x, y, *rest))
    table = np.random.default_rng(0).normal(size=(900, 6))
    label = table[:, 0] > np.sort(table[:, 0])[-31]
    search = rl.ImmuneSVM(population=10, generations=3, search_rows=100, random_state=0).fit(table, label)
    assert (len(seen[0]), seen[0].sum()) == (100, 30) and search.support_[0]
    assert search.predict_proba(table)[:, 1].mean() == pytest.approx(label.mean(), abs=0.02)
