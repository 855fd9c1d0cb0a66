"""The node classifier's settings and presets."""

from typing import Literal, Self

from pydantic import Field, model_validator

from radlore.core.settings import Settings
from radlore.models.patching import PatchSettings
from radlore.nets.settings import Augmentation, NodeNetwork, Training
from radlore.nets.shapes import final_shape
from radlore.radiomics.presets import INRT_AIR, NODES
from radlore.radiomics.settings import FeatureSettings
from radlore.search.immune import SEARCH_ROWS, WIDE_LOG2_C, WIDE_LOG2_GAMMA


class Search(Settings):
    """The search for the SVM's features and parameters."""

    population: int = Field(100, ge=2, le=2000)
    """Genomes kept, and clones made in each generation."""
    generations: int = Field(50, ge=0, le=10_000)
    """Rounds of cloning, mutation and selection."""
    cv: int = Field(5, ge=2, le=20)
    """Folds of the training patients on which each genome is scored."""
    log2_c: tuple[float, float] = WIDE_LOG2_C
    """The range of the SVM's C."""
    log2_gamma: tuple[float, float] = WIDE_LOG2_GAMMA
    """The range of its gamma, for features of unit variance. A low one keeps the boundary nearly flat."""
    search_rows: int = Field(SEARCH_ROWS, ge=100)
    """Genomes are scored on at most this many nodes. The winner is fitted on all."""

    @property
    def genomes(self) -> int:
        return self.population * (self.generations + 1)


class Calling(Settings):
    """From the two probabilities to a call."""

    weights: Literal["auc", "auc-above-chance"]
    """The fusion's weights are in proportion to each part's validation AUC, or to its excess over 0.5;
    the second is drawn towards equal weights when either class has few nodes."""
    sensitivity: float = Field(0.9, gt=0, le=1)
    """The threshold is chosen for this sensitivity, on validation nodes under the size limit."""
    size_limit_mm: float = Field(17.0, gt=0)
    """A node of this size or more is scored and flagged."""
    size_measure: Literal["long", "short", "short+long"] = "long"
    """Which axis of the largest axial section the limit applies to."""


class NodeSettings(Settings):
    """All that defines a node classifier, apart from its data and seed."""

    least_patients: int = Field(20, ge=1)
    """A site with fewer labelled patients uses the all-patient model; with fewer PETs there is no PET-CT model."""
    size_first: bool
    """The CNN's log odds are added to those of a logistic regression on log volume, so it learns only the rest."""
    fine_tuning_rate: float = Field(0.5, gt=0, le=1)
    """A network that starts from trained weights takes this share of the learning rate."""
    patch: PatchSettings
    """The box that the network sees, about the node's centre of mass."""
    network: NodeNetwork
    """The size of the network."""
    training: Training
    """The optimiser (Adam) and its schedule."""
    search: Search = Search()
    """The search for the SVM's features and parameters."""
    calling: Calling
    """From the two probabilities to a call."""
    features: FeatureSettings
    """The radiomic features that the search chooses from."""

    @model_validator(mode="after")
    def _patch_fits_network(self) -> Self:
        if min(final_shape(self.patch.shape)) < 1:
            raise ValueError("patch.shape needs 24 voxels or more each way")
        return self


_PAPER = NodeSettings(
    size_first=False,
    patch=PatchSettings(shape=(64, 64, 48), spacing_mm=(0.5, 0.5, 0.5), ct_window_hu=(-1000, 400)),
    network=NodeNetwork(channels=(64,) * 11 + (32,), sees_contour=False, dense=256, dropout=0.05),
    training=Training(
        epochs=200,
        batch_size=8,
        learning_rate=1e-5,
        schedule="constant",
        weight_decay=0,
        augmentation=Augmentation(max_rotation_degrees=30),
    ),
    calling=Calling(weights="auc"),
    features=INRT_AIR,
)

_DEFAULT = _PAPER.changed(
    size_first=True,
    patch={"shape": (32, 32, 24), "spacing_mm": (1, 1, 1)},
    search={"log2_c": (-2, 3), "log2_gamma": (-11, -8)},
    network={"channels": (16,) * 5 + (32,) * 7, "sees_contour": True, "dense": 64, "dropout": 0},
    training={
        "epochs": 24,
        "batch_size": 16,
        "learning_rate": 1e-3,
        "schedule": "one-cycle",
        "weight_decay": 1e-4,
        "settle": 0.5,
        "renormalise_on": 64,
        "precision": "mixed",
        "augmentation": {"flip": ("x", "y", "z")},
    },
    calling={"weights": "auc-above-chance"},
    features=NODES,
)

_SMALL = _DEFAULT.changed(
    patch={"shape": (24, 24, 24), "spacing_mm": (1.25, 1.25, 1.25), "ct_window_hu": (-200, 300)},
    network={"channels": (8,) * 5 + (16,) * 7, "sees_contour": False, "dense": 32},
    training={"epochs": 8, "learning_rate": 3e-3, "renormalise_on": 32},
    search={"population": 40, "generations": 10},
)

PRESETS = {"default": _DEFAULT, "paper": _PAPER, "small": _SMALL}
