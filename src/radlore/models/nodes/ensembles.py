"""Training every planned model in every fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from radlore.core.splits import Split
from radlore.models.baselines import Baselines
from radlore.models.linear import OddsModel
from radlore.models.nodes import rivals
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.fold import FittedFold, Fitter, Fold
from radlore.models.nodes.fusion import Fusion
from radlore.models.nodes.member import Member
from radlore.models.nodes.model import Ensemble
from radlore.models.nodes.plan import Planned
from radlore.models.nodes.settings import NodeSettings
from radlore.runtime.executor import each_on_a_machine
from radlore.runtime.progress import log, track


@dataclass(frozen=True, eq=False)
class FittedEnsemble:
    description: Ensemble
    members: list[Member]
    baselines: Baselines[OddsModel]
    held_out: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def fit_ensembles(
    fitter: Fitter,
    splits: Sequence[Split],
    plan: Sequence[Planned],
    outside: Mapping[str, tuple[str, list[Member]]],
    rng: np.random.Generator,
) -> dict[str, FittedEnsemble]:
    """`outside` gives the models that start from another classifier's. All searches run first, then all CNNs."""
    log.info("Training %s in %d fold(s), on the %s.", ", ".join(p.name for p in plan), len(splits), fitter.device)
    data, settings = fitter.data, fitter.settings
    mine = {
        p: [Fold(s.among(p.rows), _feature_names(data, p), len(p.modalities), int(rng.integers(2**31))) for s in splits]
        for p in plan
    }
    every = [fold for p in plan for fold in mine[p]]
    with track("Searching for SVMs", len(every) * settings.search.genomes) as advance:
        found = each_on_a_machine(fitter.search, every, [settings.search.genomes] * len(every), advance)
    svms, sizes = (
        dict(zip(every, found, strict=True)),
        {f: settings.training.epochs * len(f.split.train) for f in every},
    )

    fitted: dict[str, FittedEnsemble] = {}
    with track("Training CNNs", sum(sizes.values())) as advance:
        for p in plan:
            origin, parents = None, []
            if p.name in outside:
                origin, parents = f"another classifier's {outside[p.name][0]}", outside[p.name][1]
            elif p.parent:
                # Fold k starts from the parent's fold k, the only one that never saw fold k's test patients.
                origin, parents = p.parent, fitted[p.parent].members
            ready = [
                replace(fold, svm=svms[fold], start=parents[k % len(parents)].weights if parents else None)
                for k, fold in enumerate(mine[p])
            ]
            folds = each_on_a_machine(fitter.fit, ready, [sizes[fold] for fold in mine[p]], advance)
            fitted[p.name] = _pooled(data, folds, ready[0].names, origin, settings)
    return fitted


def _feature_names(data: NodeData, planned: Planned) -> tuple[str, ...]:
    return tuple(n for n in data.nodes[planned.rows.argmax()].features if n.split("_")[0] in planned.modalities)


def _pooled(
    data: NodeData, folds: list[FittedFold], names: tuple[str, ...], origin: str | None, settings: NodeSettings
) -> FittedEnsemble:
    numbered = list(enumerate(folds, start=1))
    held_out = pd.concat(fold.held_out.assign(fold=number) for number, fold in numbered)
    parts, rows = held_out[["radiomics_log_odds", "cnn_log_odds"]].to_numpy(), held_out.index
    # A single fold's held-out patients are for scoring only.
    fusion, baselines, thresholds = folds[0].fusion, folds[0].baselines, folds[0].thresholds
    if folds[1:]:
        known = data.malignant[rows], data.small[rows], settings.calling
        fusion, baselines = Fusion.fit(parts, *known), rivals.fit(data, rows.to_numpy(), names)
        thresholds = rivals.thresholds(held_out.assign(**fusion(parts).set_axis(rows)), *known)
    return FittedEnsemble(
        Ensemble(feature_names=names, fusion=fusion, rival_thresholds=thresholds, started_from=origin),
        [fold.member for fold in folds],
        baselines,
        held_out,
        {name: pd.concat(fold.tables[name].assign(fold=n) for n, fold in numbered) for name in folds[0].tables},
    )
