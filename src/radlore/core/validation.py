"""What training found out about a model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Validation:
    """The out-of-fold record of one fit.

    `predictions`, `splits` and `excluded` name patients. `metrics` and `tables`, from which the report is
    drawn, do not.
    """

    predictions: pd.DataFrame
    splits: pd.DataFrame
    excluded: pd.DataFrame
    metrics: dict[str, Any]
    tables: dict[str, pd.DataFrame]
