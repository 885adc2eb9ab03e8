"""How the gap between training and generalisation error moves with window, network and penalty."""

from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pydynnn.papers.study._swarm.followups.frame import Setup, Table, write_outputs
from pydynnn.papers.study._swarm.plan import Plan, carry_out, plan_of
from pydynnn.papers.study._swarm.problems import BACKPROPS, problem_of
from pydynnn.papers.study._swarm.results import Runs
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.trainers import NAMES, Hybrid
from pydynnn.streams import SEA


class _Setting(NamedTuple):
    window: int = 250
    hidden: int = 8
    penalty: float = 0.0


# One factor moves at a time, while the others keep their defaults.
_FACTORS: dict[str, tuple[Any, ...]] = {
    "window": (100, 250, 1000),
    "hidden": (2, 8, 32),
    "penalty": (0.0, 1e-5, 1e-4, 1e-3),
}
_AXES = {"window": "Rows in the window", "hidden": "Hidden units", "penalty": "Weight decay"}
_BLOCK = 2000  # a multiple of every window, so that none straddles a drift
_FREQUENCY, _QUICK_FREQUENCY = 100, 5

_Found = dict[_Setting, dict[str, Runs]]


def run(setup: Setup) -> list[Table]:
    settings = dict.fromkeys(setting for factor in _FACTORS for setting in _along(factor))
    plans = [_plan(setup, setting) for setting in settings]
    with setup.runner("overfitting", plans) as runner:
        studied = carry_out(plans, runner)
    found = {s: next(iter(r.runs.values())) for s, r in zip(settings, studied, strict=True)}
    tables = [_table(found, title) for title in _MEASURES]
    method = (
        "SEA has 10 % wrong labels for a network to memorise. The window moves by its own length, "
        "so no held-out row was ever trained on. The paper's trainers are as tuned for SEA. Unless "
        f"it is the one that moves, the window is {_Setting().window} rows, the network has "
        f"{_Setting().hidden} hidden units and there is no penalty."
    )
    caption = "Collective mean errors. Bars are 95 % confidence intervals over the runs."
    write_outputs(
        setup,
        "Overfitting on a sliding window",
        method,
        tables,
        list(zip(plans, studied, strict=True)),
        (_figure(found), "overfitting", caption),
    )
    return tables


def _along(factor: str) -> list[_Setting]:
    return [_Setting(**{factor: value}) for value in _FACTORS[factor]]


def _plan(setup: Setup, setting: _Setting) -> Plan:
    tuned = problem_of("sea")
    methods = {name: tuned.trainer(name) for name in NAMES} | {"hybrid, decay=0": Hybrid(decay=0)}
    frequency = _QUICK_FREQUENCY if setup.quick else _FREQUENCY
    scenario = Scenario(window=setting.window, step=setting.window, frequency=frequency)
    problem = problem_of(SEA(block=_BLOCK), hidden=setting.hidden)
    return plan_of(problem, [scenario], methods, runs=setup.runs, seed=0, penalty=setting.penalty)


_MEASURES = {
    "Generalisation minus training MSE": lambda runs: runs.generalisation_mse - runs.train_mse,
    "Generalisation MSE": lambda runs: runs.generalisation_mse,
}


def _margin(values: NDArray[Any]) -> float:
    """Give half the width of the mean's 95 % confidence interval."""
    if len(values) < 2:
        return float("nan")
    return float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))


def _table(found: _Found, title: str) -> Table:
    measure = _MEASURES[title]
    rows = [
        [name, *(float(measure(runs[name]).mean()) for runs in found.values())]
        for name in found[_Setting()]
    ]
    margin = np.max([_margin(measure(r)) for runs in found.values() for r in runs.values()])
    header = ["Trainer", *(f"{s.window}, {s.hidden}, {s.penalty:g}" for s in found)]
    caption = (
        f"{title}, by window, hidden units and penalty. No 95 % confidence interval is wider than "
        f"±{margin:.4f}."
    )
    return Table(caption, header, rows, digits=4)


def _figure(found: _Found) -> Figure:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    grid = figure.subplots(len(_MEASURES), len(_FACTORS), sharey="row", sharex="col", squeeze=False)
    names = list(found[_Setting()])
    palette = [*map(colormaps["tab10"], range(10)), "black", "0.6"]
    for axes, (title, measure) in zip(grid, _MEASURES.items(), strict=True):
        axes[0].set_ylabel(title)
        for ax, factor in zip(axes, _FACTORS, strict=True):
            places = np.arange(len(_FACTORS[factor]))
            for number, name in enumerate(names):
                values = [measure(found[setting][name]) for setting in _along(factor)]
                ax.errorbar(
                    places + 0.02 * (number - len(names) / 2),  # so that the bars do not overlap
                    [each.mean() for each in values],
                    [_margin(each) for each in values],
                    fmt="s--" if name in BACKPROPS else "o-",
                    color=palette[number % len(palette)],
                    label=name,
                    lw=1,
                    ms=3,
                )
            ax.set_xticks(places, [f"{value:g}" for value in _FACTORS[factor]])
            ax.spines[["right", "top"]].set_visible(False)
    for ax, label in zip(grid[-1], _AXES.values(), strict=True):
        ax.set_xlabel(label)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside right upper", frameon=False)
    return figure
