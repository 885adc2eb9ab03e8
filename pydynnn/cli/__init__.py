"""The `pydynnn` command. Each subcommand is a function in a file of its own, listed here."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

from pydynnn import __version__
from pydynnn._extras import needed_for

with needed_for("the command line"):
    import typer  # which installs Rich too

from pydynnn.cli._frame import new_group, run

__all__ = ["main"]

_COMMANDS = ("evaluate", "predict", "compare", "study", "tune", "info")


def _app(first_argument: str = "") -> typer.Typer:
    """Where the first argument names a command, the others are not loaded, which saves time."""
    app = new_group("Learn from data streams that drift.")
    for name in [first_argument] if first_argument in _COMMANDS else _COMMANDS:
        module = import_module(f"pydynnn.cli.{name}")
        if name == "study":
            app.add_typer(module.group(), name=name)
        else:
            app.command()(getattr(module, name))

    @app.callback(invoke_without_command=True)
    def show_version(
        asked: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    ) -> None:
        if asked:
            print(f"pydynnn {__version__}")
            raise typer.Exit

    return app


def main() -> None:
    """Run the command line, and exit with its status."""
    atexit.register(gc.freeze)  # or Python searches all modules for garbage, for 0.1 s
    raise SystemExit(run(_app(*sys.argv[1:2])))
