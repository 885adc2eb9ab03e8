"""Fuzz `pydynnn.load` with files whose checksum is good and whose content is not.

    tools/checks/sanitized.sh python -m tools.fuzz.model_loader --seconds 600

A file must be refused with ValueError, or give a model that goes on working.
"""

import argparse
import copy
import random
import struct
import time
from collections import Counter
from typing import Any

from pydynnn.models import _file
from pydynnn.models.base import _from_bytes
from tests.contract.models import MODELS
from tests.contract.rows import messy

PAIRS = list(messy(700))
ODD_WORDS = [
    *(struct.pack("<I", word) for word in (0, 1, 2, 15, 16, 255, 2**16, 2**31 - 1, 2**32 - 1)),
    *(struct.pack("<f", value) for value in (-1, 3e38, -3e38, 1e-42, float("inf"))),
    *(struct.pack("<d", value) for value in (-1, 1e308, -1e308, 1e-320, float("nan"))),
    b"\xff" * 8,
]
ODD_JSON = [None, True, -1, 0, 1, 2, 17, 10**4, 2**31, 2**64, 0.5, 1e300, "", "qpso", [], {}, [[]]]


def seeds() -> list[tuple[Any, bytes, list[int]]]:
    """Models at several ages, each with the places in its state that look like counts."""
    found = []
    for entry in MODELS.values():
        model = entry.make()
        for row, (x, _) in enumerate(PAIRS):
            if row in (0, 9, 130, 613):
                header, state = _file.unpack(model._to_bytes())
                data = bytes(state)
                small = [
                    i for i in range(len(data) - 3) if data[i] and not any(data[i + 2 : i + 4])
                ]
                found.append((header, data, small or [0]))
            model.observe(x, row)
            model.reveal(row - 3, PAIRS[row - 3][1])
    return found


def mutate_state(rng: random.Random, state: bytes, counts: list[int]) -> bytes:
    data = bytearray(state)
    for _ in range(rng.choice((1, 1, 1, 2, 8))):
        place = min(rng.choice((rng.choice(counts), rng.randrange(len(state)))), len(data) - 1)
        kind = rng.random()
        if kind < 0.5:
            word = rng.choice(ODD_WORDS)
            data[place : place + len(word)] = word
        elif kind < 0.95:
            data[place] = (data[place] + rng.choice((1, -1, 16, rng.randrange(256)))) % 256
        else:
            data[place : place + rng.randrange(9)] = rng.randbytes(1 + rng.randrange(9))
    return bytes(data)


def mutate_header(rng: random.Random, header: Any) -> Any:
    header = node = copy.deepcopy(header)
    while True:
        key = rng.choice(list(node)) if isinstance(node, dict) else rng.randrange(len(node))
        if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.9:
            node = node[key]
        elif rng.random() < 0.1:
            del node[key]
            return header
        else:
            node[key] = rng.choice(ODD_JSON)
            return header


def try_file(content: bytes, rng: random.Random) -> str:
    try:
        model = _from_bytes(content)
    except ValueError:
        return "refused"
    try:
        for key in (6, 127, 610):
            model.reveal(key, "x")
        model.partial_fit(*zip(*PAIRS[-rng.choice((3, 30, 300)) :], strict=True))
        assert abs(sum(model.predict_proba_one(PAIRS[0][0]).values()) - 1) < 1e-9
        model._to_bytes()
    except (ValueError, TypeError):  # its labels or columns are now other ones, or it overflowed
        return "loaded, then refused a call"
    return "loaded and worked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, files, outcomes = random.Random(arguments.seed), seeds(), Counter[str]()
    end = time.process_time() + arguments.seconds
    while time.process_time() < end:
        header, state, counts = rng.choice(files)
        if rng.random() < 0.15:
            header = mutate_header(rng, header)
        else:
            state = mutate_state(rng, state, counts)
        outcomes[try_file(_file.pack(header, state), rng)] += 1
    print(f"{outcomes.total():,} files and no crash: {dict(outcomes)}")


if __name__ == "__main__":
    main()
