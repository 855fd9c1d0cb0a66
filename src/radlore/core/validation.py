"""What validation found out."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Findings:
    """What a report is drawn from. `excluded` names patients; `metrics` and `tables` do not."""

    metrics: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    excluded: pd.DataFrame = field(repr=False)


@dataclass(frozen=True, eq=False)
class Validation(Findings):
    """The record of one fit, out of fold, or of one evaluation, which has no `splits`. Both tables name patients."""

    predictions: pd.DataFrame = field(repr=False)
    splits: pd.DataFrame | None = field(default=None, repr=False)
