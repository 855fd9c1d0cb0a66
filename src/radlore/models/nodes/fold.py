"""Training one model in one fold, from its own training and validation patients alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit

from radlore.core.splits import Split
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.fusion import Fusion, choose_threshold
from radlore.models.nodes.member import Member, feature_table
from radlore.models.nodes.node import patches_of
from radlore.models.nodes.settings import Calling, NodeSettings
from radlore.nets.inference import Weights
from radlore.nets.node_cnn import BalancedCrossEntropy, NodeNet
from radlore.nets.training import train
from radlore.search.estimator import ImmuneSVM
from radlore.stats.calibration import Calibration


@dataclass(frozen=True, eq=False)
class FittedFold:
    """`held_out` has a row per test node, indexed like the labelled nodes. `tables` feed the report."""

    member: Member
    fusion: Fusion
    held_out: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def fit_svm(
    data: NodeData,
    split: Split,
    names: tuple[str, ...],
    settings: NodeSettings,
    rng: np.random.Generator,
    threads: int,
    advance: Callable[[float], None],
) -> ImmuneSVM:
    search = ImmuneSVM(**settings.search.model_dump(), n_jobs=threads, random_state=int(rng.integers(2**31)))
    table = feature_table([data.nodes[row] for row in split.train], names)
    return search.fit(table, data.malignant[split.train], data.groups[split.train], advance)


def fit_fold(
    data: NodeData,
    split: Split,
    svm: ImmuneSVM,
    names: tuple[str, ...],
    images: int,
    start: Weights | None,
    settings: NodeSettings,
    rng: np.random.Generator,
    device: torch.device,
    advance: Callable[[float], None],
) -> FittedFold:
    """Train the CNN, from the weights `start` if there are any, and fuse it with the fold's SVM."""
    how = settings.training
    if start is not None:
        how = how.changed(learning_rate=how.learning_rate * settings.fine_tuning_rate)
    prevalence = float(data.malignant[split.train].mean())
    trained = train(
        partial(NodeNet, settings.network, images, settings.patch.shape),
        patches_of(data.nodes, images, settings),
        BalancedCrossEntropy(torch.tensor(data.malignant), prevalence),
        split,
        how,
        start=start,
        rng=rng,
        device=device,
        advance=advance,
    )
    member = Member(svm.svm_, trained.best["total"].weights, logit([prevalence]))
    rows = np.r_[split.validation, split.test]
    parts = member.parts([data.nodes[row] for row in rows], names, settings, device)
    history = pd.DataFrame(trained.history)
    tables = {
        "training": history.assign(kept=history["epoch"] == trained.best["total"].epoch),
        "pareto": pd.DataFrame(svm.pareto_scores_[:, :2], columns=["sensitivity", "specificity"]).assign(
            features=svm.pareto_support_.sum(axis=1), chosen=np.arange(len(svm.pareto_scores_)) == 0
        ),
        "features": pd.DataFrame({"feature": np.array(names)[svm.support_]}),
    }
    known = split.validation
    fusion = Fusion.fit(parts[: len(known)], data.malignant[known], data.small[known], settings.calling)
    return FittedFold(member, fusion, _held_out(data, split, parts, fusion, settings.calling), tables)


def _held_out(data: NodeData, split: Split, parts: NDArray, fusion: Fusion, calling: Calling) -> pd.DataFrame:
    """The test nodes' probabilities and calls, by rules set on the validation nodes, which come first."""
    rows, known = np.r_[split.validation, split.test], slice(len(split.validation))
    malignant, small = data.malignant[split.validation], data.small[split.validation]
    table = fusion(parts).set_axis(rows)
    log_volume = np.log(data.volume_mm3)
    by_size = Calibration.from_scratch(log_volume[split.train], data.malignant[split.train])
    rivals = {"radiomics": table["p_radiomics"], "cnn": table["p_cnn"], "size": expit(by_size(log_volume[rows]))}
    for name, probability in rivals.items():
        values = np.asarray(probability)
        table[f"{name}_calls"] = values >= choose_threshold(values[known], malignant, small, calling)
    return table.assign(radiomics_log_odds=parts[:, 0], cnn_log_odds=parts[:, 1]).loc[split.test]
