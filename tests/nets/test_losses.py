import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from radlore.nets.cox import cox_loss
from radlore.nets.deep_profiler import MultiTaskLoss


@given(st.integers(0, 10_000), st.integers(1, 25))
def test_the_cox_loss_equals_algorithm_2_with_ties_and_centres(seed, n):
    rng = np.random.default_rng(seed)
    score, time, event, centre = (
        rng.normal(size=n),
        rng.integers(5, size=n) * 1.0,
        rng.random(n) < 0.6,
        rng.integers(2, size=n),
    )
    likelihood = 1.0
    for i in np.flatnonzero(event):
        likelihood *= np.exp(score[i]) / np.exp(score[(time >= time[i]) & (centre == centre[i])]).sum()
    assert cox_loss(*map(torch.tensor, (score, time, event, centre))).item() == pytest.approx(-np.log(likelihood))


@pytest.mark.parametrize(("event", "expected"), [([False] * 3, 0.0), ([True, True, False], 5000.0)])
def test_no_event_and_huge_scores_give_a_finite_loss_and_gradient(event, expected):
    score = torch.tensor([-2000.0, 3000.0, 0.0], requires_grad=True)
    loss = cox_loss(score, torch.tensor([1.0, 2, 3]), torch.tensor(event), torch.zeros(3))
    loss.backward()
    assert loss.item() == expected and score.grad.isfinite().all()


def test_the_total_weighs_both_losses_and_skips_missing_features():
    features = torch.tensor([[1.0, np.nan], [3.0, 2.0]])
    loss = MultiTaskLoss(torch.ones(2), torch.tensor([True, True]), torch.zeros(2), features, 2, 3, per_event=True)
    assert loss(torch.zeros(2, 3), np.arange(2))["total"].item() == pytest.approx(2 * np.log(2) + 3 * 14 / 3)
