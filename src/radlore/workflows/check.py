"""Finding every problem in a cohort before a long job, with a picture of each lesion."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radlore.core.coding import Coding
from radlore.core.cohort import Cohort, Modality
from radlore.core.errors import DataError, warn
from radlore.core.fingerprints import of_lesion, of_scan
from radlore.core.follow_up import FollowUpColumns
from radlore.core.resample import resample
from radlore.core.units import UNIT_CHECKS, require_coverage, require_finite
from radlore.core.volume import Volume
from radlore.io.lesions import Outcome, map_lesions, outcome_table
from radlore.io.masks import connected_pieces
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.report.gallery import gallery_page
from radlore.report.overlay import thumbnail
from radlore.runtime.atomic import atomic, write_text
from radlore.runtime.progress import log
from radlore.workflows.outputs import file_stem, prepare_table

_FEW_VOXELS = 27
_UNUSUAL_DEVIATIONS = 4.0


@dataclass(frozen=True)
class _Seen:
    problems: list[str]
    facts: dict[str, Any]


def check(
    cohort: CohortSource,
    folder: str | Path,
    *,
    time: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    start: str | None = None,
    dates: str | None = None,
    label: str | None = None,
    benign: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Write check.csv and the gallery index.html. Outcome columns are checked too when they are named."""
    folder, source = Path(folder).absolute(), read_cohort(cohort)
    if (time or event or start) and not (time and event):
        raise DataError("Follow-up is checked with both --time and --event. Give both, or neither.")
    follow_up = FollowUpColumns(time, event, censored, start, dates) if time and event else None
    in_table = _table_problems(source, follow_up, label, benign)
    prepare_table(folder / "check.csv", cohort)
    # Rows that wait for a choice are drawn all the same, since the pictures help to make it.
    lesions = [replace(lesion, blocked=None) for lesion in source.lesions]
    seen = map_lesions(partial(_inspect, folder), lesions, jobs=jobs, description="Checking")
    outcomes = []
    for i, (lesion, outcome) in enumerate(zip(source.lesions, seen, strict=True)):
        problems = [*in_table[i], *(outcome.value.problems if outcome.value else [str(outcome.error)])]
        problems = [lesion.blocked, *(problems if lesion.mask else [])] if lesion.blocked else problems
        outcomes.append(replace(outcome, error=DataError(" ".join(problems)) if problems else None))
    facts = pd.DataFrame([outcome.value.facts if outcome.value else {} for outcome in seen])
    facts = facts.reindex(
        columns=["volume_ml", "voxels", "pieces", "slice_mm", "mean_hu", "max_suv", "picture", "scan"]
    )
    table = outcome_table(_with_oddities(outcomes, facts), facts.drop(columns="scan"))
    write_table(table, folder / "check.csv")
    write_text(folder / "index.html", gallery_page(table))
    return table


def _table_problems(
    cohort: Cohort, follow_up: FollowUpColumns | None, label: str | None, benign: str | None
) -> dict[int, list[str]]:
    """By position. A column that cannot be read at all is a problem of every row."""

    def of_follow_up() -> tuple[str, dict[int, DataError]]:
        assert follow_up is not None
        found = follow_up.read(cohort)
        return found.summary, found.refused

    def of_labels() -> tuple[str, dict[int, DataError]]:
        coding = Coding.read(cohort, label or "", benign)
        return coding.summary("malignant", "benign"), coding.unknown_codes("--benign")

    problems = defaultdict(list)
    for read in [of_follow_up] * bool(follow_up) + [of_labels] * bool(label):
        try:
            summary, refused = read()
        except DataError as error:
            summary, refused = str(error), dict.fromkeys(range(len(cohort)), error)
        log.info("%s", summary)
        for i, problem in refused.items():
            problems[i].append(str(problem))
    return problems


def _inspect(folder: Path, scans: Scans) -> _Seen:
    seen, lesion = _Seen([], {}), scans.lesion

    def tried(step: Callable[[], Any]) -> Any:
        try:
            return step()
        except DataError as error:
            if str(error) not in seen.problems:
                seen.problems.append(str(error))
            return None

    images = {modality: image for modality in lesion.images if (image := tried(partial(scans.image, modality)))}
    tried(lambda: scans.structure)
    if (mask := tried(lambda: scans.mask)) is None:
        return seen
    pieces = len(connected_pieces(mask))
    seen.facts.update(
        volume_ml=mask.volume_mm3 / 1000, voxels=mask.count, pieces=pieces, slice_mm=mask.grid.spacing_mm.max()
    )
    if pieces > 1:
        warn(f"The mask is in {pieces} pieces; if they are separate lesions, give each a row (index --split).")
    if mask.count < _FEW_VOXELS or min(mask.voxels.shape) == 1:
        warn(f"The mask has {mask.count} voxels on {min(mask.voxels.shape)} slice(s), too few for reliable texture.")
    for modality, image in images.items():
        seen.facts.update(tried(partial(_measure, scans, modality, image)) or {})
    pet = images.get("pet") if scans.reference != "pet" else None
    if png := tried(lambda: thumbnail(images[scans.reference], scans.reference, pet, mask)):
        seen.facts["picture"] = f"pictures/{file_stem(lesion.row, lesion.patient, lesion.name)}.png"
        with atomic(folder / seen.facts["picture"]) as draft:
            png.save(draft, compress_level=3)
    return seen


def _measure(scans: Scans, modality: Modality, image: Volume) -> dict[str, Any]:
    mask = scans.mask
    if modality == "pet":
        require_coverage(image, mask)
    image.require_no_gap(mask)
    values = resample(image, mask.bounds, "nearest")[mask.voxels]
    require_finite(values)
    if modality in UNIT_CHECKS:
        UNIT_CHECKS[modality](image, mask)
    if modality == "ct":
        if values.mean() < -850:
            warn(f"The lesion averages {values.mean():.0f} HU, which is air; the contour may be misplaced.")
        return {"mean_hu": values.mean(), "scan": of_scan(image) or of_lesion(image, mask)}
    return {"max_suv": values.max()} if modality == "pet" else {}


def _with_oddities(outcomes: list[Outcome], facts: pd.DataFrame) -> list[Outcome]:
    """What only the cohort as a whole shows: a lesion unlike the others, or one scan under two names."""
    notes: dict[int, list[str]] = defaultdict(list)
    measures = {"volume": np.log(facts["volume_ml"].astype(float)), "mean CT value": facts["mean_hu"].astype(float)}
    for name, values in measures.items():
        if values.count() >= 10:
            distance = (values - values.median()).abs()
            for i in facts.index[distance > _UNUSUAL_DEVIATIONS * max(1.48 * distance.median(), values.std() / 2)]:
                notes[i].append(f"Its {name} is far from the rest of the cohort's.")
    patients = pd.Series([outcome.lesion.patient for outcome in outcomes])
    for i in facts.index[patients.groupby(facts["scan"].fillna("")).transform("nunique").gt(1) & facts["scan"].notna()]:
        notes[i].append("The same scan is listed under another patient.")
    return [outcome.warned(*notes[i]) for i, outcome in enumerate(outcomes)]
