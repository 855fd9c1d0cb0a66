"""Cumulative incidence and survival curves from a spreadsheet alone."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.assessment.characteristics import characteristics
from radlore.assessment.hazard_ratios import against_first, hazard_ratios
from radlore.assessment.incidence import EVERYONE, by_group, follow_up_counts
from radlore.core.columns import GAP, Column, Grouping
from radlore.core.errors import DataError
from radlore.core.follow_up import FollowUpColumns
from radlore.core.horizons import Horizons, read_horizons, usual_horizons
from radlore.core.survival import Survival
from radlore.core.validation import Findings
from radlore.io.records import patients_of, read_records
from radlore.io.tables import CohortSource
from radlore.report import curves
from radlore.runtime.progress import log
from radlore.workflows.report import claim, write_report


def incidence(
    table: CohortSource,
    folder: str | Path | None = None,
    *,
    time: str,
    event: str,
    censored: str | None = None,
    start: str | None = None,
    dates: str | None = None,
    competing: str | None = None,
    competing_time: str | None = None,
    time_unit: str = "days",
    horizons: Horizons = None,
    by: str | None = None,
) -> Findings:
    """The curves are in `tables`, as "incidence" and "survival". With `folder`, they and a report are written there.

    The table needs no scans, and its follow-up is named as to `DeepProfiler`. `by` compares the groups of a column.
    Rows that share a `patient`, `patient_id`, `mrn` or `id` count as one patient in intervals and tests.
    """
    if folder is not None:
        claim(Path(folder), "incidence", table)
    columns = FollowUpColumns(time, event, censored, start, dates, time_unit, competing, competing_time)
    records = read_records(table, [time, *time.split(","), event, event.partition("=")[0], start or time, by or time])
    follow_up, everyone = columns.read(records), patients_of(records)
    log.info("%s", follow_up.summary)
    excluded = _exclusions(follow_up.refused, everyone, records.table.index)
    rows = np.setdiff1d(np.arange(len(records)), list(follow_up.refused))
    outcome, patients = follow_up.survival[rows], everyone[rows]
    times = read_horizons(horizons) or usual_horizons(outcome, time_unit)
    grouping = Column(records, by).grouping(dates)[rows] if by else None

    overall = by_group(outcome, patients, None, times)[0]["groups"][EVERYONE]
    compared, tables = by_group(outcome, patients, grouping, times)
    counts = {"rows": len(records), "used": len(rows), "patients": len(set(patients))}
    metrics = {
        "time_unit": time_unit,
        "horizons": list(times),
        **{key: value for key, value in overall.items() if key.startswith("incidence_")},
        **compared,
        "hazard_ratios": _ratios(by, grouping, outcome, patients) if by and grouping else {},
        "counts": counts | follow_up_counts(outcome, follow_up.late[rows]),
        "columns": asdict(columns) | {"by": by},
    }
    tables["cohort"] = characteristics(records, [by] if by else [], rows, patients, outcome.event)
    findings = Findings(metrics, tables, excluded)
    if folder is not None:
        write_report(
            findings, Path(folder), "incidence", "incidence.html", curves.charts(tables, metrics, time_unit, by)
        )
    return findings


def _exclusions(refused: dict[int, DataError], patients: NDArray, index: pd.Index) -> pd.DataFrame:
    rows = [(patients[i], "", str(error), "", index[i] + 1, error.reason) for i, error in sorted(refused.items())]
    said = [f"Row {row[4]}: {row[2]}" for row in rows]
    if len(rows) * 10 > len(patients):
        raise DataError(
            f"{len(rows)} of {len(patients)} rows are unusable, which is more than a tenth. Curves of the rest could "
            "be biased. Fix them, or remove them on purpose.\n  " + "\n  ".join(said[:8])
        )
    for line in said:
        log.warning("Excluded. %s", line)
    return pd.DataFrame(rows, columns=["patient", "lesion", "status", "warnings", "row", "reason"])


def _ratios(by: str, grouping: Grouping, outcome: Survival, patients: NDArray) -> dict[str, Any]:
    """Against the first group."""
    known, levels = grouping.labels != GAP, [label for label in grouping.order if label != GAP]
    terms = against_first(by, levels, grouping.labels[known, None] == np.array(levels, dtype=object))
    return hazard_ratios(terms, outcome[known], patients[known], np.zeros(known.sum()))
