import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radlore as rl


def recursive(beliefs, weights):
    """Yang and Xu's (2002) algorithm, which takes in one source at a time."""
    mass, by_weight, by_gaps = np.zeros(beliefs.shape[1]), 1.0, 0.0
    for p, w in zip(beliefs, weights, strict=True):
        new, new_by_weight, new_by_gaps = w * p, 1 - w, w * (1 - p.sum())
        scale = 1 / (1 - (mass.sum() * new.sum() - mass @ new))
        mass = scale * (mass * new + (by_weight + by_gaps) * new + mass * (new_by_weight + new_by_gaps))
        by_gaps = scale * (by_gaps * new_by_gaps + by_weight * new_by_gaps + by_gaps * new_by_weight)
        by_weight = scale * by_weight * new_by_weight
    return mass / (1 - by_weight)


@pytest.mark.parametrize(
    ("a", "b", "w", "fused"), [(0.8, 0.8, 0.5, 0.835821), (0.9, 0.2, 0.6, 0.68544), (1, 0, 0.7, 0.844828)]
)
def test_two_sources_give_the_worked_examples(a, b, w, fused):
    assert rl.evidential_reasoning([[a, 1 - a], [b, 1 - b]], [w, 1 - w]) == pytest.approx([fused, 1 - fused], abs=1e-6)


@given(st.integers(0, 10_000), st.integers(1, 5), st.integers(2, 5))
def test_the_analytic_form_equals_the_recursive_one_even_for_undecided_sources(seed, sources, classes):
    rng = np.random.default_rng(seed)
    beliefs, weights = rng.dirichlet(np.ones(classes + 1), (3, sources))[..., :-1], rng.dirichlet(np.ones(sources))
    np.testing.assert_allclose(rl.evidential_reasoning(beliefs, 7 * weights), [recursive(b, weights) for b in beliefs])


def test_beliefs_that_sum_past_one_are_refused():
    with pytest.raises(rl.DataError, match="at most 1"):
        rl.evidential_reasoning([[0.9, 0.9]], [1])
