"""The Cox partial likelihood."""

import torch
from torch import Tensor


def cox_loss(score: Tensor, time: Tensor, event: Tensor, stratum: Tensor) -> Tensor:
    """The negative log partial likelihood, summed over events (Algorithm 2), along the last axis of `score`.

    Tied times share one risk set (Breslow), risk sets stay within a stratum, and no event gives 0.
    """
    loss = score[..., :0].sum(-1)
    for name in stratum[event].unique():
        rows = (stratum == name).nonzero()[:, 0]
        rows = rows[time[rows].argsort(descending=True, stable=True)]
        last_at_risk = torch.searchsorted(-time[rows], -time[rows], right=True) - 1
        log_risk = score[..., rows].logcumsumexp(-1)[..., last_at_risk]
        loss = loss + (log_risk - score[..., rows])[..., event[rows]].sum(-1)
    return loss
