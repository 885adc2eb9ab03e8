"""Four studies that go beyond the swarm paper. Each is a command, and returns its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.papers.stats import mann_whitney_ranks
from pydynnn.papers.study._swarm.cells import Cell, Cells, cells_of
from pydynnn.papers.study._swarm.claims import judge_claims
from pydynnn.papers.study._swarm.figures import profile_figure
from pydynnn.papers.study._swarm.problems import (
    BACKPROPS,
    FRIEDMAN_PROBLEMS,
    PAPER_TRAINERS,
    SWARMS,
    problem_of,
)
from pydynnn.papers.study._swarm.results import Runs
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.study._swarm.setup import Setup, Table
from pydynnn.papers.trainers import NAMES, Hybrid
from pydynnn.streams import SEA
from pydynnn.streams._named import BUILT_IN

# Every frequency and every step occurs, in an eighth of the iterations of all sixteen scenarios.
_SCENARIOS = ("A1", "A4", "B3", "C2", "C3", "D4")
_SHORT_SCENARIOS = ("A4", "B3", "D4")
_REGRESSION_SCENARIOS = ("A2", "A4", "B3", "D4")
_SCALES = ("standard", "minmax", None)
_RIVALS = ("sbp", "rpso", "apso")
# No default was chosen on these boundaries.
_OTHER_SEEDS = (11, 12)
_OTHER_THRESHOLDS = (12.0, 6.0, 10.0, 4.5)


def readings(setup: Setup) -> str:
    """Judge the paper's claims under each reading of two choices that it never states."""
    cells, scenarios = Cells(), _scenarios(setup)
    for problem in (problem for scale in _SCALES for problem in setup.paper_problems(scale)):
        # Both kinds of update run at once, since they share the swarms' runs.
        methods = {name: problem.trainer(name) for name in PAPER_TRAINERS}
        methods |= {f"{name}-batch": problem.trainer(name, batch=True) for name in BACKPROPS}
        cells += cells_of(problem, scenarios, methods, setup.runs)
    cells = setup.run(cells)
    read = {
        f"{updates}, {scale or 'none'}": _reading(cells, scale, batch=updates == "batch")
        for updates in ("online", "batch")
        for scale in _SCALES
    }
    ranks = Table(
        "Mean rank on generalisation error. The last column counts scenarios, for the best "
        "backpropagation against the best swarm.",
        ["Reading", *PAPER_TRAINERS, "Largest standard error", "Wins / ties / losses"],
        [[r, *c.mean_ranks().values(), _rank_error(c), _contests(c)] for r, c in read.items()],
    )
    by_claim = zip(*map(judge_claims, read.values()), strict=True)
    verdicts = Table(
        "The verdict on each claim, under each reading.",
        ["Claim", *read],
        [[row[0].claim, *(f"{each.word} ({each.tally})" for each in row)] for row in by_claim],
    )
    contests = Table(
        "Wins / ties / losses of the best backpropagation against the best swarm, by problem.",
        ["Reading", *cells.by_problem()],
        [[name, *map(_contests, own.by_problem().values())] for name, own in read.items()],
    )
    method = (
        "Backpropagation takes a step after every row (online) or once an epoch (batch), on inputs "
        "that are standardised, mapped to the range from 0 to 1, or left as they are. Each trainer "
        f"was tuned for each reading. The scenarios are {', '.join(scenarios)}."
    )
    title = "What the swarm paper's verdict depends on"
    return setup.write(title, method, cells, [ranks, verdicts, contests])


def _reading(cells: Cells, scale: str | None, *, batch: bool) -> Cells:
    labels = {n: f"{n}-batch" if batch and n in BACKPROPS else n for n in PAPER_TRAINERS}
    scaled = (cell for cell in cells if cell.problem.scale == scale)
    return Cells(replace(c, found={n: c.found[k] for n, k in labels.items()}) for c in scaled)


def _contests(cells: Cells) -> str:
    """Count the wins, ties and losses of the best backpropagation against the best swarm."""
    rankings = [cell.ranks["generalisation_mse"] for cell in cells]
    leads = [min(r[name] for name in SWARMS) - min(r[name] for name in BACKPROPS) for r in rankings]
    return f"{sum(d > 0 for d in leads)} / {leads.count(0)} / {sum(d < 0 for d in leads)}"


