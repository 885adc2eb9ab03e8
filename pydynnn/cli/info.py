"""`pydynnn info`."""

import platform
from typing import Annotated

import numpy as np
import typer

from pydynnn import __version__, _core
from pydynnn.cli._output import print_json


def info(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the version, and the instruction set in use."""
    facts = {
        "version": __version__,
        "isa": _core.active_isa(),
        "supported_isas": _core.supported_isas(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
    }
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        print(f"{name:<16}{value if isinstance(value, str) else ', '.join(value)}")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pydynnn {__version__}")
        raise typer.Exit


def version_option(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass
