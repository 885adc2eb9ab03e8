"""`pydynnn evaluate` on a CSV file beside Vowpal Wabbit's own driver, as whole processes.

Vowpal Wabbit gets its own format, with a token for each column and for the hour and the weekday.
Writing that file is not timed. Both may use a second core to read.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from tools.benchmarks.common import data_dir, print_table

ROUNDS = 3


def write_files(folder: Path, rows: int | None) -> int:
    frame = pd.read_parquet(data_dir() / "clocked" / "grocery_discount.parquet")[:rows]
    frame.to_csv(folder / "rows.csv", index=False)
    times = frame.pop("time").dt
    lines = frame.pop("label").map({0: "-1 |", 1: "1 |"})
    for name, column in frame.assign(hour=times.hour, weekday=times.weekday).items():
        lines += f" {name}=" + column.astype(str).fillna("").str.replace(r"[\s|:]", "_", regex=True)
    (folder / "rows.vw").write_text("\n".join(lines) + "\n")
    return len(frame)


def run(arguments: str, folder: Path) -> tuple[float, float, str]:
    """Run a module, and give its seconds by the wall clock and on all cores, and its output."""
    before, start = os.times(), time.perf_counter()
    command = [sys.executable, "-m", *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    wall, after = time.perf_counter() - start, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4]), done.stdout


def main(rows: int | None = None, rounds: int = ROUNDS) -> None:
    commands = {
        "pydynnn": "pydynnn evaluate rows.csv --json",
        "Vowpal Wabbit": "vowpalwabbit -d rows.vw -b 24 --loss_function logistic --quiet",
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = write_files(Path(folder), rows)
        turns = [{k: run(v, Path(folder)) for k, v in commands.items()} for _ in range(rounds)]
    best = {name: [min(turn[name][i] for turn in turns) for i in (0, 1)] for name in commands}
    ours, theirs = best.values()
    print_table(
        [f"grocery_discount, {rows:,} rows", "µs a row by the wall clock", "µs of CPU time a row"],
        [
            *([name, *(f"{1e6 * s / rows:.2f}" for s in taken)] for name, taken in best.items()),
            ["Its time / ours", *(f"{t / o:.2f}" for o, t in zip(ours, theirs, strict=True))],
        ],
    )
    result = json.loads(turns[0]["pydynnn"][2])
    print(f"Our log loss is {result['log_loss']:.4f}.")
    print(f"Of our wall clock, {1e6 / result['rows_per_second']:.2f} µs a row are in the model.")
