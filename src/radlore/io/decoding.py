"""What every image reader does about a damaged or oversized file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radlore.core.errors import DataError

MAX_IMAGE_VOXELS = 1024 * 1024 * 2048


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn a decoder's failure, of which each library has its own kinds, into an error about the file."""
    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, PermissionError):
            raise DataError(f"{path} may not be read. Change its permissions.", "unreadable file") from error
        detail = "" if isinstance(error, RuntimeError) else f" ({' '.join(str(error).split())[:120]})"
        raise DataError(
            f"{path} is damaged, cut short or not what its name says{detail}. Copy or export it again.",
            "unreadable file",
        ) from error


def require_size(shape: tuple[int, ...], path: Path) -> None:
    if not 0 < math.prod(shape) <= MAX_IMAGE_VOXELS or min(shape) < 1:
        raise DataError(
            f"{path} declares {' x '.join(map(str, shape))} voxels; the limit is {MAX_IMAGE_VOXELS:,}. "
            "Crop it, or export it again.",
            "image too large",
        )
