"""The lymph-node network (Chen et al. 2019): 12 convolutions, 2 poolings and 2 dense layers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from radlore.core.settings import Settings

# Each convolution's kernel, and whether padding keeps the size.
_CONVOLUTIONS = (
    [((5, 5, 5), False)]
    + [((3, 3, 3), False)] * 5
    + [((2, 2, 2), False)]
    + [((3, 3, 3), True)] * 2
    + [((3, 3, 1), True)] * 3
)
_POOL_AFTER = {5: 2, 8: 3}  # by the convolution's number, the pooling's width; its stride is 2


class NodeNetwork(Settings):
    """The size of the network."""

    channels: tuple[Annotated[int, Field(ge=1, le=256)], ...] = Field(min_length=12, max_length=12)
    """Of the twelve convolutions."""
    sees_contour: bool
    """Give the network the node's contour as a further channel."""
    dense: int = Field(ge=2, le=1024)
    """Units of the first dense layer."""
    dropout: float = Field(ge=0, lt=1)
    """After each convolution."""

    def final_shape(self, patch: Sequence[int]) -> list[int]:
        """The size of the last maps, which is below 1 when the patch is too small."""
        shape = list(patch)
        for number, (kernel, padded) in enumerate(_CONVOLUTIONS, start=1):
            if not padded:
                shape = [n - k + 1 for n, k in zip(shape, kernel, strict=True)]
            if number in _POOL_AFTER:
                shape = [(n - _POOL_AFTER[number]) // 2 + 1 for n in shape]
        return shape


class NodeNet(nn.Module):
    """From a patch of CT, or of CT and PET, after any contour, to the log odds of malignancy."""

    def __init__(self, size: NodeNetwork, images: int, patch: Sequence[int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        widths = (size.sees_contour + images, *size.channels)
        for number, (kernel, padded) in enumerate(_CONVOLUTIONS, start=1):
            padding = "same" if padded else "valid"
            convolution = nn.Conv3d(widths[number - 1], widths[number], kernel, padding=padding, bias=False)
            layers += [convolution, nn.BatchNorm3d(widths[number]), nn.ReLU(True), nn.Dropout(size.dropout)]
            if number in _POOL_AFTER:
                layers.append(nn.MaxPool3d(_POOL_AFTER[number], 2))
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        inputs = widths[-1] * math.prod(size.final_shape(patch))
        self.dense = nn.Sequential(nn.Linear(inputs, size.dense), nn.ReLU(), nn.Linear(size.dense, 2))

    def forward(self, patches: Tensor) -> Tensor:
        maps = self.convolutions(patches)
        with torch.autocast(maps.device.type, enabled=False):
            benign, malignant = self.dense(maps.float()).split(1, dim=1)
        return malignant - benign


@dataclass(frozen=True, eq=False)
class BalancedCrossEntropy:
    """Cross-entropy for any rows of a cohort, with both classes weighted alike at `prevalence`."""

    malignant: Tensor
    prevalence: float

    def __call__(self, outputs: Tensor, rows: NDArray) -> dict[str, Tensor]:
        label = self.malignant[rows].to(outputs.device)
        weight = torch.where(label, 0.5 / self.prevalence, 0.5 / (1 - self.prevalence))
        return {"total": functional.binary_cross_entropy_with_logits(outputs[:, 0], label.float(), weight)}
