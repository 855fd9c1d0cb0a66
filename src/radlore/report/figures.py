"""The look that all figures share, and how they are saved."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, SKY = "#0072B2", "#D55E00", "#009E73", "#56B4E9"
ORANGE, PURPLE, GREY, PALE = "#E69F00", "#CC79A7", "#666666", "#d8d8d8"

_LONGEST_LABEL = 52


@dataclass(frozen=True)
class Look:
    """How a predictor is named and drawn. The dashes tell lines apart in black and white."""

    name: str
    colour: str
    dashes: str | tuple[int, tuple[int, ...]]

    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "ls": self.dashes, "lw": 1.7 if self.dashes == "-" else 1.2, "label": self.name}


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure, drawn from `numbers` alone so that the table saved beside it is what it shows."""

    name: str
    caption: str
    numbers: pd.DataFrame
    draw: Callable[[Figure, pd.DataFrame], None]
    inches: tuple[float, float] = (7.0, 3.2)

    def svg(self) -> str:
        text = io.StringIO()
        with canvas(self.inches) as figure, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # text stays text, and the viewer finds a font
            self.draw(figure, self.numbers)
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def shown(text: str, most: int = _LONGEST_LABEL) -> str:
    """A user's text, fit for a figure: short, and without the control characters that SVG cannot hold."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[1 - most // 2 :]}"


def legend_below(figure: Figure) -> None:
    """One entry for each label of any panel."""
    entries = {label: h for axes in figure.axes for h, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=3, handlelength=3)


@contextmanager
def canvas(inches: tuple[float, float]) -> Iterator[Figure]:
    style = {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "radlore",
        "text.parse_math": False,  # a dollar sign in a user's label is text
    }
    with mpl.rc_context(style):  # type: ignore[arg-type]
        yield Figure(figsize=inches, layout="constrained")
