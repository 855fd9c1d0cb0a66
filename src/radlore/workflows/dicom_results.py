"""Scores as DICOM, to go back into the planning system."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from radlore.core.cohort import Lesion
from radlore.io.dicom.elements import text
from radlore.io.dicom.headers import OWN_RESULT, Skipped, read_header
from radlore.io.dicom.report_writer import Finding, measurement_report
from radlore.io.dicom.rtstruct import StructureSet
from radlore.io.dicom.stacks import Stack
from radlore.io.dicom.structure_writer import Outline, Roi, slices_through, structure_set, traced
from radlore.io.dicom.writing import NOTICE, save, short_text
from radlore.io.lesions import attempt
from radlore.io.masks import connected_pieces, placed
from radlore.io.scans import Scans
from radlore.runtime.executor import stream
from radlore.workflows.outputs import file_stem

_ORANGE, _BLUE, _GREY = (213, 94, 0), (86, 180, 233), (160, 160, 160)
_NUMBERS = {
    "probability": "Probability of malignancy",
    "p_radiomics": "Probability by radiomics",
    "p_cnn": "Probability by the CNN",
    "p_ct_only": "Probability from CT alone",
    "threshold": "Threshold for a malignant call",
    "long_axis_mm": "Long axis",
    "short_axis_mm": "Short axis",
    "score": "Log hazard ratio",
    "image_score": "Log hazard ratio from the image alone",
    "spread": "Standard deviation over the ensemble",
}
_WORDS = {"call": "Call", "model": "Model", "risk_group": "Risk group"}

Row = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _Drawn:
    stack: Stack
    roi: Roi
    finding: Finding


def write_dicom_results(
    lesions: list[Lesion], table: pd.DataFrame, folder: Path, jobs: int | None, time_unit: str | None
) -> pd.DataFrame:
    """Write a structure set and a report per scan. Returns the table with each row's folder in `dicom`."""
    by_patient = defaultdict(list)
    for lesion, row in zip(lesions, table.to_dict("records"), strict=True):
        by_patient[lesion.patient].append((lesion, row | {"time_unit": time_unit}))
    work, patients = partial(_write_patient, folder.absolute()), list(by_patient.values())
    results = stream(work, patients, len(patients), jobs=jobs, description="Writing DICOM", lost=_lost)
    written = pd.DataFrame([row for rows in results for row in rows], columns=["row", "dicom", "problem"])
    written = written.set_index(written["row"] - 1).reindex(table.index).fillna("")
    return table.assign(dicom=written["dicom"], warnings=(table["warnings"] + " " + written["problem"]).str.strip())


def remove_dicom_results(folder: Path) -> None:
    """An earlier run's could be imported for this one's. Only files that radlore wrote are removed."""
    for path in list(folder.glob("dicom/*/*.dcm")):
        if path.name in ("structures.dcm", "report.dcm") and read_header(path) == Skipped(path, OWN_RESULT):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()


def _write_patient(folder: Path, rows: list[tuple[Lesion, Row]]) -> list[tuple[int, str, str]]:
    shared: dict[object, Any] = {}
    by_scan, results = defaultdict(list), []
    for lesion, row in rows:
        outcome = attempt(partial(_draw, row), Scans(lesion, shared))
        if outcome.value:
            by_scan[outcome.value.stack.key].append((lesion, outcome.value))
        elif outcome.error and row["status"] == "ok":
            results.append((lesion.row, "", f"It is not in the DICOM results: {outcome.error}"))
    for group in by_scan.values():
        first, drawn = group[0][0], [item for _, item in group]
        name = f"dicom/{file_stem(first.row, first.patient)}"
        error = attempt(partial(_save, drawn, folder / name), Scans(first, shared)).error
        results += [
            (lesion.row, *(("", f"No DICOM was written: {error}") if error else (name, ""))) for lesion, _ in group
        ]
    return results


def _lost(rows: list[tuple[Lesion, Row]]) -> list[tuple[int, str, str]]:
    return [(lesion.row, "", "No DICOM was written: the process that wrote it died.") for lesion, _ in rows]


def _save(drawn: list[_Drawn], folder: Path, _scans: Scans) -> None:
    stack = drawn[0].stack
    structures = structure_set(stack, [item.roi for item in drawn], "radlore")
    report = measurement_report(stack, [item.finding for item in drawn])
    save(structures, folder / "structures.dcm")
    save(report, folder / "report.dcm")


def _draw(row: Row, scans: Scans) -> _Drawn | None:
    """A lesion without a score is drawn too, in grey: left out, it could pass for benign."""
    if (stack := scans.stack("ct")) is None or not (outlines := _outlines(scans)):
        return None
    name = scans.lesion.name or scans.structure.name
    if row["status"] != "ok":
        verdict, colour = "not scored", _GREY
    elif "call" in row:
        verdict, colour = f"{row['call']} {row['probability']:.2f}", _ORANGE if row["call"] == "malignant" else _BLUE
    else:
        verdict, colour = (
            f"{row['risk_group']} risk {row['score']:.2f}",
            _ORANGE if row["risk_group"] == "high" else _BLUE,
        )
    comment = short_text(row["warnings"] if row["status"] == "ok" else f"Not scored. {row['status']}", 900)
    middle = np.median([outline.points_mm.mean(axis=0) for outline in outlines], axis=0)
    finding = Finding(
        name=short_text(name),
        through=slices_through(stack, middle[None])[0][0],
        numbers={(key, meaning): float(row[key]) for key, meaning in _meanings(row).items() if pd.notna(row.get(key))},
        words={(key, meaning): row[key] for key, meaning in _WORDS.items() if pd.notna(row.get(key))},
        comment=comment,
    )
    roi = Roi(f"{short_text(name, 63 - len(verdict))} {verdict}", colour, outlines, f"{NOTICE}. {comment}".strip())
    return _Drawn(stack, roi, finding)


def _meanings(row: Row) -> dict[str, str]:
    risks = [key for key in row if key.startswith("risk_") and key not in _WORDS]
    return _NUMBERS | {key: f"Risk by {key.removeprefix('risk_')} {row['time_unit']}" for key in risks}


def _outlines(scans: Scans) -> list[Outline]:
    """The physician's own contours; for a SEG or a label image, which have none, the edge of its voxels."""
    source, ct = scans.mask_file.dicom, scans.image("ct")
    if not isinstance(source, StructureSet):
        assert ct.acquisition is not None
        return traced(scans.mask, ct.acquisition.slices)
    contours = source.outlines(scans.structure.number)
    outlines = [Outline(text(contour, "ContourData"), text(contour, "ContourGeometricType")) for contour in contours]
    if scans.lesion.component is None:
        return outlines
    pieces = [KDTree(piece.points_mm) for piece in connected_pieces(placed(scans.structure, ct, None))]
    owners = [np.argmin([piece.query(outline.points_mm)[0].mean() for piece in pieces]) + 1 for outline in outlines]
    return [outline for outline, owner in zip(outlines, owners, strict=True) if str(owner) == scans.lesion.component]
