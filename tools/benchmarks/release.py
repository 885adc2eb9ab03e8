"""The default classifier's time for a dense row, against that of the last release.

The release is built from the git history, unless PYDYNNN_RELEASE names a folder that holds it. The
two take turns in processes of their own. Each thousand rows count with their best time of all
rounds, which keeps a busy spell out of the figure.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tools.benchmarks.common import STREAMS, print_table, real_stream
from tools.checks.released_files import build_release

ROUNDS = 7

# Both builds must run the same code, and the release has another package called `tools`.
TIMER = """
import pickle, sys, time
import pydynnn

def one_by_one(model, X, y):
    for x, label in zip(X, y.tolist()):
        model.predict_one(x)
        model.learn_one(x, label)

X, y = pickle.load(sys.stdin.buffer)
pydynnn.StreamClassifier().partial_fit(X[:10], y[:10])  # whatever it imports is not timed
times = []
for run in one_by_one, pydynnn.StreamClassifier.partial_fit:
    model = pydynnn.StreamClassifier()
    for start in range(0, len(y), 1000):
        began = time.perf_counter()
        run(model, X[start : start + 1000], y[start : start + 1000])
        times.append(time.perf_counter() - began)
pickle.dump(times, sys.stdout.buffer)
"""


def timed(build: Path, stream: bytes) -> NDArray[np.float64]:
    command = [sys.executable, "-c", TIMER]
    done = subprocess.run(command, input=stream, stdout=subprocess.PIPE, cwd=build, check=True)
    return np.reshape(pickle.loads(done.stdout), (2, -1))


def line(name: str, release: Path) -> list[str]:
    X, y = real_stream(name)
    stream = pickle.dumps((X, y))
    with tempfile.TemporaryDirectory() as elsewhere:
        rounds = [[timed(b, stream) for b in (release, Path(elsewhere))] for _ in range(ROUNDS)]
    old, new = 1e6 * np.min(rounds, axis=0).sum(axis=-1) / len(y)
    cells = [f"{new[0]:.2f}", f"{old[0] / new[0]:.2f}x", f"{new[1]:.2f}", f"{old[1] / new[1]:.2f}x"]
    return [name, *cells]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        release = Path(os.environ.get("PYDYNNN_RELEASE") or build_release(Path(folder)))
        print_table(
            ["Stream", "Row by row, µs", "Speed-up", "`partial_fit`, µs", "Speed-up"],
            (line(name, release) for name in STREAMS),
        )
