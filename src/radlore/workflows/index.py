"""From a planning-system export and a clinical sheet to a cohort table."""

import os
import re
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from radlore.core.cohort import PROTOCOL_COLUMNS, UNUSABLE, Cohort
from radlore.core.errors import DataError, listed
from radlore.io import clinical as sheets
from radlore.io.dicom.crawl import crawl
from radlore.io.dicom.headers import SHUT_ARCHIVE, Header, Skipped
from radlore.io.dicom.linking import Linked, link_patient
from radlore.io.lesions import map_lesions
from radlore.io.masks import connected_pieces
from radlore.io.results import write_table
from radlore.io.scans import Scans
from radlore.runtime.executor import stream
from radlore.runtime.progress import log
from radlore.workflows.outputs import prepare_table

_ALWAYS = ["patient", "lesion", "status", "warnings", "ct", "mask", "roi", "roi_number"]
_COLUMNS = [
    *_ALWAYS,
    *("component", "ct_series", "pet", "pet_series", "registration", "image", "image_series", "matched_by"),
    *(*PROTOCOL_COLUMNS, "pet_suv_rule", "pet_uptake_min"),
]


@dataclass(frozen=True, eq=False)
class Index:
    """What an export holds.

    `table` is the cohort, with paths relative to `root` if it was written. `structures` counts each name, `skipped`
    says why each other file was not used, and `unmatched` lists what the clinical sheet and the export do not share.
    """

    table: pd.DataFrame
    root: Path
    structures: pd.DataFrame
    skipped: pd.DataFrame
    unmatched: pd.DataFrame
    files: int

    @property
    def cohort(self) -> Cohort:
        return Cohort.from_frame(self.table, self.root)


def index(
    export: str | Path,
    output: str | Path | None = None,
    *,
    roi: str | None = None,
    clinical: str | Path | None = None,
    patient_column: str | None = None,
    structure_column: str | None = None,
    split: bool = False,
    register: bool = False,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Index:
    """Find a row per structure that matches `roi`, a case-blind pattern, in a folder or zip of DICOM.

    With `output`, the table is written there, and its three lists beside it as CSV. `split` gives each
    connected piece of a structure a row. `register` asks for rigid registration where no REG links a PET.
    """
    root = Path(output).parent.resolve() if output is not None else Path.cwd()
    if output is not None:
        if Path(output).exists() and not overwrite:
            raise DataError(f"{output} exists, and may hold your edits. Choose another name, or pass --overwrite.")
        prepare_table(Path(output), clinical)
    sheet = sheets.read_sheet(Path(clinical), patient_column, structure_column) if clinical is not None else None
    export = Path(export).resolve()
    with crawl(export, jobs) as found:
        work = partial(_link, roi, register)
        linked = list(stream(work, found.headers, found.patients, jobs=jobs, description="Linking", lost=_lost))
    passed = [*found.skipped, *(item for part in linked for item in part.skipped)]
    skipped = sorted((str(item.path), item.reason) for item in passed)
    if not linked:
        reasons = listed(dict.fromkeys(reason for _, reason in skipped), 4)
        raise DataError(f"{export} holds no usable DICOM among its {found.files} files ({reasons}). Check the path.")

    rows = [row for part in linked for row in part.rows]
    # Whole patients may be in an archive that did not open, so it gets a row rather than vanish.
    rows += [
        {"status": f"{UNUSABLE}{item.path} {item.reason}."} for item in found.skipped if item.reason == SHUT_ARCHIVE
    ]
    if damaged := [item.path for item in found.skipped if item.damaged]:
        log.warning("%d file(s) could not be read, so a scan may be missing: %s", len(damaged), listed(damaged, 3))
    table = _table(rows, root if output is not None else None)
    table = _split(table, root, jobs) if split else table
    table = table[[name for name in _COLUMNS if name in _ALWAYS or (table[name] != "").any()]]
    unmatched = pd.DataFrame(columns=["only_in", "patient", "lesion", "near_match"])
    if sheet is not None:
        table, unmatched = sheets.join(table, sheet, set(_COLUMNS))
    result = Index(
        table, root, _structures(linked), pd.DataFrame(skipped, columns=["file", "reason"]), unmatched, found.files
    )
    _notice(result, roi)
    if output is not None:
        for name in ("structures", "skipped", "unmatched"):
            write_table(getattr(result, name), Path(output).with_suffix(f".{name}.csv"))
        write_table(table, Path(output))
    return result


def _link(roi: str | None, register: bool, headers: list[Header]) -> Linked:
    try:
        with warnings.catch_warnings(action="ignore"):
            return link_patient(headers, roi, register)
    except Exception as failure:  # one patient's files never stop the rest
        return _lost(headers, f"failed with {type(failure).__name__}: {failure}")


def _lost(headers: list[Header], how: str = "killed the process that did it") -> Linked:
    status = f"{UNUSABLE}linking the files {how}"
    return Linked([{"patient": headers[0].patient, "status": status}], [], [Skipped(h.path, status) for h in headers])


def _table(rows: list[dict], root: Path | None) -> pd.DataFrame:
    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, root) if root and path.anchor == root.anchor else path).as_posix()

    cells = [[relative(v) if isinstance(v := row.get(name, ""), Path) else str(v) for name in _COLUMNS] for row in rows]
    return pd.DataFrame(cells, columns=_COLUMNS, dtype=object)


def _split(table: pd.DataFrame, root: Path, jobs: int | None) -> pd.DataFrame:
    lesions = Cohort.from_frame(table.assign(status=""), root).lesions
    counts = [outcome.value or 1 for outcome in map_lesions(_pieces, lesions, jobs=jobs, description="Splitting")]
    rows = [
        row | ({"lesion": f"{row['lesion']} ({piece})", "component": str(piece)} if count > 1 else {})
        for row, count in zip(table.to_dict("records"), counts, strict=True)
        for piece in range(1, count + 1)
    ]
    return pd.DataFrame(rows, dtype=object)


def _pieces(scans: Scans) -> int:
    return len(connected_pieces(scans.mask))


def _structures(linked: list[Linked]) -> pd.DataFrame:
    rows = [(*structure, patient) for patient, part in enumerate(linked) for structure in part.structures]
    by_name = pd.DataFrame(rows, columns=["name", "matched", "empty", "patient"]).groupby("name")
    table = by_name.agg(
        patients=("patient", "nunique"),
        structures=("patient", "size"),
        matched=("matched", "any"),
        empty=("empty", "sum"),
    )
    return table.reset_index().sort_values(["matched", "patients"], ascending=False, kind="stable")


def _notice(result: Index, roi: str | None) -> None:
    def counted(names: pd.DataFrame) -> str:
        return listed((f"{row.name!r} ({row.patients})" for row in names.itertuples()), 25) or "none"

    chosen = result.structures["matched"].astype(bool)
    log.info("Structures matched, with their numbers of patients: %s", counted(result.structures[chosen]))
    if roi is not None:
        log.info("Not matched: %s", counted(result.structures[~chosen]))
    kinds = {
        kind for name in result.structures["name"][chosen] for kind in re.findall("ITV|IGTV|GTV|CTV|PTV", name.upper())
    }
    if len(kinds) > 1:
        log.warning("The matches mix %s, whose sizes differ by definition. Narrow --roi.", " and ".join(sorted(kinds)))
    if renamed := [name for name in result.table if name.startswith("clinical_") and name[9:].lower() in _COLUMNS]:
        log.warning("radlore uses some of the sheet's column names, so they became %s.", listed(renamed))
