"""The paper's experiment, on any data, scenarios and trainers."""

from collections.abc import Iterable
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path

from pydynnn.papers.study._runner import Runner
from pydynnn.papers.study._swarm.cells import Methods, cells_of
from pydynnn.papers.study._swarm.problems import Data, problem_of
from pydynnn.papers.study._swarm.results import Results
from pydynnn.papers.study._swarm.scenario import Scenario


def run(
    data: Data,
    scenarios: Iterable[Scenario | str] | None = None,
    trainers: Methods | None = None,
    *,
    hidden: int | None = None,
    scale: str | None = "standard",
    task: str | None = None,
    runs: int = 30,
    penalty: float = 0.0,
    seed: int = 0,
    electricity: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Results:
    """Train networks on a window that slides over the data, and measure their errors.

    Parameters
    ----------
    data : str, stream or (X, y)
        Numeric rows in time order, or a named problem: "sea", "hyperplane", "hyperplane-balanced",
        "sphere", "thresholds", "electricity", "friedman-abrupt", "friedman-gradual" or
        "friedman-recurring". A missing value becomes its column's mean.
    scenarios : list of Scenario or str, optional
        A named problem knows the paper's scenarios, such as "B3", and runs them all by default.
    trainers : list or mapping, optional
        Trainers, their names, or optimisers of your own; a mapping gives each a label. By default
        the paper's eight. On its five problems, their names stand for the trainers tuned for that
        problem and `scale`.
        The dict that `tune` returns, or writes to ``tuned.json``, can be given as it is.

        An optimiser is a class, called as ``Optimiser(dimensions, rng)`` for each run. Its
        ``step(objective, changed)`` does one iteration and returns the best weights so far.
        ``objective(W)`` is the training error of one weight vector, or of each row of a matrix;
        `changed` is true on the first iteration in each window.
    hidden : int, optional
        Hidden units. A named problem has the paper's number.
    scale : {"standard", "minmax", None}
        How each column is scaled, over the whole data set: to mean 0 and standard deviation 1, to
        the range from 0 to 1, or not at all.
    task : {"classification", "regression"}, optional
        By default, floats with more than 20 distinct values (1,000 if all are whole) are targets
        for regression, and anything else is a class. For regression the network has one linear
        output and trains on standardised targets, and errors are reported in the targets' units.
    runs : int
        Independent runs of each trainer in each scenario.
    penalty : float
        Adds ``penalty * sum(w**2)`` to the error that is minimised, but not to those reported.
    seed : int
        Decides the starting weights and the splits. Results do not depend on `jobs` or `executor`.
    electricity : path, optional
        The Electricity file; without it, that problem is downloaded from OpenML.
    out : path, optional
        A folder for ``results.csv``, ``ranks.csv``, ``settings.json`` and ``report.html``. An
        interrupted experiment resumes from it, and one with other settings is refused.
    jobs : int, optional
        Worker processes; by default one per core.
    executor : concurrent.futures.Executor, optional
        Runs the tasks in place of local processes.
    progress : bool
        Draw a progress bar on a terminal.

    Returns
    -------
    Results

    Examples
    --------
    >>> results = run("sphere", ["A4"], ["bp", "qpso"], runs=5, jobs=1)
    >>> results.runs["A4"]["qpso"].generalisation_profile.shape
    (110,)
    """
    problem = problem_of(data, hidden=hidden, scale=scale, task=task, electricity=electricity)
    cells = cells_of(problem, scenarios, trainers, runs, seed, penalty)
    with Runner(
        out, cells.settings()[0], jobs=jobs, executor=executor, progress=progress
    ) as runner:
        cells = cells.run(runner)
    if out is not None:
        from pydynnn.papers.study._swarm.report import write_experiment  # loads matplotlib

        write_experiment(Path(out), cells)
    return Results(problem.name, {cell.scenario.name: cell.found for cell in cells})
