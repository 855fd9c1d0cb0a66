"""The CPU's compiled layers against PyTorch's own, in double precision."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import radlore as rl
from radlore.nets import devices, threads
from radlore.nets.layers import Convolution, NormalisedReLU


def results(layer, maps):
    """The output, and the gradients of a fixed random sum of it."""
    maps = maps.clone().requires_grad_()
    out = layer(maps)
    weights = torch.randn(out.shape, generator=torch.Generator().manual_seed(0)).to(out.dtype)
    return [out, *torch.autograd.grad((out * weights).sum(), [maps, *layer.parameters()])]


def assert_within_rounding(found, expected, share=2e-5):
    for mine, theirs in zip(found, expected, strict=True):
        assert mine.shape == theirs.shape and (mine - theirs).abs().max() <= share * max(theirs.abs().max(), 0.1)


@given(
    kernel=st.sampled_from([(3, 3, 3), (5, 5, 5), (2, 2, 2), (3, 3, 1)]),
    channels=st.tuples(*[st.sampled_from([1, 2, 8, 16, 27])] * 2),
    spare=st.tuples(*[st.integers(0, 9)] * 3),
    count=st.integers(1, 3),
    padded=st.booleans(),
    layout=st.sampled_from([torch.contiguous_format, torch.channels_last_3d]),
)
def test_a_convolution_and_its_gradients_equal_pytorchs(kernel, channels, spare, count, padded, layout):
    torch.manual_seed(0)
    layer, shape = Convolution(*channels, kernel, padded=padded), np.add(spare, 1 if padded else kernel)
    maps = torch.randn(count, channels[0], *shape).contiguous(memory_format=layout)
    assert_within_rounding(results(layer, maps), results(deepcopy(layer).double(), maps.double()))


@given(st.integers(1, 20), st.tuples(*[st.integers(2, 7)] * 3), st.booleans(), st.sampled_from([0.1, None]))
def test_normalisation_its_gradients_and_its_running_statistics_equal_pytorchs(channels, shape, training, momentum):
    torch.manual_seed(0)
    layer = NormalisedReLU(channels, momentum=momentum).train(training)
    for values in (layer.weight, layer.bias, layer.running_mean):
        nn.init.normal_(values)
    exact, maps = deepcopy(layer).double(), 3 * torch.randn(2, channels, *shape) + 20 * training
    assert_within_rounding(results(layer, maps), results(exact, maps.double()))
    assert_within_rounding(list(layer.buffers()), list(exact.buffers()))


def test_no_bit_depends_on_the_number_of_cores():
    torch.manual_seed(0)
    block = nn.Sequential(Convolution(16, 32, (3, 3, 3), padded=True), NormalisedReLU(32))
    maps, found = torch.randn(4, 16, 30, 32, 16), []
    for cores in (1, 3):
        with devices.computing(cores):
            found.append(results(block, maps))
    assert all(map(torch.equal, *found))


def test_an_error_on_another_thread_reaches_the_caller():
    with threads.limited_to(3), pytest.raises(ZeroDivisionError):
        threads.each(lambda n: 1 / (n - 37), range(100))


def test_running_out_of_memory_gets_advice():
    with pytest.raises(rl.DataError, match=r"computer ran out of memory. Lower training.chunk"), devices.computing(1):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(rl.DataError, match=r"GPU ran out of memory.*--device cpu"), devices.computing(1):
        raise torch.OutOfMemoryError


@pytest.mark.parametrize("shape", [(2, 1, 6, 6, 6), (2, 64, 6, 6, 6), (2, 2, 6, 6, 2)])
def test_maps_of_the_wrong_shape_are_refused(shape):
    with pytest.raises(RuntimeError):
        Convolution(2, 32, (3, 3, 3), padded=False)(torch.zeros(shape))
    with pytest.raises(RuntimeError):
        NormalisedReLU(3)(torch.zeros(shape))
