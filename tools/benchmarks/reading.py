"""Reading files in chunks, beside pandas, which loads them whole, and River, which streams."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import stream

from pydynnn.streams import read
from tools.benchmarks.common import best_seconds, data_dir, print_table

Peer = Callable[[Path], object] | None
Case = tuple[str, Path, Peer, Peer]  # a title, the file, and how pandas and River read it


def drain(open_rows: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    deque(open_rows(*arguments, **options), maxlen=0)


def elec2(folder: Path) -> Iterator[Case]:
    zipped = data_dir() / "streams" / "elec2.csv.gz"
    arff = data_dir() / "electricity" / "elecNorm.arff"
    csv, jsonl, parquet = (folder / f"elec2.{suffix}" for suffix in ("csv", "jsonl", "parquet"))
    frame = pd.read_csv(zipped)
    frame.to_csv(csv, index=False)
    frame.to_json(jsonl, orient="records", lines=True)
    frame.to_parquet(parquet)
    converters = dict.fromkeys(frame.columns, float)
    river_csv = partial(drain, stream.iter_csv, target="label", converters=converters)
    yield "elec2, CSV", csv, pd.read_csv, river_csv
    yield "elec2, gzipped CSV", zipped, pd.read_csv, river_csv
    yield "elec2, ARFF", arff, None, partial(drain, stream.iter_arff, target="class")
    yield "elec2, JSON Lines", jsonl, partial(pd.read_json, lines=True), None
    yield "elec2, Parquet", parquet, pd.read_parquet, None


def long_and_wide(folder: Path) -> Iterator[Case]:
    long, wide = folder / "hotel.csv", folder / "wide.csv"
    hotel = pd.read_csv(data_dir() / "events" / "hotel_cancel.csv.gz", dtype=str)
    pd.concat([hotel, hotel]).to_csv(long, index=False)
    yield "hotel_cancel twice, CSV of 100,000 rows", long, pd.read_csv, None

    grocery = pd.read_parquet(data_dir() / "clocked" / "grocery_discount.parquet")
    grocery[:300_000].to_csv(folder / "grocery.csv", index=False)
    yield "grocery_discount, CSV of 300,000 rows", folder / "grocery.csv", pd.read_csv, None

    cells = np.random.default_rng(0).integers(1000, size=(20, 100_000))
    cells[:, -1] %= 2
    names = ",".join(f"x{column}" for column in range(cells.shape[1]))
    np.savetxt(wide, cells, "%d", ",", header=names, comments="")
    yield "CSV of 100,000 columns and 20 rows", wide, pd.read_csv, None


def line(title: str, path: Path, pandas: Peer, river: Peer) -> list[str]:
    peers = {"pandas": pandas, "river": river}
    jobs: dict[str, Callable[[], object]] = {"ours": lambda: drain(read(path).chunks)}
    jobs |= {name: partial(peer, path) for name, peer in peers.items() if peer}
    seconds = best_seconds(jobs, rounds=1 if "wide" in path.name else 7)
    ratios = (f"{seconds[name] / seconds['ours']:.2f}" if peers[name] else "" for name in peers)
    return [title, f"{1e3 * seconds['ours']:,.0f}", *ratios]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print_table(
            ["File", "ms", "pandas' time / ours", "River's time / ours"],
            (line(*case) for cases in (long_and_wide, elec2) for case in cases(Path(name))),
        )
