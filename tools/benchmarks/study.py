"""Wall time of the swarm study's --quick, and of two jobs against one. Needs two idle cores."""

import subprocess
import sys
import time
from functools import partial
from tempfile import TemporaryDirectory

from pydynnn import study
from tools.benchmarks.common import best_seconds, data_dir, print_table


def quick_study() -> None:
    with TemporaryDirectory() as folder:
        file = data_dir() / "electricity" / "elec2.data"
        command = ["study", "swarm", "--quick", "--out", folder, "--electricity", file]
        subprocess.run([sys.executable, "-m", "pydynnn", *command], check=True, capture_output=True)


def main() -> None:
    # The full study's tasks, in four of its shorter scenarios. Starting the workers is included.
    experiment = partial(study.run, "sphere", ["A2", "B3", "C3", "C4"])
    jobs = {"one": partial(experiment, jobs=1), "two": partial(experiment, jobs=2)}
    seconds = best_seconds(jobs | {"quick": quick_study}, rounds=1, clock=time.perf_counter)
    print_table(
        ("Work", "Seconds", "Against one job"),
        [
            ("`study swarm --quick`, every core", f"{seconds['quick']:.1f}", ""),
            ("960 runs on the sphere, one job", f"{seconds['one']:.1f}", ""),
            (
                "The same, two jobs",
                f"{seconds['two']:.1f}",
                f"{seconds['one'] / seconds['two']:.2f}",
            ),
        ],
    )
