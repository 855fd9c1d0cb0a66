"""The SVM search beside scikit-learn, pymoo's NSGA-II, random search and an elastic net.

python benchmarks/search.py speed|fronts|nested
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.indicators.hv import HV
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, RepeatedStratifiedKFold, cross_val_predict
from sklearn.svm import SVC

import radlore as rl
from machine import DATA, describe
from radlore.core.splits import deal
from radlore.search.fitness import fitness
from radlore.search.immune import Genomes, Space, immune_search, random_genomes
from radlore.search.svm import Scaling

POPULATION, GENERATIONS, CORES = 100, 50, cpu_count()
EVALUATIONS = POPULATION * (GENERATIONS + 1)


def tables():
    for path in sorted((DATA / "tables").glob("*.csv.gz")):
        frame = pd.read_csv(path)
        features = frame.drop(columns=["Target", "ID"], errors="ignore").to_numpy(float)
        yield path.name.removesuffix(".csv.gz"), features, frame["Target"].to_numpy() == 1


def nodules():
    cohort = rl.read_cohort(DATA / "nodules/cohort.csv")
    features = rl.cohort_features(cohort, settings="nodes").select_dtypes("number").to_numpy()
    return "nodules", features, cohort.numbers("malignant") == 1


def prepared(table, positive, rng):
    return Scaling.fit(table)(table), positive, deal(np.arange(len(table)), [positive], 5, rng)


def scikit_learn_fitness(features, positive, fold, chosen, parameters):
    machine = SVC(C=2 ** parameters[0], gamma=2 ** parameters[1], class_weight="balanced")
    value = cross_val_predict(
        machine, features[:, chosen], positive, cv=PredefinedSplit(fold), method="decision_function"
    )
    return np.mean(value[positive] > 0), np.mean(value[~positive] <= 0), roc_auc_score(positive, value)


def speed():
    """Both score a sample of the genomes that a real search visits, on every core, after warming up."""
    for name, table, labels in [nodules(), *tables()]:
        rng = np.random.default_rng(0)
        problem, visited = prepared(table, labels, rng), []
        space = Space(problem[0].shape[1])
        with fitness(*problem, CORES) as score:
            score(random_genomes(2, space, rng))
            started = time.perf_counter()
            immune_search(lambda g, seen=visited: seen.append(g) or score(g), space, POPULATION, GENERATIONS, rng)
            ours = EVALUATIONS / (time.perf_counter() - started)
            sample = sum(visited[1:], visited[0])[rng.choice(EVALUATIONS, 400, replace=False)]
        jobs = [delayed(scikit_learn_fitness)(*problem, *genome) for genome in zip(*vars(sample).values(), strict=True)]
        with Parallel(CORES) as pool:
            pool(jobs[:20])
            started = time.perf_counter()
            pool(jobs)
            theirs = len(jobs) / (time.perf_counter() - started)
        rates = f"{ours:.0f} genomes/s, scikit-learn {theirs:.0f}: {ours / theirs:.1f}x"
        print(f"{name} {table.shape}: {rates}")


class Bits(Problem):
    """The same genome for pymoo's usual binary operators: a bit per feature, and 8 for each parameter."""

    def __init__(self, score, features):
        super().__init__(n_var=features + 16, n_obj=2, xl=0, xu=1, vtype=bool)
        self.score = score

    def _evaluate(self, x, out, *args, **kwargs):
        lowest, highest = Space(self.n_var - 16).limits
        share = x[:, -16:].reshape(-1, 2, 8) @ 2.0 ** np.arange(8) / 255
        out["F"] = -self.score(Genomes(x[:, :-16], lowest + share * (highest - lowest)))[:, :2]


def nsga2(score, features, rng):
    first = np.hstack([random_genomes(POPULATION, Space(features), rng).features, rng.random((POPULATION, 16)) < 0.5])
    algorithm = NSGA2(
        POPULATION, first, crossover=TwoPointCrossover(), mutation=BitflipMutation(), eliminate_duplicates=True
    )
    return -minimize(Bits(score, features), algorithm, ("n_eval", EVALUATIONS), seed=int(rng.integers(2**31))).F


def hypervolumes(table, labels, seed):
    problem = prepared(table, labels, np.random.default_rng(seed))
    features = problem[0].shape[1]
    with fitness(*problem, 1) as score:
        fronts = {
            "immune": immune_search(score, Space(features), POPULATION, GENERATIONS, np.random.default_rng(seed))[1],
            "NSGA-II": nsga2(score, features, np.random.default_rng(seed)),
            "random": score(random_genomes(EVALUATIONS, Space(features), np.random.default_rng(seed))),
        }
    return {name: HV(ref_point=np.zeros(2))(-front[:, :2]) for name, front in fronts.items()}


def fronts():
    """The area under each front of sensitivity and specificity, at equal evaluations on the same folds."""
    for name, table, labels in tables():
        found = pd.DataFrame(Parallel(CORES)(delayed(hypervolumes)(table, labels, seed) for seed in range(8)))
        summary = ", ".join(f"{method} {values.mean():.3f} (SD {values.std():.3f})" for method, values in found.items())
        print(
            f"{name}: {summary}; immune >= NSGA-II in {(found['immune'] >= found['NSGA-II']).sum()} of 8 seeds",
            flush=True,
        )


def outer_fold(table, labels, train, test):
    search = rl.ImmuneSVM(random_state=0).fit(table[train], labels[train])
    scale = Scaling.fit(table[train])
    net = GridSearchCV(
        LogisticRegression(solver="saga", l1_ratio=0.5, tol=1e-2), {"C": [0.03, 0.1, 0.3, 1, 3]}, scoring="roc_auc"
    )
    with warnings.catch_warnings(action="ignore"):
        net.fit(scale(table[train]), labels[train])
    return {
        "immune SVM": roc_auc_score(labels[test], search.decision_function(table[test])),
        "elastic net": roc_auc_score(labels[test], net.decision_function(scale(table[test]))),
        "the search's own AUC": search.pareto_scores_[0, 2],
    }


def nested():
    """Mean AUC over the outer folds of five-fold cross-validation, repeated twice."""
    for name, table, labels in tables():
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0).split(table, labels)
        found = pd.DataFrame(Parallel(CORES)(delayed(outer_fold)(table, labels, *fold) for fold in folds))
        print(
            f"{name}:",
            ", ".join(f"{method} {v.mean():.3f} (SD {v.std():.3f})" for method, v in found.items()),
            flush=True,
        )


if __name__ == "__main__":
    print(describe())
    {"speed": speed, "fronts": fronts, "nested": nested}[sys.argv[1]]()
