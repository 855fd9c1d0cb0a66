"""The look that all figures share, and how they are saved."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, SKY = "#0072B2", "#D55E00", "#009E73", "#56B4E9"
GREY = "#666666"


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
        with canvas(self.inches) as figure:
            self.draw(figure, self.numbers)
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


@contextmanager
def canvas(inches: tuple[float, float]) -> Iterator[Figure]:
    style = {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "svg.hashsalt": "radlore",
        "text.parse_math": False,  # a dollar sign in a user's label is text
    }
    with mpl.rc_context(style):  # type: ignore[arg-type]
        yield Figure(figsize=inches, layout="constrained")
