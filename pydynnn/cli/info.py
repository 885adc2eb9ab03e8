"""`pydynnn info`."""

import platform
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from pydynnn import __version__, _core, load
from pydynnn.cli._output import print_json


def info(
    model_file: Annotated[Path | None, typer.Argument(metavar="[MODEL]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the version, and the instruction set in use; or how a saved MODEL reads each column."""
    facts: dict[str, Any] = {
        "version": __version__,
        "isa": _core.active_isa(),
        "supported_isas": _core.supported_isas(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
    }
    if model_file is not None:
        kinds = load(model_file).feature_kinds_.items()
        facts = {name if type(name) is str else repr(name): kind for name, kind in kinds}
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        shown = name if name.isprintable() else repr(name)
        print(f"{shown:<15} {value if isinstance(value, str) else ', '.join(value)}")
