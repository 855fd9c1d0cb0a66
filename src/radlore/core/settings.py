"""The base of every group of settings."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from radlore.core.errors import DataError


class Settings(BaseModel):
    """A frozen, checked value. A field's docstring becomes its comment in a settings file."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        ser_json_inf_nan="strings",
        defer_build=True,
    )

    def changed(self, **changes: Any) -> Self:
        """A copy with some values replaced. A dictionary changes only the keys that it names."""
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            raise DataError(describe(error)) from None


def describe(error: ValidationError) -> str:
    """Pydantic's findings as one line."""
    findings = []
    for item in error.errors()[:5]:
        name = ".".join(map(str, item["loc"]))
        if item["type"] == "extra_forbidden":
            findings.append(f"{name} is not a setting")
        elif item["type"] in ("value_error", "missing"):
            findings.append(f"{name}: {item['msg'].removeprefix('Value error, ')}".removeprefix(": "))
        else:
            findings.append(f"{name} is {item['input']!r:.60}, but {item['msg'][0].lower()}{item['msg'][1:]}")
    return "; ".join(findings) + "."


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
