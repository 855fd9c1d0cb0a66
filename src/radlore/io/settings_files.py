"""Settings as presets and as files: TOML, or YAML and JSON as PyRadiomics has them."""

import textwrap
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from radlore.core.errors import DataError, listed
from radlore.core.settings import Settings
from radlore.io.tables import read_text

Kind = TypeVar("Kind", bound=Settings)

MAX_BYTES = 1_000_000


def resolve(given: Kind | str | Path | None, presets: Mapping[str, Kind]) -> Kind:
    """Settings from a value, a preset's name, or a file of changes to the first preset that knows its keys."""
    if isinstance(given, Settings) and any(type(given) is type(preset) for preset in presets.values()):
        return given
    if given is None:
        return next(iter(presets.values()))
    if isinstance(given, str) and given.lower() in presets:
        return presets[given.lower()]
    if not isinstance(given, str | Path) or not Path(given).is_file():
        raise DataError(f"The settings {str(given)!r:.200} are neither a file nor a preset: {listed(presets)}.")
    try:
        changes = _parsed(Path(given))
        base = max(presets.values(), key=lambda preset: len(changes.keys() & type(preset).model_fields.keys()))
        return base.changed(**changes)
    except (tomllib.TOMLDecodeError, DataError, RecursionError) as error:
        raise DataError(f"In {given}: {error} 'radlore settings' prints a valid file to start from.") from None


def to_toml(settings: Settings, section: str = "") -> str:
    """Every value under its comment. Groups follow the plain values, as TOML requires."""
    values, groups = [], []
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        comment = textwrap.fill(field.description or "", 100, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, Settings):
            groups.append(f"\n{comment}\n[{section}{name}]\n{to_toml(value, f'{section}{name}.')}")
        elif isinstance(value, tuple) and value and isinstance(value[0], Settings):
            groups += [f"\n{comment}", *(f"\n[[{section}{name}]]\n{to_toml(each)}" for each in value)]
        elif isinstance(value, tuple) and field.examples and not value and not section:
            # An empty list would forbid the groups that a user adds below it. In a model's settings it has to stand,
            # because the default that the file changes may have some.
            groups.append(f"\n{comment}\n# [[{section}{name}]]\n{field.examples[0]}\n")
        else:
            values.append(f"{comment}\n{name} = {_inline(value)}\n")
    return "".join(values + groups)


def _inline(value: object) -> str:
    import tomlkit

    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_inline(item)}" for key, item in value.items() if item is not None) + "}"
    return tomlkit.item(value).as_string()


def _parsed(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"it is over the limit of {MAX_BYTES // 1000} KB for settings.")
    text = "\n".join(read_text(path).splitlines())
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return tomllib.loads(text)
    import yaml

    try:
        found = yaml.safe_load(text.expandtabs() if path.suffix.lower() == ".json" else text)
    except yaml.YAMLError as error:
        raise DataError(f"{' '.join(str(error).split()):.300}.") from None
    if not isinstance(found, dict) or not found or not all(isinstance(key, str) for key in found):
        raise DataError("it names no setting.")
    return found
