"""What must hold of the time-to-event statistics on any data, however small or tied."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radlore.assessment.discrimination import Forecast
from radlore.assessment.outcome import assess
from radlore.core.estimate import Estimate, Lacking
from radlore.core.survival import Survival
from radlore.stats.censoring import Censoring
from radlore.stats.concordance import harrell_c, uno_weights, weighted_c
from radlore.stats.curves import cumulative_incidence, incidence_at
from radlore.stats.group_tests import gray, log_rank
from support.outcomes import scored


@st.composite
def samples(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 10_000))), draw(st.integers(1, 30))
    status = rng.integers(3, size=n)
    outcome = Survival(rng.integers(6, size=n) * 1.0, status == 1, status == 2)
    return outcome, rng.integers(4, size=n) * 1.0, rng.integers(3, size=n)


@given(samples())
def test_weighted_concordance_equals_a_count_of_all_pairs(sample):
    outcome, score, w = sample
    time, event = outcome.time, outcome.event
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs, right = first * np.outer(w, w), (np.sign(score[:, None] - score) + 1) / 2
    expected = (pairs * right).sum() / pairs.sum() if pairs.sum() else np.nan
    assert harrell_c(score, outcome)(w[None] * 1.0)[0] == pytest.approx(expected, nan_ok=True)


@given(samples())
def test_a_resamples_weights_act_like_repeated_rows(sample):
    outcome, score, w = sample
    w[0] += 1

    def measures(rows, weights):
        part, weights = outcome[rows], weights[None] * 1.0
        (known,) = Censoring(part).weights_at([3], weights)
        return [*weighted_c(score[rows], part)(weights, uno_weights(part, 3)(weights)), *known @ score[rows]]

    rows = np.arange(len(w))
    assert measures(rows, w) == pytest.approx(measures(rows.repeat(w), np.ones(w.sum())), nan_ok=True)


@given(samples())
def test_the_two_incidences_and_the_event_free_share_sum_to_one(sample):
    outcome, rows = sample[0], np.arange(len(sample[0]))
    swapped = Survival(outcome.time, outcome.competing, outcome.event)
    one, other, either = (cumulative_incidence(o, rows) for o in (outcome, swapped, outcome.of_either_event()))
    np.testing.assert_allclose(one["incidence"] + other["incidence"], either["incidence"], atol=1e-12)
    assert not ((one["low"] > one["incidence"] + 1e-12) | (one["high"] < one["incidence"] - 1e-12)).any()
    if (outcome.time > 3).any():
        (known,) = Censoring(outcome).weights_at([3], np.ones((1, len(rows))))
        assert known[0] @ outcome.until(3).event / len(rows) == pytest.approx(incidence_at(one, 3).value)


@given(samples())
def test_a_patients_repeated_rows_do_not_narrow_an_incidence(sample):
    outcome, rows = sample[0], np.arange(len(sample[0]))
    once, twice = (cumulative_incidence(outcome[r], r)["se"] for r in (rows, np.tile(rows, 2)))
    np.testing.assert_allclose(once, twice, atol=1e-6)


@given(samples(), st.sampled_from([log_rank, gray]))
def test_a_test_does_not_depend_on_the_names_of_the_groups(sample, test):
    outcome, _, group = sample
    a, b = (test(outcome, names, np.arange(len(group))) for names in (group, (group + 1) % 3))
    assert (a.statistic, a.df) == pytest.approx((b.statistic, b.df), nan_ok=True)
    assert a.why or 0 <= a.p <= 1


def estimates(value):
    if isinstance(value, Estimate):
        yield value
    for part in value.values() if isinstance(value, dict) else ():
        yield from estimates(part)


@given(samples())
def test_whatever_a_report_cannot_estimate_says_why(sample):
    outcome, score, centre = sample
    forecast = Forecast(score, np.c_[score / 8, score / 4])
    subjects = scored({"model": forecast, "volume": forecast}, outcome, np.arange(len(score)) % 9, [1, 7], centre)
    metrics = assess(subjects, np.random.default_rng(0))[0]
    assert metrics["auc_7"].why == "nobody is followed past it"
    for estimate in estimates(metrics):
        assert estimate.why if isinstance(estimate, Lacking) else np.isfinite([estimate.low, estimate.high]).all()
