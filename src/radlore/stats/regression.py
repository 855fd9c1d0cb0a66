"""Fitting a linear predictor to any concave likelihood, under normal priors."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtri

from radlore.core.estimate import Estimate, lacking

# So wide, per standard deviation, that it only keeps a coefficient finite where the data do not.
_FLAT_PRIOR = 300.0
_LARGEST_ERROR = 5.0


class Likelihood(Protocol):
    def __call__(self, design: NDArray, linear: NDArray) -> tuple[float, NDArray, NDArray]:
        """The log likelihood at the linear predictor, its gradient and its information."""

    def residuals(self, design: NDArray, linear: NDArray) -> NDArray:
        """Each row's part of the gradient."""


@dataclass(frozen=True, eq=False)
class Logistic:
    """The design must have its own column of ones."""

    positive: NDArray

    def __call__(self, design: NDArray, linear: NDArray) -> tuple[float, NDArray, NDArray]:
        p, value = expit(linear), np.sum(self.positive * linear - np.logaddexp(0, linear))
        return float(value), (self.positive - p) @ design, (design.T * (p * (1 - p))) @ design

    def residuals(self, design: NDArray, linear: NDArray) -> NDArray:
        return design * (self.positive - expit(linear))[:, None]


@dataclass(frozen=True, eq=False)
class Fit:
    """`log_evidence` is Laplace's approximation to the marginal likelihood, by which priors are compared."""

    coefficients: NDArray
    covariance: NDArray
    log_evidence: float


def maximise(likelihood: Likelihood, design: NDArray, prior_mean: ArrayLike, prior_sd: ArrayLike) -> Fit:
    """The most probable coefficients, by Newton's method with step halving. A prior SD of 0 fixes one."""
    mean, sd = (np.broadcast_to(np.asarray(part, float), design.shape[1]) for part in (prior_mean, prior_sd))
    scaled, offset, unit = design * sd, design @ mean, np.eye(len(sd))

    def posterior(z: NDArray) -> tuple[float, NDArray, NDArray]:
        with np.errstate(all="ignore"):  # a step that overflows is halved like any other bad one
            value, gradient, information = likelihood(scaled, offset + scaled @ z)
        return value - z @ z / 2, gradient - z, information + unit

    z = np.zeros(len(sd))
    value, gradient, information = posterior(z)
    for _ in range(100):
        step = np.linalg.solve(information, gradient)
        if gradient @ step < 1e-11:
            break
        for _ in range(40):
            if np.isfinite((tried := posterior(z + step))[2]).all() and tried[0] >= value - 1e-9:
                z, (value, gradient, information) = z + step, tried
                break
            step /= 2
    evidence = value - np.linalg.slogdet(information)[1] / 2
    return Fit(mean + sd * z, np.linalg.inv(information) * np.outer(sd, sd), float(evidence))


def coefficients(likelihood: Likelihood, design: NDArray, patients: NDArray | None) -> list[Estimate]:
    """Unpenalised, with Wald's intervals: the model's own, or with `patients` a sandwich that clusters by them."""
    size = np.sqrt(np.mean(design**2, axis=0))
    size[size < 1e-12] = 1e-12
    fit = maximise(likelihood, design / size, 0, _FLAT_PRIOR)
    errors = own = np.sqrt(np.diag(fit.covariance))
    if patients is not None:
        parts = by_patient(likelihood.residuals(design / size, design / size @ fit.coefficients), patients)
        errors = np.linalg.norm(parts @ fit.covariance, axis=0)
    half = ndtri(0.975) * errors
    return [
        Estimate(*(np.array([value, value - reach, value + reach]) / scale).tolist())
        if error < _LARGEST_ERROR and scale > 1e-12
        else lacking("it does not vary, repeats another term, or separates the outcomes")
        for value, reach, scale, error in zip(fit.coefficients, half, size, own, strict=True)
    ]


def by_patient(values: NDArray, patients: NDArray) -> NDArray:
    names, patient = np.unique(patients, return_inverse=True)
    totals = np.zeros((len(names), values.shape[1]))
    np.add.at(totals, patient, values)
    return totals


def centred(columns: NDArray, mean: NDArray | None = None) -> NDArray:
    """About their means, at which any gap is put."""
    return np.nan_to_num(columns - (known_mean(columns) if mean is None else mean))


def known_mean(columns: NDArray) -> NDArray:
    return np.nansum(columns, axis=0) / np.isfinite(columns).sum(axis=0).clip(1)
