"""The presets, to print or to change."""

from importlib import import_module
from typing import Any

from radlore.core.errors import DataError, listed
from radlore.io.settings_files import resolve

_HOMES = {
    "outcome": "radlore.models.deep_profiler.settings",
    "nodes": "radlore.models.nodes.settings",
    "features": "radlore.radiomics.presets",
}


def preset(kind: str, name: str | None = None) -> Any:
    """A preset of "outcome", "nodes" or "features"; without a name, the default. Its `changed` gives a variant."""
    if kind not in _HOMES:
        raise DataError(f"There are no settings for {kind!r}, only for {listed(_HOMES)}.")
    return resolve(name, import_module(_HOMES[kind]).PRESETS)
