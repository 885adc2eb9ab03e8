"""This core's peak float32 arithmetic on each instruction set. It needs a C compiler."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from tools.benchmarks.common import best_seconds, each_isa, print_table

FLAGS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mfma", "-mavx512f", "-mavx512dq"],
}
LANES = {"avx2": 8, "avx512": 16}
ROUNDS = 200_000


@cache
def spinner(isa: str) -> Callable[[], float]:
    """Compile a job of about half a millisecond that returns its count of operations."""
    source = Path(__file__).with_suffix(".c")
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder) / f"{isa}.so")
        options = ["-O3", "-ffp-contract=fast", "-shared", "-fPIC", *FLAGS.get(isa, [])]
        include = f"-I{source.parents[2] / 'csrc'}"
        compiler = os.environ.get("CC", "cc").split()
        subprocess.run([*compiler, *options, include, source, "-o", library], check=True)
        spin = ctypes.CDLL(library).spin
    spin.restype = ctypes.c_double
    sink = ctypes.c_float()
    return lambda: spin(ctypes.c_long(ROUNDS), ctypes.c_float(0.5), ctypes.byref(sink))


@cache
def peak_flops(isa: str) -> float:
    """Give the operations a second, counting a multiply-add as two."""
    spin = spinner(isa)
    return spin() / best_seconds({isa: spin}, rounds=200)[isa]


def peak_instructions(isa: str) -> float:
    """Give the vector arithmetic instructions a second. SSE2 needs two for a multiply-add."""
    return peak_flops(isa) / LANES.get(isa, 4) / (1 if isa == "sse2" else 2)


def main() -> None:
    print_table(
        ["Instruction set", "GFLOP/s", "Vector instructions per ns"],
        (
            (isa, f"{peak_flops(isa) / 1e9:.0f}", f"{peak_instructions(isa) / 1e9:.2f}")
            for isa in each_isa()
        ),
    )
