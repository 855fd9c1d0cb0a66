"""Whether a model adds anything, in plain words."""

from collections.abc import Mapping

from radlore.core.estimate import Estimate, Lacking

_ORDER = _BETTER, _WORSE, _ALIKE, _UNKNOWN = (
    "is better than",
    "is worse than",
    "cannot be told from",
    "cannot be compared with",
)


def verdict(gains: Mapping[str, Estimate]) -> str:
    """From the model's paired gain over each baseline, by the baseline's name in a sentence."""
    found: dict[str, list[str]] = {}
    for name, gain in gains.items():
        found.setdefault(_comparison(gain), []).append(name)
    said = ", and ".join(
        f"{how} {_series(names)}" for how, names in sorted(found.items(), key=lambda p: _ORDER.index(p[0]))
    )
    if set(found) == {_BETTER}:
        return f"The model adds to every baseline: it {said}."
    if set(found) == {_UNKNOWN}:
        return f"The data cannot show whether the model adds anything: it {said}."
    return f"The model is not shown to add anything to simpler ones: it {said}."


def _comparison(gain: Estimate) -> str:
    if isinstance(gain, Lacking):
        return _ALIKE if gain.value == 0 else _UNKNOWN
    return _BETTER if gain.low > 0 else _WORSE if gain.high < 0 else _ALIKE


def _series(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
