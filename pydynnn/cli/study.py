"""`pydynnn study`."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache
from importlib import import_module
from typing import Annotated

import typer

from pydynnn.cli._frame import new_group
from pydynnn.cli._output import note
from pydynnn.cli._running import Electricity, Jobs, Out, Scheduler, workers

Quick = Annotated[bool, typer.Option("--quick", help="Run a small part, to see that it works.")]

Runs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Runs of each trainer in each scenario. Default: 16."),
]


class Scaling(StrEnum):
    standard = "standard"
    minmax = "minmax"
    none = "none"

    @property
    def argument(self) -> str | None:
        """The `scale` of the Python functions."""
        return None if self is Scaling.none else self.value


Scale = Annotated[Scaling, typer.Option(help="How the inputs are scaled.")]
Batch = Annotated[
    bool, typer.Option("--batch", help="Backpropagation takes one step an epoch, not one a row.")
]

# Each is a module of pydynnn.papers.study._swarm.followups.
_FOLLOW_UPS = {
    "readings": "Judge the swarm paper's claims under each kind of update and each scaling.",
    "trainers": "Rank apso, ga and hybrid against the swarm paper's tuned trainers.",
    "regression": "See whether swarms or backpropagation track a moving function better.",
    "overfitting": "Measure overfitting by trainer, window, network size and weight decay.",
}


def group() -> typer.Typer:
    studies = new_group("Rerun a paper's experiments, and write a report.")
    studies.command()(swarm)
    studies.command()(diversity)
    for name, summary in _FOLLOW_UPS.items():
        studies.command(name, help=summary)(_follow_up(name))
    return studies


def _follow_up(name: str) -> Callable[..., None]:
    def command(
        out: Out,
        quick: Quick = False,
        runs: Runs = None,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
        electricity: Electricity = None,
    ) -> None:
        from pydynnn.papers.study._swarm.followups.frame import Setup

        if electricity is not None and name in ("regression", "overfitting"):
            note("This study uses only generated data, so --electricity has no effect.")
        study = import_module(f"pydynnn.papers.study._swarm.followups.{name}")
        with workers(jobs, scheduler) as options:
            tables = study.run(Setup(out, quick, runs, electricity, cache(note), options))
        for table in tables:
            print(table.markdown())
        print(out / "report.html")

    return command


def swarm(
    out: Out,
    quick: Quick = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    electricity: Electricity = None,
    batch: Batch = False,
    scale: Scale = Scaling.standard,
) -> None:
    """Train networks by swarms and by backpropagation, and judge the paper's claims."""
    from pydynnn.papers.study._swarm.paper import run_swarm_study

    with workers(jobs, scheduler) as options:
        verdicts = run_swarm_study(
            out,
            quick=quick,
            electricity=electricity,
            notify=note,
            batch=batch,
            scale=scale.argument,
            **options,
        )
    for number, verdict in enumerate(verdicts, 1):
        print(f"{number}. {verdict.claim}\n   {verdict.word.capitalize()}: {verdict.tally}.")
    print(out / "report.html")


def diversity(
    out: Out,
    quick: Quick = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    # Taken, so that one set of flags can run both studies.
    electricity: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Choose diverse ensembles by harmony search after each drift, and compare with the paper."""
    from pydynnn.papers.study._diversity.paper import run_diversity_study

    if electricity is not None:
        note("This study uses only SEA, so --electricity has no effect.")
    with workers(jobs, scheduler) as options:
        print(run_diversity_study(out, quick=quick, **options))
