"""The model folder: model.json describes the model, and weights.safetensors holds its arrays."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.settings import Settings
from radlore.core.version import __version__
from radlore.runtime.atomic import atomic

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"


def save(folder: Path, kind: str, description: Settings, arrays: Mapping[str, NDArray], overwrite: bool) -> None:
    require_room(folder, overwrite)
    weights = safetensors.numpy.save({name: np.array(array, order="C") for name, array in arrays.items()})
    header = {"format": FORMAT, "kind": kind, "radlore": __version__, "weights_sha256": _digest(weights)}
    text = json.dumps(header | {"model": json.loads(description.model_dump_json())}, indent=1)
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
    header = json.loads((folder / _DESCRIPTION).read_bytes())
    if header["format"] != FORMAT:
        raise DataError(f"{folder} has format {header['format']}, and this radlore reads {FORMAT}. Upgrade radlore.")
    weights = (folder / _WEIGHTS).read_bytes()
    if _digest(weights) != header["weights_sha256"]:
        raise DataError(f"{folder / _WEIGHTS} is damaged or belongs to another model. Copy the folder again.")
    return header["kind"], header["model"], safetensors.numpy.load(weights)


def nested(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
