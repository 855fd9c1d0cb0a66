"""The model folder: model.json describes the model, and weights.safetensors holds its arrays."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from radlore.core.errors import DataError
from radlore.core.settings import Settings
from radlore.core.version import __version__
from radlore.runtime.atomic import atomic

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
_MAX_BYTES = {_DESCRIPTION: 50_000_000, _WEIGHTS: 4_000_000_000}


def save(folder: Path, kind: str, description: Settings, arrays: Mapping[str, NDArray], overwrite: bool) -> None:
    require_room(folder, overwrite)
    weights = safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})
    model = json.loads(description.model_dump_json())
    header = {"format": FORMAT, "kind": kind, "radlore": __version__, "sha256": checksum(model, weights)}
    text = json.dumps(header | {"model": model}, indent=1)
    with atomic(folder.resolve()) as draft:
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / _DESCRIPTION).write_text(text, encoding="ascii")


def require_room(folder: Path, overwrite: bool) -> None:
    """Saving replaces the whole folder, so it may hold nothing but an earlier model."""
    if folder.is_file() or (present := {path.name for path in folder.glob("*")}) - {_DESCRIPTION, _WEIGHTS}:
        raise DataError(f"{folder} holds something other than a model. Choose a new folder.")
    if present and not overwrite:
        raise DataError(f"{folder} already holds a model. Choose another folder, or ask to overwrite it.")


def load(path: Path) -> tuple[str, Any, dict[str, NDArray]]:
    """The kind, description and arrays of the model in a folder, or in its `model` folder."""
    folder = path if (path / _DESCRIPTION).is_file() else path / "model"
    if not (folder / _DESCRIPTION).is_file():
        raise DataError(f"{path} holds no model. Give the folder that 'radlore train' wrote, or its model folder.")
    header = json.loads(_read(folder / _DESCRIPTION, within=path))
    if header["format"] != FORMAT:
        raise DataError(
            f"{folder} has format {header['format']!r:.20}, and this radlore reads {FORMAT}. Upgrade radlore."
        )
    weights = _read(folder / _WEIGHTS, within=path)
    if checksum(header["model"], weights) != header["sha256"]:
        raise DataError(f"{folder} is damaged, was edited, or mixes two models' files. Copy the folder again.")
    return header["kind"], header["model"], safetensors.numpy.load(weights)


def checksum(description: Any, weights: bytes) -> str:
    """Against accidents, such as one changed digit. It does not show who made the model."""
    return hashlib.sha256(json.dumps(description).encode() + weights).hexdigest()


def require_numbers(*values: ArrayLike) -> None:
    """Of a model that is being loaded: its weights, and what it makes of a blank lesion."""
    if not all(np.isfinite(value).all() for value in values):
        raise ValueError("it holds or gives values that are not numbers")


def nested(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _read(file: Path, within: Path) -> bytes:
    if not file.resolve().is_relative_to(within.resolve()):
        raise DataError(f"{file} is a link to a file outside the model's folder. Put the file itself there.")
    if not file.is_file() or file.stat().st_size > _MAX_BYTES[file.name]:
        raise DataError(f"{file} is missing, or over the limit of {_MAX_BYTES[file.name] // 10**6} MB. Copy it again.")
    return file.read_bytes()
