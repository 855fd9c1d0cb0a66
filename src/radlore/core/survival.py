"""Time-to-event outcomes."""

from __future__ import annotations

from dataclasses import dataclass

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Survival:
    """Each lesion's follow-up time, and whether it ended in the event (or was censored)."""

    time: NDArray
    event: NDArray

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: NDArray) -> Survival:
        return Survival(self.time[rows], self.event[rows])
