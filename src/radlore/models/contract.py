"""What every recipe and every fitted model can do."""

from collections.abc import Callable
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
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource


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
