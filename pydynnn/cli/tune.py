"""`pydynnn tune`."""

from typing import Annotated

import typer

from pydynnn.cli._running import Electricity, Jobs, Out, Scheduler, workers
from pydynnn.cli.study import Batch, Scale

_PROBLEMS = (
    "sea, hyperplane, hyperplane-balanced, sphere, thresholds, electricity, "
    "friedman-abrupt, friedman-gradual or friedman-recurring."
)


def tune(
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help=_PROBLEMS)],
    out: Out,
    scenario: Annotated[str, typer.Option(metavar="NAME", help="The scenario to tune on.")] = "B3",
    runs: Annotated[int, typer.Option(metavar="N", help="Runs for each value tried.")] = 30,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    electricity: Electricity = None,
    batch: Batch = False,
    scale: Scale = "standard",
) -> None:
    """Tune the swarm study's eight trainers, one parameter at a time."""
    from pydynnn import study
    from pydynnn.papers.study._swarm.problems import PAPER_TRAINERS
    from pydynnn.papers.study._swarm.tuning import RANGES, starting_point

    starts = [starting_point(name, batch=batch) for name in PAPER_TRAINERS]
    with workers(jobs, scheduler) as options:
        options |= {"scale": None if scale == "none" else scale, "electricity": electricity}
        tuned = study.tune(problem, scenario, starts, runs=runs, out=out, **options)
    for name, trainer in tuned.items():
        values = trainer.to_dict()
        print(f"{name:<7}{', '.join(f'{key}={values[key]}' for key in RANGES if key in values)}")
    print(out / "tuned.json")
