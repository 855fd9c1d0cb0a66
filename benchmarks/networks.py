"""Training and inference beside a plain transcription of each network, on synthetic tensors.

    PYTHONPATH=src python benchmarks/networks.py [--device cuda] [--threads N] [--precision float32] [CASE ...]

On a GPU it needs only torch and NumPy. Each side runs in a process of its own, so neither inherits the other's memory.
On a GPU the plain side holds its patches there too, and keeps PyTorch's default of TF32 convolutions.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch

import plain_networks as plain
from radlore.core.splits import Split
from radlore.nets import devices, inference
from radlore.nets.deep_profiler import DeepProfilerNet, MultiTaskLoss
from radlore.nets.node_cnn import BalancedCrossEntropy, NodeNet
from radlore.nets.patches import PatchSet
from radlore.nets.shapes import margin_needed
from radlore.nets.training import train

CASES = ["profiler-training", "profiler-inference", "nodes-training", "nodes-inference", "trial-inference"]
CHANNELS, FEATURES = (16, 16, 32, 32, 64, 64, 128, 128), 287
# The default presets, which a test holds these to.
SHAPES = {"profiler": (64, 64, 32), "nodes": (32, 32, 24), "trial": (64, 64, 48)}
NETWORKS = {
    "nodes": {"channels": (16,) * 5 + (32,) * 7, "sees_contour": True, "dense": 64, "dropout": 0},
    "trial": {"channels": (64,) * 11 + (32,), "sees_contour": False, "dense": 256, "dropout": 0.05},
}
AUGMENTATION = {
    "profiler": {"max_shift": (6, 6, 2), "flip": ("x", "y", "z"), "max_rotation_degrees": 0},
    "nodes": {"max_shift": (0, 0, 0), "flip": ("x", "y", "z"), "max_rotation_degrees": 30},
}
RENORMALISE_ON = {"profiler": 48, "nodes": 64}
# Lesions to train and validate on: about a fold of each public cohort.
LESIONS = {"profiler": (128, 32), "nodes": (400, 96), "trial": (0, 4)}


def builders(name, conditioned=True):
    """Of radlore's network and the plain one."""
    if name == "profiler":
        return partial(DeepProfilerNet, CHANNELS, FEATURES, conditioned=conditioned), partial(
            plain.DeepProfiler, CHANNELS, FEATURES
        )
    size = SimpleNamespace(**NETWORKS[name])
    theirs = partial(plain.NodeNet, 2, size.channels, size.dense, size.dropout, SHAPES[name])
    return partial(NodeNet, size, 2 - size.sees_contour, SHAPES[name]), theirs


def recipe(name, precision, epochs):
    shared = {"batch_size": 16, "chunk_size": 16, "learning_rate": 1e-3, "schedule": "one-cycle", "weight_decay": 1e-4}
    augmentation = SimpleNamespace(**AUGMENTATION.get(name, AUGMENTATION["nodes"]))
    own = {"renormalise_on": RENORMALISE_ON.get(name), "precision": precision, "augmentation": augmentation}
    return SimpleNamespace(**shared, **own, epochs=epochs, settle=0, capture=True)


def task(name, how):
    rng = np.random.default_rng(0)
    (training, validation), shape = LESIONS[name], SHAPES[name]
    count, sides = training + validation, shape + 2 * margin_needed(how.augmentation, shape, (1, 1, 1))
    voxels = [rng.standard_normal((2, *sides), np.float32).astype(np.float16) for _ in range(count)]
    patches = PatchSet(voxels, np.tile([[-64] * 3, [64] * 3], (count, 1, 1)), shape, (1, 1, 1))
    event = torch.tensor(rng.random(count) < 0.5)
    outcome = torch.rand(count), event, torch.arange(count) % 2, torch.randn(count, FEATURES)
    loss = (
        MultiTaskLoss(*outcome, 1, 4, per_event=True)
        if name == "profiler"
        else BalancedCrossEntropy(event, 0.5, torch.zeros(count))
    )
    return patches, loss, Split(np.arange(training), np.arange(training, count), np.arange(0))


def measure(case, side, device, precision):
    """Lesions a second, in the best pass after the first. Training counts its training lesions alone."""
    (name, work), rng, ends = case.split("-"), np.random.default_rng(0), []
    how, (mine, theirs) = recipe(name, precision, 3 if device.type == "cpu" else 10), builders(name)
    patches, loss, split = task(name, how)
    tensors = (
        [torch.from_numpy(voxels).float().to(device) for voxels in patches.surroundings] if side == "plain" else None
    )

    def mark():
        ends.append(time.perf_counter())

    if case.endswith("training") and side == "plain":
        plain.train(theirs(), tensors, patches.shape, loss, split, how, rng, device, mark)
    elif work == "training":
        done = []
        with devices.computing(torch.get_num_threads()):
            # From the end of one epoch's steps to the end of the next one's.
            note = lambda n: (done.append(n), sum(done) % len(split.train) or not n or mark())  # noqa: E731
            train(mine, patches, loss, split, how, seed=0, device=device, advance=note)
    elif side == "plain":
        network, rates = theirs(), []
        for batch_size in (1, 4, 16)[: 2 if name == "trial" else 3]:  # it gets the best of these
            for _ in range(3):
                started = time.perf_counter()
                plain.infer(network, tensors, patches.shape, split.validation, batch_size, device)
                rates.append(len(split.validation) / (time.perf_counter() - started))
        return max(rates)
    else:
        with devices.computing(torch.get_num_threads()):
            network = inference.frozen(inference.placed(mine().eval(), device))
            for _ in range(4):
                inference.outputs(network, patches, split.validation)
                mark()
    return len(split.train if work == "training" else split.validation) / np.diff(ends).min()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--precision", default="mixed")
    parser.add_argument("--side", choices=["plain", "radlore"])
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    if given.side:
        print(measure(given.cases[0], given.side, torch.device(given.device), given.precision))
        sys.exit()
    hardware = torch.cuda.get_device_name() if given.device != "cpu" else torch.backends.cpu.get_cpu_capability()
    print(f"torch {torch.__version__}, {hardware}, {given.threads} thread(s), {given.precision}")
    for case in given.cases:
        command = [
            sys.executable,
            __file__,
            case,
            *(f"--{k}={vars(given)[k]}" for k in ("device", "threads", "precision")),
        ]
        theirs, mine = (float(subprocess.check_output([*command, f"--side={side}"])) for side in ("plain", "radlore"))
        print(f"{case}: plain {theirs:.1f}/s, radlore {mine:.1f}/s, {mine / theirs:.2f}x", flush=True)
