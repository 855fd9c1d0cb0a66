import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import networks
import radlore as rl
from radlore.nets.deep_profiler import DeepProfilerNet
from radlore.nets.node_cnn import NodeNet


def layers(network, kind):
    return [layer for layer in network.modules() if isinstance(layer, kind)]


def test_deep_profiler_has_the_published_layers_and_initialisation():
    torch.manual_seed(0)
    network = DeepProfilerNet(rl.preset("outcome", "paper").channels, features=5)
    convolutions = layers(network, nn.Conv3d)
    assert [layer.out_channels for layer in convolutions] == [16, 16, 32, 32, 64, 64, 128, 128]
    assert network.encoder(torch.zeros(1, 2, 64, 64, 32)).shape == (1, 128, 8, 8, 4)
    assert convolutions[-1].weight.std().item() == pytest.approx(np.sqrt(2 * 2 / (2 * 128 * 27)), rel=0.01)


def test_conditioned_heads_add_no_parameter():
    plain, conditioned = (DeepProfilerNet([4] * 8, 5, conditioned=flag) for flag in (False, True))
    assert [p.shape for p in plain.parameters()] == [p.shape for p in conditioned.parameters()]


@pytest.mark.parametrize(("preset", "least_gflop", "most_gflop"), [("paper", 110, 120), ("default", 0.5, 1.2)])
def test_the_node_network_has_12_convolutions_2_pools_and_2_dense_layers(preset, least_gflop, most_gflop):
    settings = rl.preset("nodes", preset)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network = NodeNet(settings.network, 2, settings.patch.shape).eval().to("meta")
        assert network.head(
            network.encoder(torch.zeros(1, 2 + settings.network.sees_contour, *settings.patch.shape, device="meta"))
        ).shape == (1, 1)
    assert [len(layers(network, kind)) for kind in (nn.Conv3d, nn.MaxPool3d, nn.Linear)] == [12, 2, 2]
    assert least_gflop < counter.get_total_flops() / 1e9 < most_gflop


def test_the_benchmark_measures_the_presets():
    presets = {"profiler": rl.preset("outcome"), "nodes": rl.preset("nodes"), "trial": rl.preset("nodes", "paper")}
    assert {name: preset.patch.shape for name, preset in presets.items()} == networks.SHAPES
    assert {name: presets[name].network.model_dump() for name in networks.NETWORKS} == networks.NETWORKS
    assert presets["profiler"].channels == networks.CHANNELS
    for name, augmentation in networks.AUGMENTATION.items():
        how = presets[name].training
        assert (how.augmentation.model_dump(), how.renormalise_on) == (augmentation, networks.RENORMALISE_ON[name])
