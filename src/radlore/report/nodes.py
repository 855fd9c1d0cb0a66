"""The figures of a node classifier's report."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radlore.core.validation import Findings
from radlore.report import flow, forest, usefulness
from radlore.report.figures import BLUE, GREEN, GREY, ORANGE, PALE, PURPLE, VERMILION, Chart, Look
from radlore.report.training import draw_losses

LOOKS = {
    "fusion": Look("Fusion", BLUE, "-"),
    "radiomics": Look("Radiomics SVM", VERMILION, "--"),
    "cnn": Look("CNN", GREEN, "-."),
    "size": Look("Size alone", GREY, ":"),
    "clinical": Look("Covariates plus size", ORANGE, (0, (6, 1, 1, 1, 1, 1))),
    "logistic": Look("Ridge radiomics", PURPLE, (0, (7, 2))),
}
_FEATURES_SHOWN = 12


def charts(findings: Findings, size_limit_mm: float) -> list[Chart]:
    metrics, tables, overall = findings.metrics, findings.tables, findings.metrics["all_nodes"]
    subsets: dict[str, Any] = {
        "titles": {"all_nodes": "All nodes", "under_size_limit": f"Nodes under {size_limit_mm:g} mm"},
        "metrics": metrics,
    }
    names = [name for name in LOOKS if name in overall]
    scopes = {"All nodes": [(LOOKS[n].name, overall[n]["auc"], overall["fusion_auc_minus"].get(n)) for n in names]}
    if within := metrics.get("within_centre"):
        scopes["Within centres"] = [(LOOKS[n].name, within[n], within["fusion_auc_minus"].get(n)) for n in names]
    found = [
        flow.chart(findings, "malignant", "without a label: scored, not counted"),
        forest.comparison(scopes, "AUC", "Fusion minus this"),
        *forest.by_group(metrics["by"], "auc", "AUC", "size"),
        *usefulness.charts(tables, LOOKS),
    ]
    if "roc" in tables:
        found += [
            Chart(
                "roc",
                "ROC curves. The dot is the fusion's call.",
                tables["roc"],
                partial(_draw_roc, **subsets),
                (7.0, 3.7),
            ),
            Chart(
                "precision-recall",
                "Precision-recall curves, with the average precision (AP). The dot is the fusion's call, and the level "
                "line the share of nodes that are malignant.",
                tables["precision_recall"],
                partial(_draw_precision, **subsets),
                (7.0, 3.7),
            ),
        ]
    # Files are numbered, because a model's name holds the user's text.
    for number, model in enumerate(metrics["by_model"] if "training" in tables else [], start=1):
        found += _of_training(
            number, *(tables[t][tables[t]["model"] == model] for t in ("pareto", "features", "training"))
        )
    return found


def _of_training(number: int, pareto: pd.DataFrame, features: pd.DataFrame, training: pd.DataFrame) -> list[Chart]:
    often = features.groupby(["model", "feature"]).size().rename("folds").reset_index()
    return [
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
            "The CNN's loss by epoch, a line per fold. Validation starts with the first epoch that may be kept.",
            training,
            partial(draw_losses, titles={"total": "Class-balanced cross-entropy"}),
            (7.0, 2.8),
        ),
    ]


def _panels(
    figure: Figure, table: pd.DataFrame, titles: dict[str, str], **labels: str
) -> Iterator[tuple[str, Axes, dict[str, pd.DataFrame]]]:
    """A square for each subset of the nodes, with its curves by predictor if it has any."""
    for axes, (subset, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.set(title=title, xlim=(-0.02, 1.02), ylim=(0, 1.02), aspect=1, **labels)
        if curves := dict(list(table[table["nodes"] == subset].groupby("predictor", sort=False))):
            yield subset, axes, curves
        else:
            axes.text(0.5, 0.5, "Needs malignant and benign nodes", ha="center")


def _style(name: str, measure: str, value: float) -> dict[str, Any]:
    return LOOKS[name].line() | {
        "label": f"{LOOKS[name].name}, {measure} {value:.3f}",
        "zorder": 2 + (name == "fusion"),
    }


def _draw_roc(figure: Figure, table: pd.DataFrame, *, titles: dict[str, str], metrics: dict[str, Any]) -> None:
    for subset, axes, curves in _panels(figure, table, titles, xlabel="1 - specificity", ylabel="Sensitivity"):
        for name, curve in curves.items():
            style = _style(name, "AUC", metrics[subset][name]["auc"].value)
            axes.plot(1 - curve["specificity"], curve["sensitivity"], **style)
        call = metrics[subset]["fusion"]
        axes.plot(1 - call["specificity"].value, call["sensitivity"].value, "o", color=BLUE, mec="black", zorder=4)
        axes.plot([0, 1], [0, 1], color=PALE, lw=0.8, zorder=0)
        axes.legend(loc="lower right", fontsize=7.5, handlelength=2.6)


def _draw_precision(figure: Figure, table: pd.DataFrame, *, titles: dict[str, str], metrics: dict[str, Any]) -> None:
    for subset, axes, curves in _panels(figure, table, titles, xlabel="Recall (sensitivity)", ylabel="Precision (PPV)"):
        results = metrics[subset]
        for name, curve in curves.items():
            style = _style(name, "AP", results[name]["average_precision"].value)
            axes.step([0, *curve["recall"]], [curve["precision"].iloc[0], *curve["precision"]], where="pre", **style)
        call = results["fusion"]
        axes.plot(call["sensitivity"].value, call["ppv"].value, "o", color=BLUE, mec="black", zorder=4)
        axes.axhline(results["malignant"] / results["nodes"], color=PALE, lw=0.8, zorder=0)
        axes.legend(loc="lower left", fontsize=7.5, handlelength=2.6, frameon=True, edgecolor="none")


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
