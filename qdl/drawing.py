"""The colours, the blank chart and the numbers that all pictures share."""

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

BLUE = "#1f5fa8"
ORANGE = "#d9730d"
GREY = "#8a929c"
DARK_GREY = "#555c66"
CHART_INCHES = 5.4, 4.4


def blank(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="compressed")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def number_text(number: float, digits: int = 7) -> str:
    """With separators in large numbers, but none in a year."""
    rounded = float(f"{number:.{digits}g}")
    return f"{rounded:,.10g}" if abs(rounded) >= 10_000 else f"{rounded:.10g}"


def mark_few_numbers(side: Axis) -> None:
    """Few enough that they do not touch, even on a telephone."""
    side.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    side.set_major_formatter(FuncFormatter(lambda number, _: number_text(number)))
