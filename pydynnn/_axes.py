"""What the figures share."""

from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # picks a backend, so only when asked for a figure

        return plt.subplots(figsize=(8, 4), layout="constrained")[1]
    return ax


def finish_lines(ax: Axes, xlabel: str) -> Axes:
    ax.set(xlabel=xlabel)
    ax.margins(x=0.01)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.spines[["right", "top"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax
