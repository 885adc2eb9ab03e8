"""`pydynnn compare`."""

from functools import partial
from typing import Annotated, Any

import typer

from pydynnn.cli import _backtest as flags
from pydynnn.cli._flags import with_groups
from pydynnn.cli._output import print_table
from pydynnn.cli._running import Jobs, Out, Scheduler, workers
from pydynnn.cli._source import Description, SourceOptions
from pydynnn.report.findings import SCORES
from pydynnn.streams._named import BUILT_IN

_SOURCES = f"Files, or any of {', '.join(BUILT_IN)}."
_MODEL = (
    "A model's name, or a class such as river.forest.ARFClassifier or lightgbm.LGBMClassifier. "
    "Repeatable."
)
_SCORE = "The score to rank by, such as log_loss, auc or mae. Default: accuracy, or rmse."
_REFIT = "How often a batch learner is fitted again: after so many labels, or such as 1d."


@with_groups
def compare(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCES)],
    model: Annotated[list[str], typer.Option(metavar="NAME", help=_MODEL)],
    out: Out,
    source_options: SourceOptions,
    backtest: flags.Backtest,
    score: Annotated[str | None, typer.Option(metavar="NAME", help=_SCORE)] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each model on each stream.")] = 3,
    refit_every: Annotated[str, typer.Option(metavar="LABELS|DURATION", help=_REFIT)] = "2000",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models on several streams, with rank tests and a report."""
    from pydynnn import study

    timeout, default_label = backtest.timeout, backtest.default_label
    backtest.check_timeout(timeout, default_label)
    streams: dict[str, Any] = {}
    for source in sources:
        stream = source_options.open(source, **backtest.reading())
        Description(stream)
        # A built-in stream is drawn afresh for each seed.
        fresh = source in BUILT_IN
        streams[source] = partial(BUILT_IN[source], rows=source_options.rows) if fresh else stream
    with workers(jobs, scheduler) as options:
        comparison = study.compare(
            model,
            streams,
            score=score and score.replace("-", "_"),
            seeds=seeds,
            **backtest.arguments(stream),
            timeout=None if timeout is None else flags.duration("--timeout", timeout),
            default_label=flags.label_of(stream, default_label),
            task=source_options.task,
            refit_every=flags.span("--refit-every", refit_every),
            out=out,
            **options,
        )
    means, shown = comparison.scores(), SCORES[comparison.score]
    print_table(
        [shown.title, *means],
        ([name, *(shown.text(a[row]) for a in means.values())] for row, name in enumerate(streams)),
    )
    print(out / "report.html")
