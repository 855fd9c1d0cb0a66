import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from radlore.assessment.nodes import assess
from radlore.models.linear import fit_odds
from radlore.stats.calibration import Calibration, threshold_for_sensitivity
from radlore.stats.classification import auc, average_precision, call_metrics, proportion
from radlore.stats.concordance import auc_within
from support.outcomes import clustered_nodes


@given(st.integers(0, 10_000))
@pytest.mark.parametrize(("ours", "theirs"), [(auc, roc_auc_score), (average_precision, average_precision_score)])
def test_weighted_areas_equal_scikit_learns(ours, theirs, seed):
    rng = np.random.default_rng(seed)
    score, positive, weights = rng.integers(6, size=30), np.arange(30) % 3 == 0, rng.random((2, 30))
    assert ours(score, positive)(weights) == pytest.approx([theirs(positive, score, sample_weight=w) for w in weights])


@given(st.integers(0, 10_000))
def test_auc_within_centres_is_the_mean_of_theirs_weighted_by_pairs(seed):
    score, positive, centre = (
        np.random.default_rng(seed).integers(6, size=30),
        np.arange(30) % 3 == 0,
        np.arange(30) < 9,
    )
    areas = [roc_auc_score(positive[rows], score[rows]) for rows in (centre, ~centre)]
    assert auc_within(score, positive, centre)(np.ones((1, 30))) == pytest.approx(np.average(areas, weights=[18, 98]))


def test_calls_are_counted_among_the_right_rows():
    call, positive = np.repeat([1, 0, 1, 0], [5, 1, 3, 11]) == 1, np.repeat([1, 0], [6, 14]) == 1
    counts = {name: (share.right, share.of) for name, share in call_metrics(call, positive, np.arange(20)).items()}
    assert counts == {
        "sensitivity": (5, 6),
        "specificity": (11, 14),
        "accuracy": (16, 20),
        "ppv": (5, 8),
        "npv": (11, 12),
    }


@pytest.mark.parametrize("right", [0, 7, 20])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_share_has_wilsons_interval_for_its_number_of_independent_patients(right, copies):
    patients = np.tile(np.arange(20), copies)
    share = proportion(patients < right, patients)
    assert (share.low, share.high) == pytest.approx(tuple(binomtest(right, 20).proportion_ci(method="wilson")))


def test_calibration_finds_the_true_line_with_many_rows_and_stays_put_with_few():
    rng = np.random.default_rng(0)
    score = rng.normal(0, 3, 20_000)
    positive = rng.random(len(score)) < expit(0.5 * score - 1)
    for fit in (Calibration.adjusting, Calibration.from_scratch):
        assert fit(score, positive).model_dump() == pytest.approx({"slope": 0.5, "intercept": -1}, abs=0.05)
    few = Calibration.adjusting(np.array([-1.0, 1.0]), np.array([True, False]))
    assert few.model_dump() == pytest.approx({"slope": 1, "intercept": 0}, abs=0.2)


def test_a_threshold_meets_its_target_on_its_own_rows_and_about_so_on_new_ones():
    rng, achieved = np.random.default_rng(0), []
    for _ in range(200):
        probability = expit(rng.normal(-2, 2, 1060))
        positive = rng.random(1060) < probability
        cut = threshold_for_sensitivity(probability[:60], positive[:60], 0.9)
        assert np.mean(probability[:60][positive[:60]] >= cut) >= 0.9
        achieved.append(np.mean(probability[60:][positive[60:]] >= cut))
    assert np.mean(achieved) == pytest.approx(0.9, abs=0.025)


def test_a_node_reports_calibration_and_net_benefit_equal_scikit_learns():
    nodes = clustered_nodes(150, np.random.default_rng(0))
    (metrics, tables), truth, p = (
        assess(nodes, np.random.default_rng(0)),
        nodes.malignant,
        nodes.probabilities["fusion"],
    )
    assert metrics["brier"].value == pytest.approx(brier_score_loss(truth, p))
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(p)[:, None], truth).coef_.item()
    assert metrics["calibration_slope"].value == pytest.approx(slope, rel=1e-4)
    expected = calibration_curve(truth, p, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(tables["calibration"][["observed", "predicted"]].T, expected)
    benefit = tables["decision"].query("predictor == 'fusion' and threshold == 0.2")["net_benefit"].item()
    assert benefit == pytest.approx((np.sum(truth & (p >= 0.2)) - np.sum(~truth & (p >= 0.2)) / 4) / len(p))


def test_ridge_logistic_regression_equals_scikit_learns_and_its_penalty_follows_the_signal():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 30))
    labels = {sd: rng.random(400) < expit(table @ rng.normal(0, sd, 30)) for sd in (0, 0.5)}
    priors = {sd: np.full(30, sd) for sd in (0.01, 0.5)}
    for truth, chosen in ((0, 0.01), (0.5, 0.5)):
        theirs = LogisticRegression(C=chosen**2, tol=1e-10).fit(table, labels[truth]).predict_proba(table)[:, 1]
        np.testing.assert_allclose(
            fit_odds(table, labels[truth], list(priors.values())).probability(table), theirs, atol=1e-4
        )
