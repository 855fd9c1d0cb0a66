"""Feature maps as the kernels see them."""

import torch
from numpy.typing import NDArray
from torch import Tensor


def empty_maps(count: int, channels: int, *shape: int) -> Tensor:
    return torch.empty(count, channels, *shape, dtype=torch.float32, memory_format=torch.channels_last_3d)


def lines(maps: Tensor) -> NDArray:
    """As (patch, x, y, z and channel). It is a view when the channels are stored last, and otherwise a copy."""
    return maps.detach().permute(0, 2, 3, 4, 1).contiguous().flatten(3).numpy()
