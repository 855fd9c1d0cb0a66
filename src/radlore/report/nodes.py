"""The figures of a node classifier's report."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radlore.core.validation import Validation
from radlore.report.figures import BLUE, GREEN, GREY, VERMILION, Chart
from radlore.report.training import draw_losses

PREDICTORS = {"fusion": "Fusion", "radiomics": "Radiomics SVM", "cnn": "CNN", "size": "Size alone"}
_LINES = {"fusion": (BLUE, "-"), "radiomics": (VERMILION, "--"), "cnn": (GREEN, "-."), "size": (GREY, ":")}
_FEATURES_SHOWN = 12


def charts(validation: Validation, size_limit_mm: float) -> list[Chart]:
    tables = validation.tables
    titles = {"all_nodes": "All nodes", "under_size_limit": f"Nodes under {size_limit_mm:g} mm"}
    found = [
        Chart(
            "roc",
            "Out-of-fold ROC curves. The dot is the fusion's call.",
            tables["roc"],
            partial(_draw_roc, titles=titles, metrics=validation.metrics),
            (7.0, 3.6),
        )
    ]
    # Files are numbered, because a model's name holds the user's text.
    for number, model in enumerate(validation.metrics["by_model"], start=1):
        pareto, features, training = (
            tables[t][tables[t]["model"] == model] for t in ("pareto", "features", "training")
        )
        often = features.groupby(["model", "feature"]).size().rename("folds").reset_index()
        found += [
            Chart(
                f"model{number}-pareto",
                "Each fold's Pareto front, on the folds of its own search. These are the best of many tries on "
                "training patients, and so are not performance.",
                pareto,
                _draw_fronts,
                (7.0, 2.8),
            ),
            Chart(
                f"model{number}-features",
                f"The features chosen most often, of {len(often)} chosen in any fold; its table in figures/ "
                "lists all. Many features are near copies of each other, so folds differ in which they take.",
                often.sort_values("folds", ascending=False, kind="stable"),
                _draw_features,
                (7.0, 2.8),
            ),
            Chart(
                f"model{number}-training",
                "The CNN's loss by epoch, a line per fold.",
                training,
                partial(draw_losses, titles={"total": "Class-balanced cross-entropy"}),
                (7.0, 2.8),
            ),
        ]
    return found


def _draw_roc(figure: Figure, table: pd.DataFrame, *, titles: dict[str, str], metrics: dict[str, Any]) -> None:
    for axes, (subset, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.set(title=title, xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.02, 1), ylim=(0, 1.02), aspect=1)
        curves, results = table[table["nodes"] == subset], metrics[subset]
        if curves.empty:
            axes.text(0.5, 0.5, "Needs malignant and benign nodes", ha="center")
            continue
        for name, (colour, line) in _LINES.items():
            curve, label = (
                curves[curves["predictor"] == name],
                f"{PREDICTORS[name]}, AUC {results[name]['auc'].value:.3f}",
            )
            axes.plot(1 - curve["specificity"], curve["sensitivity"], color=colour, ls=line, lw=1.3, label=label)
        call = results["fusion"]
        axes.plot(1 - call["specificity"].value, call["sensitivity"].value, "o", color=BLUE, mec="black")
        axes.plot([0, 1], [0, 1], color="#dddddd", lw=0.8, zorder=0)
        axes.legend(loc="lower right", fontsize=8)


def _draw_fronts(figure: Figure, table: pd.DataFrame) -> None:
    axes = figure.subplots()
    for _, front in table.sort_values("specificity").groupby("fold"):
        (line,) = axes.plot(front["specificity"], front["sensitivity"], ".-", color=BLUE, lw=0.8, ms=4, alpha=0.7)
    chosen = table[table["chosen"]]
    (stars,) = axes.plot(chosen["specificity"], chosen["sensitivity"], "*", color=VERMILION, ms=10)
    axes.set(xlabel="Specificity", ylabel="Sensitivity")
    figure.legend([line, stars], ["A fold's front", "Its best AUC, which is used"], loc="outside lower center", ncols=2)


def _draw_features(figure: Figure, table: pd.DataFrame) -> None:
    axes, shown = figure.subplots(), table.head(_FEATURES_SHOWN)[::-1]
    axes.barh(shown["feature"], shown["folds"], color=BLUE, height=0.6)
    axes.set(xlabel="Folds that chose the feature")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
