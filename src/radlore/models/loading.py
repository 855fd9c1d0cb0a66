"""Opening a saved model of any kind."""

from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError

from radlore.core.errors import DataError
from radlore.core.settings import describe
from radlore.models import store
from radlore.models.contract import Model
from radlore.models.deep_profiler.model import DeepProfilerModel
from radlore.models.nodes.model import NodeModel

_KINDS: dict[str, Callable[..., Model]] = {
    DeepProfilerModel.KIND: DeepProfilerModel.from_stored,
    NodeModel.KIND: NodeModel.from_stored,
}


def load_model(path: str | Path) -> Model:
    """The model in a run's folder, or in its `model` folder. Nothing in the folder is run as code."""
    try:
        kind, description, arrays = store.load(Path(path))
        if kind not in _KINDS:
            raise DataError(f"{path} holds a model of the unknown kind {kind!r}. Upgrade radlore.")
        return _KINDS[kind](description, arrays)
    except DataError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        detail = describe(error) if isinstance(error, ValidationError) else f"{error!r:.200}."
        raise DataError(f"The model in {path} is damaged or incomplete: {detail} Copy the folder again.") from None
