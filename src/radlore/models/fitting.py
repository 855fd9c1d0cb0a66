"""Training a network so that an interrupted run goes on from its last epoch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

import torch
from threadpoolctl import threadpool_limits

from radlore.core.splits import Split
from radlore.models.patching import Patch, PatchSettings
from radlore.nets import devices
from radlore.nets.inference import Weights
from radlore.nets.layers import Network
from radlore.nets.patches import PatchSet
from radlore.nets.settings import Training
from radlore.nets.steps import Loss
from radlore.nets.training import Trained, train
from radlore.runtime.cache import Cache
from radlore.runtime.executor import cores
from radlore.runtime.progress import Advance, log

_SAVED_EVERY_S = 0.5  # at most, since an epoch on a GPU can be quicker than writing it down


def patch_set(patches: Sequence[Patch], settings: PatchSettings, channels: int | None = None) -> PatchSet:
    surroundings, shifts = [patch.surroundings for patch in patches], [patch.shifts for patch in patches]
    return PatchSet(surroundings, shifts, settings.shape, settings.spacing_mm, channels)


@contextmanager
def computing(jobs: int | None) -> Iterator[None]:
    """Networks get `jobs` cores. Matrix libraries get one, so that no result depends on the number."""
    with devices.computing(cores(jobs)), threadpool_limits(1, "blas"):
        yield


def trained(
    build: Callable[[], Network],
    patches: PatchSet,
    loss: Loss,
    split: Split,
    how: Training,
    *,
    start: Weights | None,
    seed: int,
    device: torch.device,
    cache: Cache,
    advance: Advance,
) -> Trained:
    name, saved_at = cache.name_of((build, patches, loss, split, how, start, seed, device.type)), monotonic()
    if earlier := cache.get(name):
        log.info("Found %d of a network's %d epochs in the cache.", len(earlier.history), how.epochs)

    def save(state: Callable[[], Trained]) -> None:
        nonlocal saved_at
        if cache.folder and monotonic() - saved_at > _SAVED_EVERY_S:
            cache.put(name, state())
            saved_at = monotonic()

    done = train(
        build,
        patches,
        loss,
        split,
        how,
        seed=seed,
        device=device,
        start=start,
        resume=earlier,
        after_epoch=save,
        advance=advance,
    )
    cache.put(name, done)
    return done
