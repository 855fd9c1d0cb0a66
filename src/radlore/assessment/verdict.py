"""Whether a model adds anything, in plain words."""

from collections.abc import Mapping

from radlore.core.estimate import Estimate, Lacking

_BETTER, _WORSE, _ALIKE, _UNKNOWN = "is better than", "is worse than", "cannot be told from", "cannot be compared with"
_JOINED_BY = {_BETTER: "and", _WORSE: "and", _ALIKE: "or", _UNKNOWN: "or"}


def verdict(gains: Mapping[str, Estimate]) -> str:
    """From the model's paired gain over each baseline, by the baseline's name in a sentence."""
    found = {how: [name for name, gain in gains.items() if _comparison(gain) == how] for how in _JOINED_BY}
    said = "; it ".join(f"{how} {_series(names, _JOINED_BY[how])}" for how, names in found.items() if names)
    if len(found[_BETTER]) == len(gains):
        return f"The model adds to every baseline: it {said}."
    if len(found[_UNKNOWN]) == len(gains):
        return f"The data cannot show whether the model adds anything: it {said}."
    return f"The model is not shown to add anything to the best simple one: it {said}."


def _comparison(gain: Estimate) -> str:
    if isinstance(gain, Lacking):
        return _ALIKE if gain.value == 0 else _UNKNOWN
    return _BETTER if gain.low > 0 else _WORSE if gain.high < 0 else _ALIKE


def _series(names: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
