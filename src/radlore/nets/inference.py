"""Trained weights, and what they say of a patch (Algorithms 3 and 4 of Lou et al. 2019)."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from radlore.nets.patches import PatchSet

Weights: TypeAlias = Mapping[str, NDArray]


def weights_of(network: nn.Module) -> Weights:
    return {name: np.array(value.cpu().numpy(), order="C") for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def restored(build: Callable[[], nn.Module], weights: Weights, device: torch.device) -> nn.Module:
    """A network with these weights, in evaluation mode."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    load_weights(network, weights)
    return network.eval().to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


@torch.no_grad()
def outputs(network: nn.Module, patches: PatchSet, rows: NDArray) -> NDArray:
    """A row of outputs per patch. They go in one by one, so that none depends on what it is batched with."""
    device = next(network.parameters()).device
    return torch.cat([network(patches.centred(row).to(device)) for row in rows[:, None]]).double().cpu().numpy()


def saliency(network: nn.Module, patches: PatchSet, row: int) -> NDArray:
    """The gradient of the first output with respect to the patch, as (channel, x, y, z)."""
    patch = patches.centred(np.array([row])).to(next(network.parameters()).device).requires_grad_()
    return torch.autograd.grad(network(patch)[0, 0], patch)[0][0].double().cpu().numpy()
