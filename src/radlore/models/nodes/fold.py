"""Training one model in one fold, from its own training and validation patients alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy.special import logit

from radlore.core.splits import Split
from radlore.models.baselines import Baselines
from radlore.models.linear import OddsModel
from radlore.models.nodes import rivals
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.fusion import Fusion
from radlore.models.nodes.member import Member, feature_table
from radlore.models.nodes.node import patches_of
from radlore.models.nodes.settings import NodeSettings
from radlore.nets.inference import Weights
from radlore.nets.node_cnn import BalancedCrossEntropy, NodeNet
from radlore.nets.training import train
from radlore.search.estimator import ImmuneSVM


@dataclass(frozen=True, eq=False)
class FittedFold:
    """`held_out` has a row per test node, indexed like the labelled nodes. `tables` feed the report."""

    member: Member
    fusion: Fusion
    baselines: Baselines[OddsModel]
    thresholds: dict[str, float]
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
    # The baselines' thresholds too are set on nodes that their fit did not see.
    unseen = rivals.beside(
        fusion(parts[: len(known)]), rivals.fit(data, split.train, names), data.evidence_of(known, names)
    )
    thresholds = rivals.thresholds(unseen, data.malignant[known], data.small[known], settings.calling)
    baselines, tested = rivals.fit(data, split.development, names), parts[len(known) :]
    held_out = rivals.called(rivals.beside(fusion(tested), baselines, data.evidence_of(split.test, names)), thresholds)
    held_out = held_out.assign(radiomics_log_odds=tested[:, 0], cnn_log_odds=tested[:, 1]).set_axis(split.test)
    return FittedFold(member, fusion, baselines, thresholds, held_out, tables)
