from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch

from radlore.core.splits import Split
from radlore.nets import inference
from radlore.nets.deep_profiler import DeepProfilerNet, MultiTaskLoss
from radlore.nets.patches import PatchSet
from radlore.nets.settings import Augmentation, Training
from radlore.nets.steps import backpropagate_in_chunks
from radlore.nets.training import train

CPU = torch.device("cpu")
BUILD = partial(DeepProfilerNet, [3] * 8, 2)
SPLIT = Split(np.arange(14), np.arange(14, 20), np.arange(20, 24))
HOW = Training(
    epochs=6, batch_size=0, chunk_size=5, learning_rate=0.02, schedule="constant", augmentation=Augmentation(flip=["x"])
)


@pytest.fixture
def task():
    rng = np.random.default_rng(0)
    patches = PatchSet(
        rng.normal(size=(24, 2, 16, 16, 16)).astype("f4"), np.zeros((24, 2, 3), int), (16,) * 3, (1,) * 3
    )
    values = rng.integers(6, size=24) * 1.0, rng.random(24) < 0.7, np.zeros(24), rng.normal(size=(24, 2))
    return patches, MultiTaskLoss(*map(torch.tensor, values), 1, 1, per_event=False)


def test_the_whole_cohort_gradient_equals_that_of_the_same_chunks_in_one_graph(task):
    patches, loss = task
    torch.manual_seed(0)
    bounded = BUILD().double()
    whole, rows = deepcopy(bounded), np.arange(24)
    chunks = [patches.centred(part).double() for part in np.array_split(rows, 5)]
    backpropagate_in_chunks(bounded, [partial(bounded, chunk) for chunk in chunks], lambda out: loss(out, rows))
    loss(torch.cat([whole(chunk) for chunk in chunks]), rows)["total"].backward()
    torch.testing.assert_close([p.grad for p in bounded.parameters()], [p.grad for p in whole.parameters()])
    torch.testing.assert_close(list(bounded.buffers()), list(whole.buffers()))


def test_each_checkpoint_holds_the_weights_of_its_best_validation_epoch(task):
    patches, loss = task
    trained = train(BUILD, patches, loss, SPLIT, HOW, seed=0, device=CPU)
    for name in ("cox", "total"):
        outputs = inference.outputs(
            inference.restored(BUILD, trained.best[name].weights, CPU), patches, SPLIT.validation
        )
        least = min(epoch[f"validation_{name}"] for epoch in trained.history)
        assert loss(torch.tensor(outputs), SPLIT.validation)[name].item() == pytest.approx(least, rel=1e-3)


def test_training_neither_reads_test_patches_nor_moves_the_global_generator(task):
    patches, loss = task
    state = torch.get_rng_state()
    first = train(BUILD, patches, loss, SPLIT, HOW, seed=0, device=CPU)
    patches.surroundings[SPLIT.test] = np.nan
    assert train(BUILD, patches, loss, SPLIT, HOW, seed=0, device=CPU).history == first.history
    assert torch.equal(state, torch.get_rng_state())


def test_training_goes_on_from_any_epoch_to_the_same_bits(task):
    states, how = [], HOW.changed(batch_size=4, renormalise_on=4, settle=0.3)
    whole = train(BUILD, *task, SPLIT, how, seed=0, device=CPU, after_epoch=lambda state: states.append(state()))
    assert [len(state.history) for state in states] == [1, 2, 3, 4, 5]
    for state in (states[0], states[3], whole):
        resumed = train(BUILD, *task, SPLIT, how, seed=0, device=CPU, resume=state)
        assert resumed.history == whole.history
        np.testing.assert_equal(resumed.best["cox"].weights, whole.best["cox"].weights)


def test_saliency_equals_the_finite_difference_of_the_score(task):
    patches, _ = task
    torch.manual_seed(0)
    network = BUILD().eval()
    gradient = inference.saliency([inference.frozen(network)], patches, 0)[0]
    patch, step = patches.centred(np.array([0])).double(), 1e-6 * torch.randn(1, 2, 16, 16, 16, dtype=torch.float64)
    change = (network.double()(patch + step) - network(patch - step))[0, 0].item() / 2
    assert (gradient * step[0].numpy()).sum() == pytest.approx(change, rel=1e-3)
