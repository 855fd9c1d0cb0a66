"""Hazard ratios, as a paper tabulates them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from radlore.core.covariates import Clinical
from radlore.core.estimate import Estimate, Lacking, Ratio, lacking
from radlore.core.survival import Survival
from radlore.stats.hazards import Stratified
from radlore.stats.regression import centred, coefficients

_FEWEST_EVENTS = 3
_EVENTS_PER_TERM = 2


def hazard_ratios(
    terms: Mapping[str, NDArray], outcome: Survival, patients: NDArray, strata: NDArray
) -> dict[str, dict[str, Estimate]]:
    """Of one model with all the terms: "hazard_ratio" (cause-specific) and, with a competing event, Fine-Gray's."""
    clustered = len(set(patients)) < len(patients)
    kinds = {"hazard_ratio": _ratios(terms, outcome.cause_specific(), patients if clustered else None, strata)}
    if outcome.competing is not None:
        kinds["subdistribution_hazard_ratio"] = _ratios(terms, outcome, patients, strata)
    return {term: {kind: found[i] for kind, found in kinds.items()} for i, term in enumerate(terms)}


def against_first(name: str, levels: Sequence[str], member: NDArray) -> dict[str, NDArray]:
    """Terms for a category, from a column of 0 and 1 per level. Levels that nobody has are left out."""
    present = [(level, column) for level, column in zip(levels, member.T, strict=True) if (column == 1).any()]
    return {f"{name}: {level} vs {present[0][0]}": column for level, column in present[1:]}


def clinical_terms(clinical: Clinical) -> dict[str, NDArray]:
    terms: dict[str, NDArray] = {}
    for covariate, block in clinical.items():
        if covariate.levels:
            terms |= against_first(covariate.name, covariate.levels, block)
        else:
            step = 10 ** np.round(np.log10(centred(block).std() or 1))
            terms[f"{covariate.name}, per {step:g}"] = block[:, 0] / step
    return terms


def _ratios(
    terms: Mapping[str, NDArray], outcome: Survival, patients: NDArray | None, strata: NDArray
) -> list[Estimate]:
    if outcome.event.sum() < max(_FEWEST_EVENTS, _EVENTS_PER_TERM * len(terms)):
        return [lacking("too few events")] * len(terms)
    columns = np.column_stack(list(terms.values())) * 1.0
    found = coefficients(Stratified(outcome, strata), centred(columns), patients)
    return [_ratio(estimate, column, outcome.event) for estimate, column in zip(found, columns.T, strict=True)]


def _ratio(log: Estimate, column: NDArray, event: NDArray) -> Estimate:
    known = np.isfinite(column)
    _, side, sizes = np.unique(column[known], return_inverse=True, return_counts=True)
    if len(sizes) == 2 and np.bincount(side, event[known]).min() < _FEWEST_EVENTS:
        return lacking(f"fewer than {_FEWEST_EVENTS} events on one side")
    if isinstance(log, Lacking):
        return log
    p = 2 * ndtr(-abs(log.value) * ndtri(0.975) / (log.high - log.value))
    return Ratio(*np.r_[np.exp([log.value, log.low, log.high]), p].tolist())
