"""Draws docs/figures/accuracy-vs-time.png. The peers take some minutes, and are then cached."""

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from river import preprocessing

import pydynnn as dn
from tools.benchmarks import _peers
from tools.benchmarks.common import STREAMS, print_table, real_stream
from tools.benchmarks.default_speed import FOREST, OURS, elec2_timings

PICTURE = Path(__file__).parents[2] / "docs" / "figures" / "accuracy-vs-time.png"

Points = dict[str, tuple[float, float]]  # microseconds a row, and accuracy in percent


def peer_accuracy(name: str, make: Callable[[int], Any], scaled: bool = False) -> float:
    def run(stream: str) -> dn.Result:
        X, y = real_stream(stream)
        if scaled:  # online, and not counted in the peer's time
            scaler, rows = preprocessing.StandardScaler(), []
            for row in X.tolist():
                x = dict(enumerate(row))
                scaler.learn_one(x)
                rows.append(list(scaler.transform_one(x).values()))
            X = np.array(rows)
        return dn.evaluate(make(int(y.max()) + 1), (X, y))

    results = [_peers.cached(f"{name} {s}", partial(run, s)) for s in STREAMS]
    return mean_accuracy(results)


def mean_accuracy(results: list[dn.Result]) -> float:
    return 100 * float(np.array([result.accuracy for result in results], dtype=float).mean())


def draw(measured: Points, quoted: Points) -> None:
    figure = Figure(figsize=(8, 4.2), dpi=130, layout="constrained")
    ax = figure.subplots()
    for name, (time, accuracy) in (measured | quoted).items():
        ours = name.startswith("pydynnn")
        colour = "tab:red" if ours else "dimgray"
        fill = "none" if name in quoted else colour
        ax.plot(
            time, accuracy, "o", color=colour, markerfacecolor=fill, markersize=11 if ours else 8
        )
        below = name.startswith(("MOA adaptive", "MOA SAM", "Vowpal"))
        ax.annotate(
            textwrap.fill(name, 16),
            (time, accuracy),
            xytext=(0, -9 if below else 9),
            textcoords="offset points",
            ha="center",
            va="top" if below else "bottom",
            fontsize=10 if ours else 8.5,
            fontweight="bold" if ours else "normal",
            color=colour,
        )
    hollow = "Not measured in this run: quoted, with the\ntime scaled by that of River's forest"
    ax.plot([], [], "o", color="dimgray", markerfacecolor="none", label=hollow)
    ax.legend(loc="lower right", fontsize=8, frameon=False)
    ax.set_xscale("log")
    ax.margins(x=0.13, y=0.2)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_xlabel("Microseconds to predict and learn a row of Elec2, from Python")
    ax.set_ylabel("Mean accuracy on eight real streams, %")
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PICTURE)


def main() -> None:
    ours = mean_accuracy([dn.evaluate(dn.StreamClassifier(), real_stream(s)) for s in STREAMS])
    accuracies = {
        FOREST: peer_accuracy("forest", lambda _: _peers.river_forest()),
        "River Hoeffding tree": peer_accuracy("tree", lambda _: _peers.hoeffding_tree()),
        "Vowpal Wabbit `--nn 10`": peer_accuracy("vowpal", _peers.VowpalNetwork, scaled=True),
    }
    timings = elec2_timings()
    measured = {"pydynnn StreamClassifier": (timings[OURS].mean, ours)} | {
        name.replace("`", ""): (timings[name].mean, value) for name, value in accuracies.items()
    }
    slower = timings[FOREST].mean / _peers.QUOTED[FOREST][1]
    quoted = {
        name: (slower * time, float(np.mean(figures)))
        for name, (figures, time) in _peers.QUOTED.items()
        if name != FOREST
    }
    draw(measured, quoted)
    print_table(
        ["Learner", "µs a row", "Mean accuracy, %"],
        ([name, f"{time:.1f}", f"{accuracy:.1f}"] for name, (time, accuracy) in measured.items()),
    )
