"""What a model keeps of the cohort that it was developed on, and how new lesions compare with that."""

from collections.abc import Mapping, Sequence

from numpy.typing import NDArray

from radlore.core.covariates import Covariate
from radlore.core.errors import DataError, listed
from radlore.core.partition import SplitKind
from radlore.core.ranges import Ranges, outside
from radlore.core.settings import Settings
from radlore.models.patching import Patch
from radlore.models.protocols import Mix, mismatches


class Record(Settings):
    """The part of model.json that every kind of model has. `characteristics` are the rows of its cohort table."""

    columns: dict[str, str | None]
    seed: int
    split: SplitKind
    covariates: tuple[Covariate, ...]
    characteristics: tuple[tuple[str, str, str], ...]
    ranges: Ranges
    protocols: Mix
    fingerprints: tuple[str, ...]
    fine_tuned: bool

    def caveats(
        self, patches: Mapping[int, Patch], measures: Mapping[int, Mapping[str, float]]
    ) -> dict[int, list[str]]:
        """For each lesion that the model was trained on, or that is unlike those that it was."""
        seen, known = set(self.fingerprints), ["The model was trained on this scan, so this result is no test of it."]
        return {
            i: [
                *known * (not seen.isdisjoint(patch.fingerprints)),
                *mismatches(patch.protocol, self.protocols),
                *outside(measures[i], self.ranges).values(),
            ]
            for i, patch in patches.items()
        }

    def require_unseen(self, patients: NDArray, patches: Sequence[Patch], model: str = "The model") -> None:
        seen = set(self.fingerprints)
        if known := sorted(
            {p for p, patch in zip(patients, patches, strict=True) if seen.intersection(patch.fingerprints)}
        ):
            raise DataError(
                f"{model} was trained on {len(known)} of these patients ({listed(known)}), so scoring "
                "them would flatter the result. Remove them from the cohort."
            )


def flags(measures: Mapping[str, float], ranges: Ranges) -> str:
    """The cell `outside_training`."""
    return "; ".join(outside(measures, ranges))
