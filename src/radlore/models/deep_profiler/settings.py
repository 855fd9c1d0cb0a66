"""Deep Profiler's settings and presets."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from radlore.core.settings import Settings
from radlore.models.patching import PatchSettings
from radlore.nets.settings import Augmentation, Training
from radlore.radiomics.presets import DEEP_PROFILER
from radlore.radiomics.settings import FeatureSettings


class OutcomeSettings(Settings):
    """All that defines a Deep Profiler, apart from its data and seed."""

    channels: tuple[Annotated[int, Field(ge=1, le=512)], ...] = Field(min_length=8, max_length=8)
    """Of the eight convolutions."""
    conditioned_heads: bool
    """Start the heads at zero, standardise their input, and slow the score's. Otherwise they start like the
    convolutions: Xavier normal, with gain sqrt 2."""
    cox_weight: float = Field(gt=0)
    """The weight of the Cox loss."""
    cox_per_event: bool
    """Divide the Cox loss by the number of events, so that its weight does not grow with the batch."""
    feature_weights: tuple[NonNegativeFloat, ...] = Field(min_length=1, max_length=20)
    """The weight of the feature loss. Given several, each fold tries all and keeps the best by its own
    validation Cox loss."""
    checkpoint: Literal["cox", "total"]
    """Which checkpoint predicts: the best by validation Cox loss, or by total loss. Both are saved."""
    radiomics_share: float = Field(ge=0, lt=1)
    """The share of the image score that comes from a ridge Cox regression on the features. 0 is the network alone."""
    fine_tuning_rate: float = Field(0.5, gt=0, le=1)
    """A network that starts from trained weights takes this share of the learning rate."""
    patch: PatchSettings
    """The box that the network sees, about the tumour's centre of mass."""
    training: Training
    """The optimiser (Adam) and its schedule."""
    features: FeatureSettings
    """The radiomic features that the decoder reconstructs."""


_PAPER = OutcomeSettings(
    channels=(16, 16, 32, 32, 64, 64, 128, 128),
    conditioned_heads=False,
    cox_weight=1,
    cox_per_event=False,
    feature_weights=(1,),
    checkpoint="cox",
    radiomics_share=0,
    patch=PatchSettings(shape=(64, 64, 32), spacing_mm=(1.17, 1.17, 3)),
    training=Training(
        epochs=1000,
        batch_size=0,
        learning_rate=1e-5,
        schedule="constant",
        augmentation=Augmentation(max_shift=(32, 32, 16)),
    ),
    features=DEEP_PROFILER,
)

_DEFAULT = _PAPER.changed(
    conditioned_heads=True,
    cox_per_event=True,
    feature_weights=(4,),
    radiomics_share=0.5,
    training={
        "epochs": 24,
        "batch_size": 16,
        "learning_rate": 3e-3,
        "schedule": "one-cycle",
        "settle": 0.5,
        "renormalise_on": 48,
        "precision": "mixed",
        "augmentation": {"max_shift": (6, 6, 2), "flip": ("x", "y", "z")},
    },
)

_SMALL = _DEFAULT.changed(
    channels=(8, 8, 16, 16, 32, 32, 64, 64),
    patch={"shape": (32, 32, 16), "spacing_mm": (1.5, 1.5, 3)},
    training={"epochs": 16, "augmentation": {"max_shift": (3, 3, 1)}},
)

PRESETS = {"default": _DEFAULT, "paper": _PAPER, "small": _SMALL}