def trainers(setup: Setup) -> str:
    """Rank the three newer trainers, with their defaults, against the paper's eight as tuned."""
    usual, short = _scenarios(setup), _scenarios(setup, _SHORT_SCENARIOS)
    paper = Cells(c for p in setup.paper_problems() for c in cells_of(p, usual, NAMES, setup.runs))
    others = Cells(_other_boundaries(short, setup.runs))
    with setup.runner(Cells(paper + others)) as runner:
        paper, others = paper.run(runner), others.run(runner, "Other boundaries")
        timed = [cell for cell in paper.without("hyperplane") if cell.scenario.name in short]
        longer = Cells(_given_equal_time(cell, rival) for cell in timed for rival in _RIVALS)
        longer = longer.run(runner, "Equal time")
    equal_time = Table(
        "Equal CPU time, without the hyperplane: each rival gets the iterations that fit in the "
        "hybrid's time. Backpropagation trains 16 runs side by side, and is charged a sixteenth.",
        ["Rival", "Iterations for one", "Hybrid wins / ties / loses", "Mean ratio of errors"],
        [_equal_time_row(rival, timed, longer) for rival in _RIVALS],
    )
    tables = [
        _rank_table("Mean rank on generalisation error, on the paper's problems.", paper),
        _rank_table("The same on other boundaries.", others),
        equal_time,
    ]
    method = (
        "The paper's trainers are tuned for each of its problems; apso, ga and hybrid have their "
        f"defaults. The scenarios are {', '.join(usual)}; on other boundaries and at "
        f"equal time they are {', '.join(short)}."
    )
    cells = Cells(paper + others + longer)
    return setup.write("Beyond the swarm paper's trainers", method, cells, tables)


def _other_boundaries(scenarios: Sequence[str], runs: int) -> Iterator[Cell]:
    """Plan new draws of the synthetic problems, for the trainers as tuned on the usual draw."""
    draws = [("sea", 11, SEA(thresholds=_OTHER_THRESHOLDS, seed=11))] + [
        (name, seed, BUILT_IN[name](seed=seed))
        for name in ("hyperplane-balanced", "sphere", "thresholds")
        for seed in _OTHER_SEEDS
    ]
    for name, seed, stream in draws:
        usual = problem_of(name)
        drawn = problem_of(stream, hidden=usual.hidden)
        problem = replace(drawn, name=f"{name} {seed}", scenarios=usual.scenarios)
        methods = {trainer: usual.trainer(trainer) for trainer in NAMES}
        yield from cells_of(problem, scenarios, methods, runs)


def _time_ratio(cell: Cell, rival: str) -> float:
    """Give the hybrid's time over a rival's. Both are stored, so a resumed study gets the same."""
    return _seconds_a_run(cell, "hybrid") / _seconds_a_run(cell, rival)


def _seconds_a_run(cell: Cell, name: str) -> float:
    """Backpropagation is charged as if its lanes were full, since empty ones cost the same."""
    lanes = _core.LANES if name in BACKPROPS else 1
    return max(cell.found[name].cpu_seconds, 1e-3) / (ceil(cell.runs / lanes) * lanes)


def _given_equal_time(cell: Cell, rival: str) -> Cell:
    frequency = max(1, round(cell.scenario.frequency * _time_ratio(cell, rival)))
    longer = replace(cell.scenario, frequency=frequency, name=f"{cell.scenario.name} F{frequency}")
    return replace(cell, scenario=longer, methods={rival: cell.methods[rival]})


def _equal_time_row(rival: str, timed: Sequence[Cell], longer: Cells) -> list[object]:
    ours = [cell.found["hybrid"].generalisation_mse for cell in timed]
    theirs = [cell.found[rival].generalisation_mse for cell in longer if rival in cell.found]
    pairs = list(zip(ours, theirs, strict=True))
    ranks = [mann_whitney_ranks({"hybrid": a, rival: b})["hybrid"] for a, b in pairs]
    outcomes = " / ".join(str(ranks.count(rank)) for rank in (1, 1.5, 2))
    ratio = fmean(_time_ratio(cell, rival) for cell in timed)
    return [rival, ratio, outcomes, fmean(a.mean() / b.mean() for a, b in pairs)]


