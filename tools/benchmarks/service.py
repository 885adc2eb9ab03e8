"""What a long-running service cares about: import time, and memory over many calls and rows."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import pydynnn as dn
from pydynnn.models import BY_NAME, by_name
from tools.benchmarks.common import best_seconds, print_table, resident_mb

MODELS = ("stream", "qpso", "diverse", "ddd")


def import_times() -> None:
    def importing(module: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    best = best_seconds(
        {name: importing(name) for name in ("numpy", "pydynnn")}, 15, time.perf_counter
    )
    print_table(
        ["`import numpy`, ms", "`import pydynnn`, ms", "Difference"],
        [[f"{1e3 * s:.0f}" for s in (*best.values(), best["pydynnn"] - best["numpy"])]],
    )


def million_calls(name: str) -> list[str]:
    """Ten kinds of call, four of them failing, with text, late labels and unanswered rows."""
    # The budget lets the table of tokens fill before the count starts.
    budget = {"max_bytes": 2_000_000} if name == "stream" else {}
    model = BY_NAME[name](max_waiting=1000, **budget)
    number, text, label, key = float("1.25"), "".join(["te", "xt"]), "".join(["ye", "s"]), 10**30
    row, bad_row = {"number": number, "text": text}, {"number": 1j}
    watched = (number, text, label, key, row, bad_row, model)
    failing: list[Callable[[], object]] = [
        lambda: model.learn_one(bad_row, label),
        lambda: model.learn_one(row, number),
        lambda: model.observe(row, number),  # type: ignore[arg-type]
        lambda: model.partial_fit([row, bad_row], [label, label]),
    ]

    def calls(start: int, stop: int) -> None:
        for step in range(start, stop):
            model.predict_one(row)
            model.predict_proba_one(row)
            model.learn_one({"number": step % 7, "id": f"user {step}"}, label if step % 3 else "no")
            model.observe(row, f"never answered {step}")
            model.observe(row, key)
            model.reveal(key, label)
            for call in failing:
                with contextlib.suppress(ValueError, TypeError):
                    call()
            if step % 5000 == 0:
                model.save(Path(folder) / "model")
                dn.load(Path(folder) / "model").predict([row])

    with tempfile.TemporaryDirectory() as folder:
        calls(0, 30_000)  # until windows, archives and the waiting rows are full
        memory, blocks = resident_mb(), sys.getallocatedblocks()
        references = sum(map(sys.getrefcount, watched))
        calls(30_000, 130_000)
        growth = resident_mb() - memory, sys.getallocatedblocks() - blocks
        references = sum(map(sys.getrefcount, watched)) - references
    return [name, f"{growth[0]:+.1f}", f"{growth[1]:+d}", f"{references:+d}"]


def ten_million_rows(name: str) -> list[str]:
    memory: dict[int, float] = {}

    class Endless(dn.streams.Stream):
        def chunks(self, rows: int = 4000) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            rng = np.random.default_rng(0)
            for start in range(0, 10_000_000, rows):
                X = rng.random((rows, 8))
                yield X, X[:, start // 100_000 % 8] > 0.5

    def note(rows: int) -> None:
        if rows in (1_000_000, 10_000_000):
            memory[rows] = resident_mb()

    dn.evaluate(by_name(name), Endless(), delay=100, progress=note)
    return [name, *(f"{megabytes:.1f}" for megabytes in memory.values())]


def main() -> None:
    import_times()
    print_table(
        ["Over a million calls", "Resident MB", "Python blocks", "References"],
        map(million_calls, MODELS),
    )
    print_table(
        ["Resident MB in `evaluate`", "After 1,000,000 rows", "After 10,000,000"],
        map(ten_million_rows, ("stream", "qpso")),
    )
