"""A number with its uncertainty."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


@dataclass(frozen=True)
class Lacking(Estimate):
    """An estimate that the data cannot give, or can give no interval for. NaN stands for what is lacking."""

    why: str

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return f"not estimable ({self.why})"
        return f"{self.value:{spec or '.3f'}} (no interval: {self.why})"


@dataclass(frozen=True)
class Share(Estimate):
    """A proportion, with the counts that it comes from."""

    right: int
    of: int


@dataclass(frozen=True)
class Ratio(Estimate):
    """A hazard ratio, with Wald's two-sided p for its being 1."""

    p: float

    def __format__(self, spec: str) -> str:
        return f"{super().__format__(spec)}, {p_value(self.p)}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:#.2g}"


def lacking(why: str, value: float = math.nan) -> Lacking:
    return Lacking(value, math.nan, math.nan, why)
