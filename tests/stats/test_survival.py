import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radlore.core.survival import Survival
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.concordance import harrell_c
from radlore.stats.curves import kaplan_meier

R = {name: np.array(value) for name, value in json.loads(Path(__file__).with_name("survival.json").read_text()).items()}
OUTCOME = Survival(R["time"] * 1.0, R["event"] == 1)


def test_concordance_and_kaplan_meier_equal_rs_on_data_with_ties():
    weights = np.ones((1, len(OUTCOME)))
    assert harrell_c(R["score"], OUTCOME)(weights) == pytest.approx(R["c"])
    assert harrell_c(R["score"], OUTCOME, R["centre"])(weights) == pytest.approx(R["c_within"])
    np.testing.assert_allclose(kaplan_meier(OUTCOME)[["at_risk", "event_free"]].T, [R["at_risk"], R["event_free"]])


@given(st.integers(0, 10_000), st.integers(1, 30))
def test_weighted_concordance_equals_a_count_of_all_pairs(seed, n):
    rng = np.random.default_rng(seed)
    score, time, event, w = (
        rng.integers(4, size=n),
        rng.integers(5, size=n) * 1.0,
        rng.random(n) < 0.6,
        rng.integers(3, size=n),
    )
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs, right = first * np.outer(w, w), (np.sign(score[:, None] - score) + 1) / 2
    expected = (pairs * right).sum() / pairs.sum() if pairs.sum() else np.nan
    assert harrell_c(score, Survival(time, event))(w[None] * 1.0)[0] == pytest.approx(expected, nan_ok=True)


def test_entering_every_lesion_twice_does_not_narrow_the_interval():
    once, twice = np.arange(len(OUTCOME)), np.tile(np.arange(len(OUTCOME)), 2)
    a, b = (
        Bootstrap(r, np.random.default_rng(0))(harrell_c(R["score"][r], OUTCOME[r])).estimate() for r in (once, twice)
    )
    assert vars(a) == pytest.approx(vars(b))
    assert a.high - a.low == pytest.approx(2 * 1.96 * R["c_se"][0], rel=0.1)
