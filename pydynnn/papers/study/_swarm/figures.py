"""The equivalents of the paper's Figures 5 to 8, and a boundary that follows a drift."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._text import plot_label
from pydynnn.papers import plot
from pydynnn.papers.study._swarm.cells import Cell, Cells
from pydynnn.papers.study._swarm.problems import Problem
from pydynnn.papers.study._swarm.simulation import train_in_core

PROFILE_CAPTION = (
    "Generalisation error over time, as the mean of all runs. Profiles of more than 1,000 "
    "iterations are averaged in blocks."
)
_BOUNDARY_SCENARIO = "C3"
_BOUNDARY_TRAINERS = ("qpso", "bp")
_BOUNDARY_WINDOWS = 5


def profile_figure(cells: Sequence[Cell], *, with_problems: bool = True) -> Figure:
    """Draw the generalisation error over time, in one panel for each cell."""
    figure, axes = _stacked(len(cells))
    for ax, cell in zip(axes, cells, strict=True):
        plot.profiles({name: runs.generalisation_profile for name, runs in cell.found.items()}, ax)
        title = f"{cell.problem.name}, " * with_problems + cell.scenario.name
        ax.set(title=plot_label(title), ylabel="Generalisation MSE")
        _fit_scale(ax)
    return figure


def severity_figure(study: Cells) -> Figure:
    """Draw each trainer's mean generalisation error in every scenario, a panel for each problem."""
    figure, axes = _stacked(len(study.by_problem()))
    for ax, (problem, cells) in zip(axes, study.by_problem().items(), strict=True):
        names = [cell.scenario.name for cell in cells]
        # A gap between frequencies keeps their lines apart.
        gaps = [i for i in range(1, len(names)) if names[i][0] != names[i - 1][0]]
        places = np.insert(np.arange(len(names), dtype=float), gaps, np.nan)
        for trainer in cells[0].methods:
            errors = [cell.found[trainer].generalisation_mse.mean() for cell in cells]
            style = "o-" if trainer.endswith("pso") else "s--"
            ax.plot(places, np.insert(errors, gaps, np.nan), style, label=trainer, lw=1, ms=3)
        ax.set_xticks(range(len(names)), names)
        ax.set(title=problem, ylabel="Generalisation MSE")
        ax.spines[["right", "top"]].set_visible(False)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
        _fit_scale(ax)
    return figure


def boundary_figure(problem: Problem) -> Figure:
    """Draw two trainers' classes at the end of consecutive windows of a two-feature problem."""
    scenario = problem.scenarios[_BOUNDARY_SCENARIO]
    starts = scenario.starts(len(problem.y))[:_BOUNDARY_WINDOWS]
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    grid = figure.subplots(len(_BOUNDARY_TRAINERS), len(starts), squeeze=False)
    for axes, name in zip(grid, _BOUNDARY_TRAINERS, strict=True):
        found = train_in_core(problem, scenario, problem.trainer(name), [0], snapshots=True)
        for ax, start, weights in zip(axes, starts, found["weights"][0], strict=False):
            rows = slice(start, start + scenario.window)
            plot.boundary(partial(_classes, problem, weights), problem.X[rows], problem.y[rows], ax)
            ax.set(xticks=[], yticks=[])
            ax.set_title(f"{name}, rows {rows.start:,} to {rows.stop - 1:,}", size="small")
    return figure


def _classes(problem: Problem, weights: NDArray[Any], X: NDArray[Any]) -> NDArray[np.intp]:
    return _core.network_outputs(weights, X, **problem.network).argmax(axis=1)


def _stacked(panels: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(10, 2.8 * panels), layout="constrained")
    return figure, list(figure.subplots(panels, squeeze=False).flat)


def _fit_scale(ax: Axes) -> None:
    """Use a logarithmic axis where the errors span orders of magnitude."""
    low, high = ax.dataLim.intervaly
    if 0 < 50 * low < high:
        ax.set_yscale("log")
