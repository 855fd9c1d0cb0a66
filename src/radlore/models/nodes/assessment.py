"""How well the out-of-fold scores and calls do, for each part, their fusion and size alone."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.models.nodes.data import NodeData
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.classification import auc, call_metrics, roc_curve

_PADDED_FROM = 0.05


def assess(data: NodeData, held_out: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    """For all the nodes of `held_out`, and for those under the size limit."""
    return {name: _of_nodes(data, table, rng) for name, table in _subsets(data, held_out).items()}


def roc_curves(data: NodeData, held_out: pd.DataFrame) -> pd.DataFrame:
    curves = [
        roc_curve(score, data.malignant[table.index]).assign(nodes=subset, predictor=name)
        for subset, table in _subsets(data, held_out).items()
        if len(set(data.malignant[table.index])) == 2
        for name, (score, _) in _predictors(data, table).items()
    ]
    return pd.concat(curves)


def padding(data: NodeData, rng: np.random.Generator) -> dict[str, Any]:
    """Whether the scans' extent gives the label away, as when crops were cut to each node's size."""
    share = np.array([node.patch.padding for node in data.nodes])
    area = Bootstrap(data.groups, rng)(auc(-share, data.malignant)).estimate()
    padded = int((share > _PADDED_FROM).sum())
    return {
        "padded_patches": padded,
        "auc_of_extent": area,
        "informative": padded > 0 and (area.low > 0.5 or area.high < 0.5),
    }


def counts(data: NodeData) -> dict[str, int]:
    usable = sum(outcome.error is None for outcome in data.outcomes)
    return {
        "rows": len(data.outcomes),
        "lesions": len(data.nodes),
        "patients": len(set(data.patients)),
        "malignant": int(data.malignant.sum()),
        "unlabelled": usable - len(data.nodes),
        "cut_off_by_patch": sum(node.patch.cut_off for node in data.nodes),
    }


def _subsets(data: NodeData, held_out: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"all_nodes": held_out, "under_size_limit": held_out[data.small[held_out.index]]}


def _predictors(data: NodeData, table: pd.DataFrame) -> dict[str, tuple[NDArray, NDArray]]:
    columns = {
        "fusion": (table["probability"], table["call"] == "malignant"),
        "radiomics": (table["p_radiomics"], table["radiomics_calls"]),
        "cnn": (table["p_cnn"], table["cnn_calls"]),
        "size": (data.volume_mm3[table.index], table["size_calls"]),
    }
    return {name: (np.asarray(score, float), np.asarray(call, bool)) for name, (score, call) in columns.items()}


def _of_nodes(data: NodeData, table: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    malignant, groups = data.malignant[table.index], data.groups[table.index]
    bootstrap, predictors = Bootstrap(groups, rng), _predictors(data, table)
    areas = {name: bootstrap(auc(score, malignant)) for name, (score, _) in predictors.items()}
    return {
        "nodes": len(table),
        "malignant": int(malignant.sum()),
        "patients": len(set(data.patients[table.index])),
        **{
            n: {"auc": areas[n].estimate(), **call_metrics(call, malignant, groups)}
            for n, (_, call) in predictors.items()
        },
        "fusion_auc_minus": {n: (areas["fusion"] - area).estimate() for n, area in areas.items() if n != "fusion"},
    }
