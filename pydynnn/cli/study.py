"""`pydynnn study`."""

from typing import Annotated

import typer

from pydynnn.cli._frame import new_group
from pydynnn.cli._output import note
from pydynnn.cli._running import Electricity, Jobs, Out, Scheduler, workers

Quick = Annotated[bool, typer.Option("--quick", help="Run a small part, to see that it works.")]


def group() -> typer.Typer:
    studies = new_group("Rerun a paper's experiments, and write a report.")
    studies.command()(swarm)
    studies.command()(diversity)
    return studies


def swarm(
    out: Out,
    quick: Quick = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    electricity: Electricity = None,
) -> None:
    """Train networks by swarms and by backpropagation, and judge the paper's claims."""
    from pydynnn.study._swarm.paper import run_swarm_study

    with workers(jobs, scheduler) as options:
        verdicts = run_swarm_study(
            out, quick=quick, electricity=electricity, notify=note, **options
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
    from pydynnn.study._diversity.paper import run_diversity_study

    if electricity is not None:
        note("This study uses only SEA, so --electricity has no effect.")
    with workers(jobs, scheduler) as options:
        print(run_diversity_study(out, quick=quick, **options))
