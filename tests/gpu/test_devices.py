"""The networks beside their plain transcriptions, on the CPU or, where there is one, a GPU.

On a GPU they need only torch, NumPy and pytest: PYTHONPATH=src pytest --noconftest tests/gpu
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import networks
from radlore.core.splits import Split
from radlore.nets import devices, inference
from radlore.nets.steps import Steps
from radlore.nets.training import train

CPU, DEVICE = torch.device("cpu"), devices.choose_device(None)


@pytest.fixture(params=["profiler", "nodes"])
def task(request, monkeypatch):
    monkeypatch.setitem(networks.LESIONS, request.param, (11, 3))
    monkeypatch.setitem(networks.SHAPES, "profiler", (32, 32, 16))
    how = networks.recipe(request.param, "float32", epochs=2)
    how.batch_size = 6
    with devices.computing(2):
        yield *networks.builders(request.param, conditioned=False), how, *networks.task(request.param, how)


def plain_copy(build, values):
    """In double precision on the CPU. Both have the same parameters in the same order."""
    network = build().double()
    network.load_state_dict(dict(zip(network.state_dict(), map(torch.as_tensor, values), strict=True)))
    return network


def test_a_steps_loss_and_gradients_are_the_plain_networks(task):
    mine, plain, how, patches, loss, split = task
    torch.manual_seed(0)
    network, rows, still = inference.placed(mine(), DEVICE), split.train[:6], networks.SimpleNamespace(**vars(how))
    still.augmentation = networks.SimpleNamespace(max_shift=(0, 0, 0), flip=(), max_rotation_degrees=0)
    exact = plain_copy(plain, inference.weights_of(network).values())
    steps = Steps(network, patches.on(DEVICE, split.train), loss, still, DEVICE)
    for _ in range(2):  # on a GPU, the second replays the first's graph
        network.zero_grad()
        exact.zero_grad()
        found = steps.backpropagate(rows := rows + 1, np.random.default_rng(0))["total"]
        (expected := loss(exact(patches.centred(rows).double()), rows)["total"]).backward()
    assert found == pytest.approx(expected.item(), rel=1e-4)
    # A value within rounding of zero may pass one network's ReLU and not the other's. That puts PyTorch's own
    # float32 about 1% from float64 here; tests/nets holds each layer to rounding.
    ours, theirs = (torch.cat([p.grad.cpu().flatten() for p in n.parameters()]) for n in (network, exact))
    assert (ours - theirs).norm() < 0.04 * theirs.norm()
    torch.testing.assert_close(
        [b.cpu().double() for b in network.buffers()], [b.double() for b in exact.buffers()], rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize("precision", ["float32", "mixed"])
def test_trained_weights_score_alike_in_the_plain_network_on_a_cpu(task, precision):
    mine, plain, how, patches, loss, split = task
    how.precision = precision
    weights = train(mine, patches, loss, split, how, seed=0, device=DEVICE).best["total"].weights
    assert all(isinstance(value, np.ndarray) and np.isfinite(value).all() for value in weights.values())
    found = inference.outputs(inference.frozen(inference.restored(mine, weights, DEVICE)), patches, split.validation)
    expected = plain_copy(plain, weights.values()).eval()(patches.centred(split.validation).double())
    np.testing.assert_allclose(found, expected.detach(), atol=1e-4 * expected.abs().max().item() + 1e-5)


def test_patches_held_by_the_device_are_augmented_like_those_in_memory(task):
    _, _, how, patches, _, split = task
    held = replace(patches, surroundings=[torch.from_numpy(one).to(DEVICE) for one in patches.surroundings])
    batches = [each.augmented(split.train, how.augmentation, np.random.default_rng(0)) for each in (held, patches)]
    assert batches[0].device.type == DEVICE.type == patches.on(DEVICE, split.train).centred(split.train).device.type
    torch.testing.assert_close(batches[0].cpu(), batches[1], atol=1e-3, rtol=0)


def test_a_risk_set_larger_than_a_chunk_trains(task):
    mine, _, how, patches, loss, split = task
    how.batch_size, how.chunk_size, how.epochs, how.schedule = 0, 6, 4, "constant"
    split = Split(split.train, split.train[:4], split.test)
    history = train(mine, patches, loss, split, how, seed=0, device=DEVICE).history
    assert history[-1]["train_total"] < history[0]["train_total"]


def test_the_benchmark_loads_nothing_but_torch_and_numpy():
    code = "import sys, networks; print({'pydantic', 'numba', 'pandas', 'scipy', 'loky', 'rich'} & set(sys.modules))"
    root = Path(networks.__file__).parents[1]
    code = f"import sys; sys.path[:0] = {[str(root / 'src'), str(root / 'benchmarks')]}; {code}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
