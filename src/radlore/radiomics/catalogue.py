"""Every feature's tag, IBSI code and name."""

import csv
from functools import cache
from importlib.resources import files

# Not part of IBSI, and so given only when `only` names them.
EXTRAS = {
    "morph_vol_aabb": "Volume of the axis-aligned bounding box",
    "stat_sd": "Standard deviation",
    "stat_sum": "Sum",
    "cm_inertia": "Inertia, which equals contrast",
}


@cache
def catalogue() -> dict[str, tuple[str, str]]:
    """By tag, without its aggregation. The features of the axial section are radlore's own, and have no code."""
    with (files(__package__) / "catalogue.csv").open(encoding="utf-8") as table:
        return {row["tag"]: (row["code"], row["name"]) for row in csv.DictReader(table)}
