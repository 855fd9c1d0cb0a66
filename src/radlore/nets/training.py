"""The one training loop (Algorithm 1 of Lou et al. 2019), for any network, loss and device."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from radlore.core.errors import DataError
from radlore.core.splits import Split
from radlore.nets.devices import seeded, training_on
from radlore.nets.inference import Weights, load_weights, placed, weights_of
from radlore.nets.layers import Network
from radlore.nets.patches import PatchSet
from radlore.nets.steps import Loss, Steps, draw_seed

if TYPE_CHECKING:
    from radlore.nets.settings import Training


@dataclass(frozen=True, eq=False)
class Checkpoint:
    epoch: int
    validation_loss: float
    weights: Weights


@dataclass(frozen=True, eq=False)
class Trained:
    """The best checkpoint by each validation loss, and every epoch's losses.

    Until the last epoch, `weights` and Adam's `moments` are all that it takes to go on.
    """

    best: dict[str, Checkpoint]
    history: list[dict[str, float]]
    weights: Weights | None = None
    moments: dict[int, Weights] | None = None


def train(
    build: Callable[[], Network],
    patches: PatchSet,
    loss: Loss,
    split: Split,
    how: Training,
    *,
    seed: int,
    device: torch.device,
    start: Weights | None = None,
    resume: Trained | None = None,
    after_epoch: Callable[[Callable[[], Trained]], None] = lambda _: None,
    advance: Callable[[float], None] = lambda _: None,
) -> Trained:
    """Learn from `split.train` and choose checkpoints on `split.validation`. `split.test` is never read.

    `after_epoch` is given a function that returns the state so far. With that as `resume`, the result is the same.
    """
    best, history = (dict(resume.best), list(resume.history)) if resume else ({}, [])
    advance(len(history) * len(split.train))
    if len(history) == how.epochs:
        return Trained(best, history)
    with seeded(draw_seed(np.random.default_rng([seed, 0])), device):
        network = placed(build(), device)
    if (weights := resume.weights if resume else start) is not None:
        load_weights(network, weights)
    optimiser = torch.optim.Adam(network.parameters(), how.learning_rate, weight_decay=how.weight_decay, fused=True)
    if resume and resume.moments:
        _restore(optimiser, resume.moments)
    with training_on(device):
        steps = Steps(network, patches.on(device, np.r_[split.development, split.unlabelled]), loss, how, device)
        for epoch in range(len(history) + 1, how.epochs + 1):
            rng = np.random.default_rng([seed, epoch])
            seen = _one_pass(steps, optimiser, split, epoch, rng, advance)
            losses = {f"train_{name}": float(np.mean([each[name] for each in seen])) for name in seen[0]}
            validation = steps.validate(split, rng) if epoch >= how.settle * how.epochs else {}
            losses |= {f"validation_{name}": value for name, value in validation.items()}
            if not math.isfinite(sum(losses.values())):
                raise DataError(f"Training diverged in epoch {epoch}. Lower training.learning_rate in the settings.")
            history.append({"epoch": epoch} | losses)
            for name, value in validation.items():
                if name not in best or value <= best[name].validation_loss:
                    best[name] = Checkpoint(epoch, value, weights_of(network))
            if epoch < how.epochs:
                after_epoch(lambda: Trained(dict(best), list(history), weights_of(network), _moments(optimiser)))
    return Trained(best, history)


def learning_rate(how: Training, progress: float) -> float:
    """The rate when a share `progress` of training is done (one cycle: Smith and Topin 2019)."""
    if how.schedule == "constant":
        return how.learning_rate
    phase = progress / 0.3 if progress < 0.3 else (1 - progress) / 0.7
    return how.learning_rate * math.sin(phase * math.pi / 2) ** 2


def _one_pass(
    steps: Steps,
    optimiser: torch.optim.Optimizer,
    split: Split,
    epoch: int,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> list[dict[str, float]]:
    """Unlabelled rows come on top of each batch, so that no risk set shrinks. They at most double an epoch."""
    how, seen, order = steps.how, [], rng.permutation(split.train)
    batches = math.ceil(len(order) / max(how.batch_size or len(order), 4))
    extras = np.array_split(rng.permutation(split.unlabelled)[: len(order)], batches)
    for batch, (rows, extra) in enumerate(zip(np.array_split(order, batches), extras, strict=True)):
        optimiser.param_groups[0]["lr"] = learning_rate(how, (epoch - 1 + (batch + 0.5) / batches) / how.epochs)
        optimiser.zero_grad()
        seen.append(steps.backpropagate(rng.permutation(np.r_[rows, extra]), rng))
        optimiser.step()
        advance(len(rows))
    return seen


def _moments(optimiser: torch.optim.Optimizer) -> dict[int, Weights]:
    state = optimiser.state_dict()["state"]
    return {i: {name: value.cpu().numpy().copy() for name, value in own.items()} for i, own in state.items()}


def _restore(optimiser: torch.optim.Optimizer, moments: dict[int, Weights]) -> None:
    parameters = optimiser.param_groups[0]["params"]

    def tensor(value: Any, like: torch.Tensor) -> torch.Tensor:
        # The fused step takes each moment to be laid out like its parameter.
        return torch.empty_like(like).copy_(torch.tensor(value)) if value.ndim else torch.tensor(value)

    state = {i: {name: tensor(value, parameters[i]) for name, value in own.items()} for i, own in moments.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
