"""Vowpal Wabbit and a refitted LightGBM on the event streams.

Both are given what `StreamClassifier` works out for itself: the hour, weekday and month, and which
columns hold words.
"""

import re
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from vowpalwabbit import Workspace

from tools.benchmarks._events import DELAY, WARM_UP, Labels, Likelihoods, event_stream, log_loss
from tools.benchmarks._peers import cached

TEXT_COLUMNS = ("title", "url", "text")
FIRST_FIT = WARM_UP - DELAY

_WORD = re.compile(r"\w+|[^\w\s|:]")
_RESERVED = re.compile(r"[\s|:]")


def _prepared(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Give the numbers, the categories and the texts."""
    texts = frame[[name for name in frame if name in TEXT_COLUMNS]].fillna("")
    rest, calendar = frame.drop(columns=[*texts, "time"], errors="ignore"), {}
    if "time" in frame:
        time = frame["time"].dt
        calendar = {"hour": time.hour, "weekday": time.day_of_week, "month": time.month}
    categories = rest.select_dtypes(exclude="number").fillna("none").assign(**calendar)
    return rest.select_dtypes("number"), categories.astype(str), texts


def wabbit_lines(frame: pd.DataFrame) -> list[str]:
    """Namespace `a` has the categories and each number's decile, and `w` the words."""
    numbers, categories, texts = _prepared(frame)
    for name, column in numbers.items():
        edges = np.unique(column[:FIRST_FIT].quantile(np.arange(1, 10) / 10))
        categories[name] = np.searchsorted(edges, column).astype(str)
    lines = []
    for values, passages in zip(categories.to_numpy().tolist(), texts.to_numpy(), strict=True):
        line = "|a " + " ".join(f"{i}={_RESERVED.sub('_', v)}" for i, v in enumerate(values))
        words = [f"{i}{w}" for i, text in enumerate(passages) for w in _WORD.findall(text.lower())]
        lines.append(f"{line} |w {' '.join(words)}" if words else line)
    return lines


def wabbit(classes: int, options: str = "") -> Workspace:
    problem = "--link logistic" if classes == 2 else f"--oaa {classes} --probabilities"
    return Workspace(f"--quiet -b 22 --loss_function logistic {problem} {options}")


def wabbit_labels(labels: Labels) -> list[int]:
    return (2 * labels - 1 if labels.max() == 1 else labels + 1).tolist()


def vowpal_wabbit(frame: pd.DataFrame, labels: Labels, options: str) -> Likelihoods:
    lines, classes, taught = wabbit_lines(frame), labels.max() + 1, wabbit_labels(labels)
    workspace, given = wabbit(classes, options), np.zeros(len(labels))
    for row, line in enumerate(lines):
        answer = workspace.predict(line)
        given[row] = ([1 - answer, answer] if classes == 2 else answer)[labels[row]]
        if row >= DELAY:
            workspace.learn(f"{taught[row - DELAY]} {lines[row - DELAY]}")
    workspace.finish()
    return given


def refitted_lightgbm(frame: pd.DataFrame, labels: Labels) -> Likelihoods:
    """Refit whenever the labelled rows grow by a tenth or by 2,000, stopping early on a tenth."""
    numbers, categories, texts = _prepared(frame)
    codes = [pd.factorize(categories[name])[0] for name in categories]
    X = np.column_stack([*codes, numbers]).astype(np.float64)
    if len(texts.columns):
        words = HashingVectorizer(
            n_features=2**14, token_pattern=_WORD.pattern, binary=True, norm=None
        )
        X = sparse.hstack([X, *(words.transform(texts[name]) for name in texts)], format="csr")
    classes = labels.max() + 1
    settings = {"objective": "binary"} if classes == 2 else {"objective": "multiclass"}
    settings |= {"num_class": 1 if classes == 2 else classes, "num_threads": 1, "verbose": -1}
    given, random, known = np.zeros(len(labels)), np.random.default_rng(0), FIRST_FIT
    while known + DELAY < len(labels):
        held = random.random(known) < 0.1
        train = lightgbm.Dataset(
            X[:known][~held], labels[:known][~held], categorical_feature=list(range(len(codes)))
        )
        booster = lightgbm.train(
            settings | {"learning_rate": 0.1},
            train,
            num_boost_round=500,
            valid_sets=[train.create_valid(X[:known][held], labels[:known][held])],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        step = min(known // 10, 2000)
        served = slice(known + DELAY, known + DELAY + step)
        scores = booster.predict(X[served], num_threads=1)
        scores = np.column_stack([1 - scores, scores]) if classes == 2 else scores
        given[served] = scores[np.arange(len(scores)), labels[served]]
        known += step
    return given


PEERS: dict[str, Callable[[pd.DataFrame, Labels], Likelihoods]] = {
    "LightGBM, refitted": refitted_lightgbm,
    "Vowpal Wabbit": partial(vowpal_wabbit, options=""),
    "Vowpal Wabbit, `-l 0.2`": partial(vowpal_wabbit, options="-l 0.2"),
    "Vowpal Wabbit, `-l 1`": partial(vowpal_wabbit, options="-l 1"),
    "Vowpal Wabbit, `-q aa -l 0.2`": partial(vowpal_wabbit, options="-q aa -l 0.2"),
}


def peer_loss(peer: str, stream: str) -> float:
    name = "".join(filter(str.isalnum, peer))
    return cached(
        f"{name} {stream} lightgbm-{lightgbm.__version__}",
        lambda: log_loss(PEERS[peer](*event_stream(stream))),
    )
