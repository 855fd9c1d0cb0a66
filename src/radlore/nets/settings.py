"""How a network is trained."""

from typing import Annotated, Literal

from pydantic import Field

from radlore.core.settings import Settings

Shift = Annotated[int, Field(ge=0, le=64)]


class NodeNetwork(Settings):
    """The size of the network."""

    channels: tuple[Annotated[int, Field(ge=1, le=256)], ...] = Field(min_length=12, max_length=12)
    """Of the twelve convolutions."""
    sees_contour: bool
    """Give the network the node's contour as a further channel."""
    dense: int = Field(ge=2, le=1024)
    """Units of the first dense layer."""
    dropout: float = Field(ge=0, lt=1)
    """After each convolution."""


class Augmentation(Settings):
    """Random changes to each training patch."""

    max_shift: tuple[Shift, Shift, Shift] = (0, 0, 0)
    """In voxels along x, y and z. A shift never moves the lesion out of the patch."""
    flip: tuple[Literal["x", "y", "z"], ...] = ()
    """The axes that are each mirrored half of the time."""
    max_rotation_degrees: float = Field(0.0, ge=0, le=45)
    """A rotation of up to this angle either way, about one axis chosen at random."""


class Training(Settings):
    """The optimiser (Adam) and its schedule."""

    epochs: int = Field(ge=1, le=100_000)
    """Passes over the training lesions, in each fold."""
    batch_size: int = Field(16, ge=0)
    """Lesions per step, which for the Cox loss is the risk set. 0 takes all the training lesions at once."""
    chunk_size: int = Field(16, ge=4)
    """Lesions in memory at once, and so in one batch normalisation. A larger batch takes two passes."""
    learning_rate: float = Field(gt=0, le=1)
    """The constant rate, or the peak of the cycle."""
    schedule: Literal["constant", "one-cycle"]
    """constant, or one-cycle: up for the first 30% of the steps, then down to nearly nothing."""
    weight_decay: float = Field(1e-4, ge=0)
    """L2 penalty on every parameter."""
    settle: float = Field(0.0, ge=0, le=1)
    """The share of the epochs that must pass before validation starts, and so before a checkpoint is kept."""
    renormalise_on: int = Field(0, ge=0)
    """Before each validation, measure batch normalisation's statistics afresh on this many training lesions.
    0 keeps its running averages, which lag behind the weights when an epoch has few steps."""
    precision: Literal["mixed", "float32"] = "float32"
    """mixed trains in bfloat16 on a GPU that has it. A CPU, losses and predictions always use float32."""
    capture: bool = True
    """On a GPU, record each step as a CUDA graph and replay it. It needs batches no larger than a chunk."""
    augmentation: Augmentation = Augmentation()
    """Random changes to each training patch."""
