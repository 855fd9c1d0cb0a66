"""Training one model in one fold, from its own training and validation patients alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from radlore.core.splits import Split
from radlore.models import fitting
from radlore.models.baselines import VOLUME_SD, Baselines
from radlore.models.linear import OddsModel, fit_odds, per_deviation
from radlore.models.nodes import rivals
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.fusion import Fusion
from radlore.models.nodes.member import Member, feature_table, log_volumes, patches_of
from radlore.models.nodes.settings import NodeSettings
from radlore.models.origin import fine_tuning
from radlore.nets.inference import Weights
from radlore.nets.node_cnn import BalancedCrossEntropy, NodeNet
from radlore.nets.training import Trained
from radlore.runtime.cache import Cache
from radlore.runtime.executor import cores
from radlore.runtime.progress import Advance
from radlore.search.estimator import ImmuneSVM
from radlore.search.svm import PlainSvm


@dataclass(frozen=True, eq=False)
class FittedFold:
    """`held_out` has a row per test node, indexed like the labelled nodes. `tables` feed the report."""

    member: Member
    fusion: Fusion
    baselines: Baselines[OddsModel]
    thresholds: dict[str, float]
    held_out: pd.DataFrame
    tables: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's share of a split. Its CNN takes so many `images`, and may `start` from trained weights."""

    split: Split
    names: tuple[str, ...]
    images: int
    seed: int
    svm: Searched | None = None
    start: Weights | None = None


@dataclass(frozen=True, eq=False)
class Searched:
    """What is kept of a search: the chosen SVM and, for the Pareto set from it down, scores and features."""

    svm: PlainSvm
    scores: NDArray
    support: NDArray


@dataclass(frozen=True, eq=False)
class Fitter:
    """Does one fold's work, in this process or on a cluster."""

    data: NodeData
    settings: NodeSettings
    device: torch.device
    jobs: int | None
    cache: Cache

    def search(self, advance: Advance, fold: Fold) -> Searched:
        data, rows, how = self.data, fold.split.train, self.settings.search
        known = feature_table([data.nodes[row] for row in rows], fold.names), data.malignant[rows], data.groups[rows]
        name = self.cache.name_of(("search", known, how, fold.seed))
        if found := self.cache.get(name):
            advance(how.genomes)
            return found
        search = ImmuneSVM(**how.model_dump(), n_jobs=cores(self.jobs), random_state=fold.seed).fit(*known, advance)
        self.cache.put(name, found := Searched(search.svm_, search.pareto_scores_, search.pareto_support_))
        return found

    def fit(self, advance: Advance, fold: Fold) -> FittedFold:
        """Train the CNN, and fuse it with the fold's SVM."""
        data, settings, split, how = self.data, self.settings, fold.split, self.settings.training
        label, size = data.malignant[split.train], log_volumes(data.nodes)
        prior = fit_odds(size[split.train], label, [per_deviation(size[split.train], VOLUME_SD * settings.size_first)])
        with fitting.computing(self.jobs):
            trained = fitting.trained(
                partial(NodeNet, settings.network, fold.images, settings.patch.shape),
                patches_of(data.nodes, fold.images, settings),
                BalancedCrossEntropy(
                    torch.tensor(data.malignant), float(label.mean()), torch.tensor(prior.log_odds(size)).float()
                ),
                split,
                how if fold.start is None else fine_tuning(how, settings.fine_tuning_rate),
                start=fold.start,
                seed=fold.seed,
                device=self.device,
                cache=self.cache,
                advance=advance,
            )
            assert fold.svm is not None
            member = Member(fold.svm.svm, trained.best["total"].weights, prior)
            return _fused(
                data, split, member, fold.names, _tables(trained, fold.svm, fold.names), settings, self.device
            )


def _tables(trained: Trained, search: Searched, names: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    history = pd.DataFrame(trained.history)
    return {
        "training": history.assign(kept=history["epoch"] == trained.best["total"].epoch),
        "pareto": pd.DataFrame(search.scores[:, :2], columns=["sensitivity", "specificity"]).assign(
            features=search.support.sum(axis=1), chosen=np.arange(len(search.scores)) == 0
        ),
        "features": pd.DataFrame({"feature": np.array(names)[search.support[0]]}),
    }


def _fused(
    data: NodeData,
    split: Split,
    member: Member,
    names: tuple[str, ...],
    tables: dict[str, pd.DataFrame],
    settings: NodeSettings,
    device: torch.device,
) -> FittedFold:
    rows = np.r_[split.validation, split.test]
    parts = member.parts([data.nodes[row] for row in rows], names, settings, device)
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
