"""A synthetic lung cohort whose hazard rises with a tumour's size, texture and ragged margin.

Stage follows size. Age says nothing of failure, but the old more often die without it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from radlore.core.grid import Grid
from radlore.core.volume import Volume
from radlore.synthetic.anatomy import blend, depth_in_ellipsoid, smooth_noise
from radlore.synthetic.patient import Patient

_LOG_HAZARD_PER_SD = np.array([0.5, 0.9, 0.7])  # size, texture, margin


def lung_patients(count: int, rng: np.random.Generator, prefix: str = "SYN") -> Iterator[Patient]:
    (clinic,) = rng.spawn(1)
    for number in range(1, count + 1):
        traits = rng.uniform(0, 1, 3)
        grid = Grid.axial((44, 42, 18), (*[rng.uniform(1.3, 1.5)] * 2, 3), rng.uniform(-150, 100, 3))
        ct, labels = (Volume.from_array(voxels, grid) for voxels in _tumour(grid, traits, rng))
        log_hazard = (traits - 0.5) * np.sqrt(12) @ _LOG_HAZARD_PER_SD
        failure, last_visit = rng.exponential(900 * np.exp(-log_hazard)), rng.uniform(500, 2200)
        age = int(clinic.normal(68, 9))
        clinical: dict[str, object] = {
            "days": int(min(failure, last_visit)) + 1,
            "failed": int(failure <= last_visit),
            "died_first": int(failure > last_visit and clinic.random() < (age - 45) / 60),
            "age": age,
            "stage": "II" if traits[0] + clinic.normal(0, 0.2) > 0.6 else "I",
            "centre": str(rng.choice(["north", "south"])),
        }
        yield Patient(f"{prefix}-L{number:03}", {"ct": ct}, labels, {"GTV": clinical})


def _tumour(grid: Grid, traits: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    size, texture, margin = traits
    centre_mm = grid.to_mm(np.array(grid.shape) / 2) + rng.uniform(-3, 3, 3)
    depth = depth_in_ellipsoid(grid, centre_mm, (8 + 7 * size) * rng.uniform(0.88, 1.12, 3))
    depth += (0.2 + 1.6 * margin) * smooth_noise(grid, 2.2, rng).clip(-2, 2)
    vessels = 500 * np.maximum(smooth_noise(grid, 1.8, rng) - 1.8, 0)
    tissue = 20 + (10 + 130 * texture) * smooth_noise(grid, 1.6, rng)
    ct = blend(-820 + vessels, tissue, depth + 1, 0.6 + 1.6 * margin) + rng.normal(0, 15, grid.shape)
    return ct.round().astype(np.int16), (depth > 0).astype(np.uint8)
