import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from radlore.stats.calibration import Calibration, threshold_for_sensitivity
from radlore.stats.classification import auc, call_metrics, proportion


@given(st.integers(0, 10_000))
def test_weighted_auc_equals_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    score, positive, weights = rng.integers(6, size=30), np.arange(30) % 3 == 0, rng.random((2, 30))
    assert auc(score, positive)(weights) == pytest.approx(
        [roc_auc_score(positive, score, sample_weight=w) for w in weights]
    )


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
