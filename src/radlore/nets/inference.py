"""Trained weights, and what they say of a patch (Algorithms 3 and 4 of Lou et al. 2019)."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from radlore.nets.layers import Convolution, Network
from radlore.nets.patches import PatchSet
from radlore.nets.threads import each

Weights: TypeAlias = Mapping[str, NDArray]

_VOXELS_AT_ONCE = 200_000


def weights_of(network: Network) -> Weights:
    return {name: np.array(value.cpu().numpy(), order="C") for name, value in network.state_dict().items()}


def load_weights(network: Network, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def placed(network: Network, device: torch.device) -> Network:
    return network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def restored(build: Callable[[], Network], weights: Weights, device: torch.device) -> Network:
    """A network with these weights, in evaluation mode."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    load_weights(network, weights)
    return placed(network.eval(), device)


def frozen(network: Network) -> Network:
    """The same network, for `outputs` and `saliency` alone."""
    for layer in network.requires_grad_(False).modules():
        if isinstance(layer, Convolution):
            layer.freeze()
    return network


def outputs(network: Network, patches: PatchSet, rows: NDArray) -> NDArray:
    """A row of outputs per patch, which does not depend on what it is scored with.

    The CPU's compiled layers promise that in a batch. Matrix libraries and cuDNN do not, and get one patch at a time.
    """
    device = next(network.parameters()).device
    together = max(_VOXELS_AT_ONCE // math.prod(patches.shape), 1) if device.type == "cpu" else 1

    @torch.no_grad()
    def of(first: int) -> torch.Tensor:
        maps = network.encoder(patches.centred(rows[first : first + together]).to(device))
        return torch.cat([network.head(own.clone()) for own in maps.split(1)])

    return torch.cat(_shared_out(of, range(0, len(rows), together), network)).double().cpu().numpy()


def saliency(networks: Sequence[Network], patches: PatchSet, row: int) -> NDArray:
    """The gradient of each network's first output with respect to the patch, as (network, channel, x, y, z)."""

    def of(network: Network) -> NDArray:
        patch = patches.centred(np.array([row])).to(next(network.parameters()).device).requires_grad_()
        return torch.autograd.grad(network(patch)[0, 0], patch)[0][0].double().cpu().numpy()

    return np.array(_shared_out(of, networks, networks[0]))


def _shared_out(work: Callable[[Any], Any], items: Sequence[Any], network: Network) -> list[Any]:
    """Between the CPU's cores. A GPU takes them in turn."""
    return each(work, items) if next(network.parameters()).is_cpu else [work(item) for item in items]
