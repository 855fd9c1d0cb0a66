"""The mix of CT protocols that a model was trained on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from radlore.core.errors import listed

# For contrast, kernel and phase: how many training lesions had each value.
Mix: TypeAlias = dict[str, dict[str, int]]

_RARE = 0.05


def protocol_mix(protocols: Iterable[Mapping[str, str]]) -> Mix:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for protocol in protocols:
        for name, value in protocol.items():
            counts[name][value] += 1
    return {name: dict(sorted(counts[name].items())) for name in sorted(counts)}


def mismatches(protocol: Mapping[str, str], mix: Mix) -> list[str]:
    """A warning for each respect in which the training data knew this protocol hardly or not at all."""
    return [
        f"Its {name} is {value!r}, as in {mix[name].get(value, 0)} of {sum(mix[name].values())} training lesions "
        f"({listed(map(repr, sorted(mix[name], key=lambda known: -mix[name][known])), 3)}); the result may not hold."
        for name, value in protocol.items()
        if name in mix and mix[name].get(value, 0) < _RARE * sum(mix[name].values())
    ]
