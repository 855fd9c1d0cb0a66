"""One fold's SVM and CNN."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from radlore.models import store
from radlore.models.nodes.node import Node, patches_of
from radlore.models.nodes.settings import NodeSettings
from radlore.nets import inference
from radlore.nets.node_cnn import NodeNet
from radlore.search.svm import PlainSvm


def feature_table(nodes: Sequence[Node], names: Sequence[str]) -> NDArray:
    return np.array([[node.features[name] for name in names] for node in nodes]).reshape(len(nodes), len(names))


@dataclass(frozen=True, eq=False)
class Member:
    """`prior_log_odds` puts back the prevalence that the CNN's class weights took out."""

    svm: PlainSvm
    weights: inference.Weights
    prior_log_odds: NDArray

    def _images(self, settings: NodeSettings) -> int:
        return self.weights["convolutions.0.weight"].shape[1] - settings.network.sees_contour

    def network(self, settings: NodeSettings, device: torch.device) -> nn.Module:
        build = partial(NodeNet, settings.network, self._images(settings), settings.patch.shape)
        return inference.restored(build, self.weights, device)

    def parts(
        self, nodes: Sequence[Node], names: Sequence[str], settings: NodeSettings, device: torch.device
    ) -> NDArray:
        """A row per node of the SVM's and the CNN's log odds."""
        patches = patches_of(nodes, self._images(settings), settings)
        cnn = inference.outputs(self.network(settings, device), patches, np.arange(len(nodes)))[:, 0]
        return np.column_stack([self.svm.log_odds(feature_table(nodes, names)), cnn + self.prior_log_odds])

    def arrays(self) -> dict[str, NDArray]:
        arrays = store.nested("svm", self.svm.arrays()) | store.nested("cnn", self.weights)
        return arrays | {"prior_log_odds": self.prior_log_odds}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Member:
        return cls(
            PlainSvm.from_arrays(store.under("svm", arrays)), store.under("cnn", arrays), arrays["prior_log_odds"]
        )
