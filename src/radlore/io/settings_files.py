"""Settings as presets and as TOML files."""

import textwrap
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from radlore.core.errors import DataError, listed
from radlore.core.settings import Settings
from radlore.io.tables import read_text

Kind = TypeVar("Kind", bound=Settings)


def resolve(given: Kind | str | Path | None, presets: Mapping[str, Kind]) -> Kind:
    """Settings from a value, a preset's name, or a file of changes to the first preset."""
    default = next(iter(presets.values()))
    if isinstance(given, type(default)):
        return given
    if given is None:
        return default
    if isinstance(given, str) and given.lower() in presets:
        return presets[given.lower()]
    if not isinstance(given, str | Path) or not Path(given).is_file():
        raise DataError(f"The settings {str(given)!r:.200} are neither a file nor a preset: {listed(presets)}.")
    try:
        changes = tomllib.loads("\n".join(read_text(Path(given)).splitlines()))
        return default.changed(**changes)
    except (tomllib.TOMLDecodeError, DataError) as error:
        raise DataError(f"In {given}: {error} 'radlore settings' prints a valid file to start from.") from None


def to_toml(settings: Settings, section: str = "") -> str:
    """Every value under its comment. Groups follow the plain values, as TOML requires."""
    import tomlkit

    values, groups = [], []
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        comment = textwrap.fill(field.description or "", 100, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, Settings):
            groups.append(f"\n{comment}\n[{section}{name}]\n{to_toml(value, f'{section}{name}.')}")
        else:
            values.append(f"{comment}\n{name} = {tomlkit.item(value).as_string()}\n")
    return "".join(values + groups)
