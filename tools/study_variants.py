"""What the swarm study leaves out: a weight penalty, equal CPU time and a balanced hyperplane.

    python -m tools.study_variants STUDY_DIR ELECTRICITY_FILE

STUDY_DIR holds a finished full study, whose runs are the baseline. Prints Markdown tables of mean
generalisation MSE.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pydynnn import stats, study
from pydynnn.papers.study._swarm.problems import problem_of
from pydynnn.papers.study._swarm.simulation import train_in_core
from pydynnn.trainers import NAMES
from tools.benchmarks.common import best_seconds, print_table

PROBLEMS = ("sea", "sphere", "thresholds", "electricity")
SCENARIOS = ("B2", "D4")  # one gradual and one abrupt
SWARMS = ("rpso", "cpso", "qpso")
BACKPROPS = ("bp", "sbp", "rbp", "srbp")
PENALTY = 3e-6

Errors = dict[str, ArrayLike]


def read_study(folder: Path) -> dict[tuple[str, str], Errors]:
    errors = defaultdict(lambda: defaultdict(list))
    with open(folder / "results.csv", newline="") as file:
        for run in csv.DictReader(file):
            cell = errors[run["problem"], run["scenario"]]
            cell[run["trainer"]].append(float(run["generalisation_mse"]))
    return errors


def errors_of(results: study.Results, scenario: str) -> Errors:
    return {name: runs.generalisation_mse for name, runs in results.runs[scenario].items()}


def best(errors: Errors, names: tuple[str, ...]) -> str:
    return min(names, key=lambda name: np.mean(errors[name]))


def shown(errors: Errors, name: str) -> str:
    return f"{np.mean(errors[name]):.4f} ({name})"


def change(before: ArrayLike, after: ArrayLike) -> str:
    """Show two means, the second in bold if the difference is significant."""
    mark = "" if stats.mann_whitney_ranks({"a": before, "b": after})["a"] == 1.5 else "**"
    return f"{np.mean(before):.4f} → {mark}{np.mean(after):.4f}{mark}"


def penalty_rows(run, problem, baseline):
    results = run(SCENARIOS, SWARMS, penalty=PENALTY)
    for name in SCENARIOS:
        before, after = baseline[problem.name, name], errors_of(results, name)
        changes = (change(before[swarm], after[swarm]) for swarm in SWARMS)
        yield f"{problem.name} {name}", *changes, shown(before, best(before, BACKPROPS))


def given_longer(run, scenario, trainer, ratio, before):
    """Rerun one trainer with `ratio` times the iterations, and show the ratio and the change."""
    longer = replace(scenario, frequency=round(scenario.frequency * ratio))
    after = errors_of(run([longer], [trainer]), scenario.name)[trainer]
    return f"{ratio:.1f}", f"{change(before[trainer], after)} ({trainer})"


def equal_time_rows(run, problem, baseline):
    """Give the best backpropagation the epochs that fit in the best swarm's time, in lanes."""
    for name in SCENARIOS:
        scenario, before = problem.scenarios[name], baseline[problem.name, name]
        swarm, backprop = best(before, SWARMS), best(before, BACKPROPS)
        timed = run([name], [swarm, backprop], runs=16).runs[name]
        ratio = timed[swarm].cpu_seconds / timed[backprop].cpu_seconds
        rerun = given_longer(run, scenario, backprop, ratio, before)
        yield f"{problem.name} {name}", shown(before, swarm), *rerun


def lone_run_rows(run, problem, baseline):
    """Give the best swarm the iterations that fit in the time of backpropagation without lanes."""
    for name in SCENARIOS:
        scenario, before = problem.scenarios[name], baseline[problem.name, name]
        swarm, backprop = best(before, SWARMS), best(before, BACKPROPS)
        seconds = best_seconds(
            {
                t: partial(train_in_core, problem, scenario, problem.trainer(t), [0], laned=False)
                for t in (swarm, backprop)
            }
        )
        ratio = seconds[backprop] / seconds[swarm]
        rerun = given_longer(run, scenario, swarm, ratio, before)
        yield f"{problem.name} {name}", shown(before, backprop), *rerun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    parser.add_argument("electricity", type=Path)
    arguments = parser.parse_args()
    baseline = read_study(arguments.study)

    def rows(of_problem):
        for name in PROBLEMS:
            file = {"electricity": arguments.electricity} if name == "electricity" else {}
            yield from of_problem(
                partial(study.run, name, **file), problem_of(name, **file), baseline
            )

    print_table(("Scenario", *SWARMS, "Best backpropagation"), rows(penalty_rows))
    header = ("Scenario", "Best swarm", "Epochs per iteration", "Best backpropagation")
    print_table(header, rows(equal_time_rows))
    header = ("Scenario", "Best backpropagation", "Iterations per epoch", "Best swarm")
    print_table(header, rows(lone_run_rows))
    balanced = study.run("hyperplane-balanced", SCENARIOS)
    print_table(
        ("Balanced hyperplane", *NAMES),
        (
            [
                name,
                *(f"{np.mean(e):.4f} ({ranks[t]:g})" for t, e in errors_of(balanced, name).items()),
            ]
            for name, ranks in balanced.ranks().items()
        ),
    )


if __name__ == "__main__":
    main()
