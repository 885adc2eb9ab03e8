"""What error codes cost, against NaN in their place.

python -m tools.benchmarks.error_codes [--model NAME] [--rows N]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

import pydynnn as dn
from pydynnn.models import by_name
from tools.benchmarks.common import STREAMS, print_table, real_stream

Mask = NDArray[np.bool_]


def scattered(rng: np.random.Generator, shape: tuple[int, ...], share: float = 0.1) -> Mask:
    return rng.random(shape) < share


def outages(rng: np.random.Generator, shape: tuple[int, ...]) -> Mask:
    """Each column is out for a tenth of the time, 200 rows at once."""
    return (np.arange(shape[0])[:, None] + rng.integers(2000, size=shape[1])) % 2000 < 200


# 123456 is on no list of codes, and has to be recognised from the data.
FAULTS: dict[str, tuple[Callable[..., Mask], list[float]]] = {
    "-9999 in 2 %": (partial(scattered, share=0.02), [-9999]),
    "-9999 in 10 %": (scattered, [-9999]),
    "999, -999, 65535 in 10 %": (scattered, [999, -999, 65535]),
    "123456 in 10 %": (scattered, [123456]),
    "2**31 - 1 in outages": (outages, [2**31 - 1]),
    "123456 in outages": (outages, [123456]),
}


def accuracy(model: dn.Classifier, X: NDArray[np.float64], y: NDArray[np.int64]) -> float:
    return 100 * dn.evaluate(model, (X, y)).accuracy


def row_of(stream: str, name: str, rows: int) -> Iterator[str]:
    X, y = (part[:rows] for part in real_stream(stream))
    yield stream
    for where, codes in FAULTS.values():
        rng = np.random.default_rng(0)
        mask = where(rng, X.shape)
        coded = np.where(mask, rng.choice(codes, X.shape), X)
        gaps = np.where(mask, np.nan, X)
        yield f"{accuracy(by_name(name), coded, y) - accuracy(by_name(name), gaps, y):+.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="stream")
    parser.add_argument("--rows", type=int, default=100_000, help="of each stream, at most")
    arguments, _ = parser.parse_known_args()  # the rest may be the names of benchmarks
    print_table(
        ["Stream", *FAULTS],
        (list(row_of(stream, arguments.model, arguments.rows)) for stream in STREAMS),
    )


if __name__ == "__main__":
    main()
