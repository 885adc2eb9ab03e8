"""`pydynnn compare`."""

from functools import partial
from typing import Annotated

import typer

from pydynnn.cli._output import print_table
from pydynnn.cli._running import Jobs, Out, Scheduler, workers
from pydynnn.cli._source import Description, SourceOptions, with_source_options
from pydynnn.streams._named import BUILT_IN

_SOURCES = f"Files, or any of {', '.join(BUILT_IN)}."
_MODEL = "A model's name, or a class such as river.forest.ARFClassifier. Repeatable."


@with_source_options
def compare(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCES)],
    model: Annotated[list[str], typer.Option(metavar="NAME", help=_MODEL)],
    out: Out,
    source_options: SourceOptions,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each model on each stream.")] = 3,
    delay: Annotated[int, typer.Option(metavar="ROWS", help="Labels come this late.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models on several streams, with rank tests and a report."""
    from pydynnn import study

    streams = {}
    for source in sources:
        stream = source_options.open(source)
        Description(stream)
        # A built-in stream is drawn afresh for each seed.
        fresh = source in BUILT_IN
        streams[source] = partial(BUILT_IN[source], rows=source_options.rows) if fresh else stream
    with workers(jobs, scheduler) as options:
        comparison = study.compare(model, streams, seeds=seeds, delay=delay, out=out, **options)
    accuracy = comparison.scores()
    print_table(
        ["accuracy", *accuracy],
        ([name, *(f"{a[row]:.4f}" for a in accuracy.values())] for row, name in enumerate(streams)),
    )
    print(out / "report.html")
