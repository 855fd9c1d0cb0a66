"""One fold's SVM and CNN."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from radlore.models import store
from radlore.models.baselines import feature_matrix
from radlore.models.fitting import patch_set
from radlore.models.linear import OddsModel
from radlore.models.nodes.node import Node
from radlore.models.nodes.settings import NodeSettings
from radlore.nets import inference
from radlore.nets.layers import Network
from radlore.nets.node_cnn import NodeNet
from radlore.nets.patches import PatchSet
from radlore.search.svm import PlainSvm


def feature_table(nodes: Sequence[Node], names: Sequence[str]) -> NDArray:
    return feature_matrix([node.features for node in nodes], names)


def log_volumes(nodes: Sequence[Node]) -> NDArray:
    return np.log([node.patch.volume_mm3 for node in nodes])[:, None]


def patches_of(nodes: Sequence[Node], images: int, settings: NodeSettings) -> PatchSet:
    """For a network of one image or two. The PET comes last, so that a CT-only network can leave it off."""
    return patch_set([node.patch for node in nodes], settings.patch, settings.network.sees_contour + images)


@dataclass(frozen=True, eq=False)
class Member:
    """The network's output is added to `prior`, which takes log volume. It may hold the prevalence alone."""

    svm: PlainSvm
    weights: inference.Weights
    prior: OddsModel

    def _images(self, settings: NodeSettings) -> int:
        return self.weights["encoder.0.weight"].shape[1] - settings.network.sees_contour

    def network(self, settings: NodeSettings, device: torch.device) -> Network:
        build = partial(NodeNet, settings.network, self._images(settings), settings.patch.shape)
        return inference.restored(build, self.weights, device)

    def parts(
        self, nodes: Sequence[Node], names: Sequence[str], settings: NodeSettings, device: torch.device
    ) -> NDArray:
        """A row per node of the SVM's and the CNN's log odds."""
        patches = patches_of(nodes, self._images(settings), settings)
        cnn = inference.outputs(inference.frozen(self.network(settings, device)), patches, np.arange(len(nodes)))[:, 0]
        return np.column_stack(
            [self.svm.log_odds(feature_table(nodes, names)), cnn + self.prior.log_odds(log_volumes(nodes))]
        )

    def arrays(self) -> dict[str, NDArray]:
        arrays = store.nested("svm", self.svm.arrays()) | store.nested("cnn", self.weights)
        return arrays | store.nested("prior", vars(self.prior))

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Member:
        return cls(
            PlainSvm.from_arrays(store.under("svm", arrays)),
            store.under("cnn", arrays),
            OddsModel(**store.under("prior", arrays)),
        )
