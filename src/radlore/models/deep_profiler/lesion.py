"""From one lesion's scans to what Deep Profiler sees. It needs no torch, so workers start quickly."""

from functools import partial

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.io.lesions import Outcome, map_lesions
from radlore.io.remembering import remembered
from radlore.io.scans import Scans
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Channel, Patch, PatchSettings, make_patch
from radlore.nets.settings import Augmentation
from radlore.nets.shapes import margin_needed
from radlore.radiomics.engine import extract
from radlore.radiomics.formulas import Features
from radlore.radiomics.settings import FeatureSettings

CHANNELS: tuple[Channel, ...] = ("ct", "mask")


def read_scans(
    cohort: Cohort, refused: dict[int, DataError], settings: OutcomeSettings, jobs: int | None
) -> list[Outcome[tuple[Patch, Features]]]:
    """Training and prediction both come here."""
    cohort.require("ct")
    work = remembered(partial(_read, settings.patch, settings.training.augmentation, settings.features), ["ct"])
    return map_lesions(work, cohort.lesions, jobs=jobs, description="Reading scans", refused=refused)


def _read(box: PatchSettings, how: Augmentation, features: FeatureSettings, scans: Scans) -> tuple[Patch, Features]:
    patch = make_patch(scans, box, CHANNELS, margin_needed(how, box.shape, box.spacing_mm))
    return patch, extract(scans.image("ct"), scans.mask, features, "ct")
