"""The lymph-node network (Chen et al. 2019): 12 convolutions, 2 poolings and 2 dense layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from radlore.nets.layers import Convolution, Network, NormalisedReLU
from radlore.nets.shapes import NODE_CONVOLUTIONS, NODE_POOL_AFTER, final_shape

if TYPE_CHECKING:
    from radlore.nets.settings import NodeNetwork


class NodeNet(Network):
    """From a patch of CT, or of CT and PET, after any contour, to the log odds of malignancy."""

    def __init__(self, size: NodeNetwork, images: int, patch: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        widths = (size.sees_contour + images, *size.channels)
        for number, (kernel, padded) in enumerate(NODE_CONVOLUTIONS, start=1):
            convolution = Convolution(widths[number - 1], widths[number], kernel, padded=padded)
            layers += [convolution, NormalisedReLU(widths[number]), nn.Dropout(size.dropout)]
            if number in NODE_POOL_AFTER:
                layers.append(nn.MaxPool3d(NODE_POOL_AFTER[number], 2))
        self.encoder = nn.Sequential(*layers)
        inputs = widths[-1] * math.prod(final_shape(patch))
        self.dense = nn.Sequential(nn.Linear(inputs, size.dense), nn.ReLU(), nn.Linear(size.dense, 2))

    def head(self, maps: Tensor) -> Tensor:
        benign, malignant = self.dense(maps.flatten(1)).split(1, dim=1)
        return malignant - benign


@dataclass(frozen=True, eq=False)
class BalancedCrossEntropy:
    """Cross-entropy for any rows of a cohort, with both classes weighted alike at `prevalence`.

    The network's output is added to each row's `expected` log odds, so it learns what those leave unexplained.
    """

    malignant: Tensor
    prevalence: float
    expected: Tensor

    def __call__(self, outputs: Tensor, rows: NDArray) -> dict[str, Tensor]:
        label = self.malignant[rows]
        weight = torch.where(label, 0.5 / self.prevalence, 0.5 / (1 - self.prevalence))
        balanced = outputs[:, 0] + self.expected[rows] - math.log(self.prevalence / (1 - self.prevalence))
        return {"total": functional.binary_cross_entropy_with_logits(balanced, label.float(), weight)}
