"""A synthetic patient."""

from dataclasses import dataclass

from radlore.core.volume import Volume


@dataclass(frozen=True, eq=False)
class Patient:
    """Label n of `labels` is the lesion named by the nth key of `lesions`, whose values are its clinical data."""

    name: str
    images: dict[str, Volume]
    labels: Volume
    lesions: dict[str, dict[str, object]]
