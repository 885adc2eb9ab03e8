"""`pydynnn study`."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from pydynnn.cli._frame import new_group
from pydynnn.cli._output import note
from pydynnn.cli._running import Electricity, Jobs, Out, Scheduler, workers

Quick = Annotated[bool, typer.Option("--quick", help="Run a small part, to see that it works.")]
Runs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Runs of each trainer in each scenario. Default: 16."),
]
Scale = Annotated[
    Literal["standard", "minmax", "none"], typer.Option(help="How the inputs are scaled.")
]
Batch = Annotated[
    bool, typer.Option("--batch", help="Backpropagation takes one step an epoch, not one a row.")
]

# Each is a function of pydynnn.papers.study._swarm.followups.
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
        from pydynnn.papers.study._swarm import followups
        from pydynnn.papers.study._swarm.setup import Setup

        if electricity is not None and name in ("regression", "overfitting"):
            note("This study uses only generated data, so --electricity has no effect.")
        with workers(jobs, scheduler) as options:
            setup = Setup(name, out, quick, runs, electricity, note, options)
            print(getattr(followups, name)(setup))
        print(out / "report.html")

    return command


def swarm(
    out: Out,
    quick: Quick = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    electricity: Electricity = None,
    batch: Batch = False,
    scale: Scale = "standard",
) -> None:
    """Train networks by swarms and by backpropagation, and judge the paper's claims."""
    from pydynnn.papers.study._swarm import paper
    from pydynnn.papers.study._swarm.setup import Setup

    with workers(jobs, scheduler) as options:
        setup = Setup("swarm", out, quick, None, electricity, note, options)
        print(paper.swarm(setup, batch, None if scale == "none" else scale))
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
    from pydynnn.papers.study._diversity import paper

    if electricity is not None:
        note("This study uses only SEA, so --electricity has no effect.")
    with workers(jobs, scheduler) as options:
        print(paper.diversity(out, quick, **options))
