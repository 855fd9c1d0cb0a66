"""The layers of both networks. They hold and compute what PyTorch's do, but sooner on a CPU."""

import torch
from torch import Tensor, nn


class Convolution(nn.Conv3d):
    """Without a bias, which batch normalisation would cancel. The kernel is square in x and y."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int, int], *, padded: bool) -> None:
        x, y, z = (n // 2 * padded for n in kernel)
        super().__init__(inputs, outputs, kernel, padding=(x, y, z), bias=False)
        self._ready: Tensor | None = None

    def forward(self, maps: Tensor) -> Tensor:
        if not (_compiled_for(maps, self.in_channels) and self._fits(maps)):
            return super().forward(maps)
        from radlore.nets.cpu.winograd import convolve

        return convolve(maps, self.weight, [int(p) for p in self.padding], self._ready)

    def freeze(self) -> None:
        """Do once what depends on the weights alone. They must not change afterwards."""
        if _compiled_for(self.weight, self.in_channels):
            from radlore.nets.cpu.winograd import transformed

            self._ready = transformed(self.weight.detach())

    def _fits(self, maps: Tensor) -> bool:
        return all(maps.shape[2 + a] + 2 * int(self.padding[a]) >= self.kernel_size[a] for a in range(3))


class NormalisedReLU(nn.BatchNorm3d):
    """Batch normalisation, then ReLU."""

    def forward(self, maps: Tensor) -> Tensor:
        if not (_compiled_for(maps, self.num_features) and (maps.numel() > self.num_features or not self.training)):
            return super().forward(maps).relu_()
        from radlore.nets.cpu.rectify import rectified

        return rectified(maps, self)


class Network(nn.Module):
    """`encoder` takes patches to maps, and `head` those to a row of outputs, in the precision of its weights."""

    encoder: nn.Sequential

    def head(self, maps: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, patches: Tensor) -> Tensor:
        maps = self.encoder(patches)
        with torch.autocast(maps.device.type, enabled=False):
            return self.head(maps.to(next(self.parameters()).dtype))


def _compiled_for(values: Tensor, channels: int) -> bool:
    """The kernels check nothing, so whatever is misshapen goes to PyTorch, to be refused there."""
    sound = values.ndim == 5 and values.shape[1] == channels and values.numel() > 0
    return sound and values.is_cpu and values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
