import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from pydynnn.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run the command in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["pydynnn", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def frame(tmp_path):
    """Rows whose label needs both a number and a category. They are also in data.csv."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"size": random.random(600).round(3), "noise": random.random(600).round(3)}
    )
    frame["colour"] = random.choice(["red", "blue"], 600)
    frame["y"] = np.where(
        frame["size"] > np.where(frame["colour"] == "red", 0.2, 0.8), "up", "down"
    )
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame
