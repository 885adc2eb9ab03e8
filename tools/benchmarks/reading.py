"""Reading Elec2 in each format, beside pandas, which loads it whole, and River, which streams."""

import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import pandas as pd
from river import stream

from pydynnn.streams import read
from tools.benchmarks.common import best_seconds, data_dir, print_table


def drain(open_rows, *arguments, **options):
    deque(open_rows(*arguments, **options), maxlen=0)


def files_and_peers(folder):
    zipped = data_dir() / "streams" / "elec2.csv.gz"
    arff = data_dir() / "electricity" / "elecNorm.arff"
    csv, jsonl, parquet = (folder / f"elec2.{suffix}" for suffix in ("csv", "jsonl", "parquet"))
    frame = pd.read_csv(zipped)
    frame.to_csv(csv, index=False)
    frame.to_json(jsonl, orient="records", lines=True)
    frame.to_parquet(parquet)
    converters = dict.fromkeys(frame.columns, float)
    river_csv = partial(drain, stream.iter_csv, target="label", converters=converters)
    return len(frame), {
        "CSV": (csv, pd.read_csv, river_csv),
        "gzipped CSV": (zipped, pd.read_csv, river_csv),
        "ARFF": (arff, None, partial(drain, stream.iter_arff, target="class")),
        "JSON Lines": (jsonl, partial(pd.read_json, lines=True), None),
        "Parquet": (parquet, pd.read_parquet, None),
    }


def measure(rows, path, pandas, river):
    jobs = {"ours": lambda: drain(read(path).chunks)}
    jobs |= {
        name: partial(peer, path) for name, peer in (("pandas", pandas), ("river", river)) if peer
    }
    seconds = best_seconds(jobs, rounds=3)
    ours = seconds["ours"]
    ratios = (
        f"{seconds[peer] / ours:.1f}" if peer in seconds else "" for peer in ("pandas", "river")
    )
    return f"{ours / rows * 1e6:.1f}", *ratios


def main():
    with tempfile.TemporaryDirectory() as folder:
        rows, cases = files_and_peers(Path(folder))
        print_table(
            ["Format", "µs a row", "pandas' time / ours", "River's time / ours"],
            ((name, *measure(rows, *case)) for name, case in cases.items()),
        )
