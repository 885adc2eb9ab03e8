"""The `pydynnn` command. Each subcommand is a function in a file of its own, listed here."""

from pydynnn._extras import needed_for

with needed_for("the command line"):
    import typer  # which installs Rich too

from pydynnn.cli import compare, evaluate, info, predict, study, tune
from pydynnn.cli._frame import new_group, run

__all__ = ["main"]


def _app() -> typer.Typer:
    app = new_group("Learn from data streams that drift.")
    app.command()(evaluate.evaluate)
    app.command()(predict.predict)
    app.command()(compare.compare)
    app.add_typer(study.group(), name="study")
    app.command()(tune.tune)
    app.command()(info.info)
    app.callback()(info.version_option)
    return app


def main() -> None:
    """Run the command line, and exit with its status."""
    raise SystemExit(run(_app()))
