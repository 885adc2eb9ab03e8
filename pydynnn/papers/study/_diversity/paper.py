"""The whole study: its trials, its tables and its report."""

from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path

from pydynnn._text import write_csv
from pydynnn.papers.study._diversity.report import CONTROLS, write_report
from pydynnn.papers.study._diversity.results import Scores
from pydynnn.papers.study._diversity.simulation import Trial, simulate
from pydynnn.papers.study._runner import Runner, Task

_RUNS = 15
_QUICK_RUNS, _QUICK_CONCEPT_STEPS = 3, 20


def run_diversity_study(
    out: Path,
    *,
    quick: bool,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Path:
    """Run or resume the study, write its tables, figures and report, and return the report."""
    runs = range(_QUICK_RUNS if quick else _RUNS)
    plain = Trial(concept_steps=_QUICK_CONCEPT_STEPS) if quick else Trial()
    trials = {
        "paper": replace(plain, thorough=True),
        "sizes": replace(plain, sizes=(3, 5, 20, 40)),
        **{f"batch {rows}": replace(plain, batch=rows) for rows in (50, 100, 500)},
        "pruned": replace(plain, leaf_rows=15),
        "clean": replace(plain, test_noise=0),
        "swapped": replace(plain, thresholds=(7, 4, 7, 4)),
    }
    settings = {"study": "diversity", "runs": len(runs)} | {n: asdict(t) for n, t in trials.items()}
    tasks = {
        f"{name}/{run}": Task(partial(simulate, trial, run), cost=_cost(trial))
        for (name, trial), run in product(trials.items(), runs)
    }
    with Runner(out, settings, jobs=jobs, executor=executor, progress=progress) as runner:
        outcomes = runner.run(tasks, "Choosing ensembles")
    scores = {
        name: Scores(trial, [outcomes[f"{name}/{run}"] for run in runs])
        for name, trial in trials.items()
    }
    _write_tables(out, scores["paper"])
    return write_report(out, scores, quick=quick)


def _cost(trial: Trial) -> float:
    return (trial.batch + 250) * (6 if trial.thorough else 1)


def _write_tables(out: Path, paper: Scores) -> None:
    def rows(choice: str) -> list[tuple[int, int, float, float]]:
        auc, mean_q = (paper.after_drifts(measure, choice) for measure in ("auc", "mean_q"))
        return [
            (drift + 1, run, float(auc[drift, run]), float(mean_q[drift, run]))
            for drift, run in product(*map(range, auc.shape))
        ]

    write_csv(
        out / "results.csv",
        ["strategy", "drift", "diversity", "run", "auc", "mean_q"],
        (
            (strategy, drift, diversity, *rest)
            for strategy, diversity in product(("best", "last"), ("high", "low"))
            for drift, *rest in rows(f"{strategy}-{diversity}")
        ),
    )
    write_csv(
        out / "controls.csv",
        ["choice", "drift", "run", "auc", "mean_q"],
        ((choice, *row) for choice in CONTROLS for row in rows(choice)),
    )
