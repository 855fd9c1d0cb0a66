"""Time-to-event outcomes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Survival:
    """Each lesion's follow-up time, and whether it ended in the event, in a `competing` one, or in neither."""

    time: NDArray
    event: NDArray
    competing: NDArray | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: NDArray) -> Survival:
        return Survival(self.time[rows], self.event[rows], None if self.competing is None else self.competing[rows])

    @property
    def ended(self) -> NDArray:
        """In an event of either kind."""
        return self.event if self.competing is None else self.event | self.competing

    def cause_specific(self) -> Survival:
        """With competing events censored."""
        return Survival(self.time, self.event)

    def of_either_event(self) -> Survival:
        return Survival(self.time, self.ended)

    def until(self, horizon: float) -> Survival:
        """With whatever came after the horizon censored there."""
        seen = self.time <= horizon
        competing = None if self.competing is None else self.competing & seen
        return Survival(np.minimum(self.time, horizon), self.event & seen, competing)
