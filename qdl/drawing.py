"""The colours and the blank chart that all pictures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
