"""What every recipe and every fitted model can do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pandas as pd
import torch
from numpy.typing import NDArray

from radlore.core.cohort import Cohort, Modality
from radlore.core.errors import DataError
from radlore.core.grid import Grid
from radlore.core.validation import Validation
from radlore.io.lesions import Outcome
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource
from radlore.models.patching import Patch
from radlore.models.protocols import Mix, mismatches


@dataclass(frozen=True, eq=False)
class Saliency:
    """The gradient of a model's output with respect to each image of the patch on `grid`."""

    grid: Grid
    gradients: dict[Modality, NDArray]


@dataclass(frozen=True)
class Explainer:
    """`explain` gives a lesion's saliency. `refused` holds the cohort's rows that have none, by position."""

    explain: Callable[[Scans], Saliency]
    refused: dict[int, DataError]


class Model(Protocol):
    @property
    def validation(self) -> Validation | None:
        """The out-of-fold record; None for a model that was loaded, since it names patients."""

    def predict(self, cohort: CohortSource, *, device: str | None = None, jobs: int | None = None) -> pd.DataFrame:
        """A row for every row of the cohort, with `patient`, `lesion`, `status` and `warnings`."""

    def explainer(self, cohort: Cohort, device: torch.device) -> Explainer: ...

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None: ...


class Recipe(Protocol):
    def fit(self, cohort: CohortSource, seed: int = 0, *, device: str | None = None, jobs: int | None = None) -> Model:
        """A new model, validated out of fold."""


def with_training_noted(
    outcomes: Sequence[Outcome], patch_of: Callable[..., Patch], fingerprints: Collection[str], protocols: Mix
) -> list[Outcome]:
    """Warn of each lesion that the model was trained on, or that was scanned unlike those that it was."""
    seen = set(fingerprints)

    def notes(patch: Patch) -> list[str]:
        known = ["The model was trained on this scan, so this result is no test of it."]
        return known * (not seen.isdisjoint(patch.fingerprints)) + mismatches(patch.protocol, protocols)

    return [outcome.warned(*notes(patch_of(outcome.value))) if outcome.value else outcome for outcome in outcomes]
