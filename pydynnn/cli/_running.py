"""The options of the commands that use the study runner."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the results. Run again to resume.")
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Worker processes. Default: one per core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
Electricity = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="elec2.data or elecNorm.arff. Default: fetch from OpenML."),
]


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """Yield the runner's keywords for `--jobs` and `--scheduler`."""
    from pydynnn.papers.study._runner import dask_executor

    if jobs is not None and scheduler is not None:
        raise ValueError("give either --jobs or --scheduler, not both")
    with dask_executor(scheduler) as executor:
        yield {"jobs": jobs, "executor": executor, "progress": True}