def regression(setup: Setup) -> str:
    """See whether swarms or backpropagation track a moving function better."""
    scenarios, problems = _scenarios(setup, _REGRESSION_SCENARIOS), FRIEDMAN_PROBLEMS
    planned = (cells_of(problem_of(name), scenarios, NAMES, setup.runs) for name in problems)
    cells = setup.run(Cells(cell for own in planned for cell in own))
    alike = {name: [cell for cell in cells if cell.scenario.name == name] for name in scenarios}
    errors = [
        [name, *(fmean(cell.found[t].generalisation_mse.mean() for cell in own) for t in NAMES)]
        for name, own in alike.items()
    ]
    about = "Generalisation MSE, as the mean of the three kinds of drift. The noise alone gives 1."
    tables = [
        _rank_table("Mean rank on generalisation error.", cells),
        Table(about, ["Scenario", *NAMES], errors),
    ]
    method = (
        "A network with a linear output follows Friedman's function through abrupt, gradual and "
        "recurring change. The paper's eight trainers are tuned for each; apso, ga and hybrid have "
        "their defaults."
    )
    caption = "Generalisation error over time, as the mean of all runs."
    figure = profile_figure(alike[scenarios[-1]]), "profiles", caption
    return setup.write("Tracking a moving function", method, cells, tables, figure)


def _scenarios(setup: Setup, names: Sequence[str] = _SCENARIOS) -> Sequence[str]:
    return ("A4",) if setup.quick else names


def _rank_table(caption: str, cells: Cells) -> Table:
    groups = cells.by_problem() | {"overall": cells}
    rows = [[name, *own.mean_ranks().values()] for name, own in groups.items()]
    caption += f" An overall rank's standard error is at most {_rank_error(cells):.2f}."
    return Table(caption, ["Problem", *NAMES], rows)


def _rank_error(cells: Cells) -> float:
    """Give the largest standard error of a mean rank, with each scenario as one observation."""
    ranks = [[*cell.ranks["generalisation_mse"].values()] for cell in cells]
    return float(np.std(ranks, axis=0, ddof=1).max() / np.sqrt(len(cells)))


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


def overfitting(setup: Setup) -> str:
    """See how training and generalisation error part, by window, network and penalty."""
    settings = dict.fromkeys(setting for factor in _FACTORS for setting in _along(factor))
    tuned, frequency = problem_of("sea"), _QUICK_FREQUENCY if setup.quick else _FREQUENCY
    methods = {name: tuned.trainer(name) for name in NAMES} | {"hybrid, decay=0": Hybrid(decay=0)}
    cells = Cells()
    for window, hidden, penalty in settings:
        scenario = Scenario(window=window, step=window, frequency=frequency)
        problem = problem_of(SEA(block=_BLOCK), hidden=hidden)
        cells += cells_of(problem, [scenario], methods, setup.runs, penalty=penalty)
    cells = setup.run(cells)
    found = {setting: cell.found for setting, cell in zip(settings, cells, strict=True)}
    tables = [_overfitting_table(found, title) for title in _MEASURES]
    method = (
        "SEA has 10 % wrong labels for a network to memorise. The window moves by its own length, "
        "so no held-out row was ever trained on. The paper's trainers are as tuned for SEA. Unless "
        f"it is the one that moves, the window is {_Setting().window} rows, the network has "
        f"{_Setting().hidden} hidden units and there is no penalty."
    )
    caption = "Collective mean errors. Bars are 95 % confidence intervals over the runs."
    figure = _overfitting_figure(found), "overfitting", caption
    return setup.write("Overfitting on a sliding window", method, cells, tables, figure)


def _along(factor: str) -> list[_Setting]:
    return [_Setting(**{factor: value}) for value in _FACTORS[factor]]


_MEASURES = {
    "Generalisation minus training MSE": lambda runs: runs.generalisation_mse - runs.train_mse,
    "Generalisation MSE": lambda runs: runs.generalisation_mse,
}


def _margin(values: NDArray[Any]) -> float:
    """Give half the width of the mean's 95 % confidence interval."""
    if len(values) < 2:
        return float("nan")
    return float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))


def _overfitting_table(found: _Found, title: str) -> Table:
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


def _overfitting_figure(found: _Found) -> Figure:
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
