"""Training curves."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radlore.report.figures import BLUE, VERMILION, legend_below


def draw_losses(figure: Figure, history: pd.DataFrame, *, titles: dict[str, str]) -> None:
    """A panel per loss and a line per fold. The column `kept` marks the epoch that predicts."""
    for axes, (loss, title) in zip(figure.subplots(1, len(titles), squeeze=False)[0], titles.items(), strict=True):
        for _, fold in history.groupby("fold"):
            axes.plot(fold["epoch"], fold[f"train_{loss}"], color=BLUE, lw=1, alpha=0.7, ls="--", label="Training")
            axes.plot(fold["epoch"], fold[f"validation_{loss}"], color=VERMILION, lw=1, alpha=0.7, label="Validation")
        kept = history[history["kept"]]
        axes.plot(kept["epoch"], kept[f"validation_{loss}"], "o", color="black", ms=3.5, label="Epoch kept")
        axes.set(title=title, xlabel="Epoch", ylabel="Loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_below(figure)
