"""Starting from another model's networks."""

from pathlib import Path
from typing import Any, TypeVar

from radlore.core.errors import DataError
from radlore.models.loading import load_model
from radlore.nets.settings import Training

Kind = TypeVar("Kind")


def source_of(given: Kind | str | Path | None, kind: type[Kind], command: str) -> Kind | None:
    source = load_model(given) if isinstance(given, str | Path) else given
    if source is not None and not isinstance(source, kind):
        raise DataError(f"{given} is another kind of model. Give one that 'train {command}' made.")
    return source


def require_same(theirs: Any, mine: Any, *names: str) -> None:
    """Of two groups of settings."""
    for name in names:
        if getattr(theirs, name) != getattr(mine, name):
            raise DataError(
                f"The {name} settings differ from those of the model to start from, whose weights would not fit. "
                "Copy them from its model.json, or leave --settings out."
            )


def fine_tuning(how: Training, share: float) -> Training:
    return how.changed(learning_rate=how.learning_rate * share)
