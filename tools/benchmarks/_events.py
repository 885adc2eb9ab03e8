"""The event streams, and the protocol by which every learner is scored on them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pydynnn import StreamClassifier
from tools.benchmarks.common import data_dir

STREAMS = (
    "flights_late",
    "hotel_cancel",
    "lending_club",
    "bank_marketing",
    "football",
    "houston_crime",
    "hacker_news",
    "sms_spam",
)
DELAY = 100  # rows before a label comes
WARM_UP = 1100  # rows that are not scored
FLOOR = 1e-4

Row = dict[str, Any]
Labels = NDArray[np.int64]
Likelihoods = NDArray[np.float64]  # the probability given to each row's true class


def event_stream(name: str) -> tuple[pd.DataFrame, Labels]:
    """Load a stream, with its classes numbered from 0."""
    frame = pd.read_csv(
        data_dir() / "events" / f"{name}.csv.gz", keep_default_na=False, na_values=[""]
    )
    for column in {"time", "label_time"} & set(frame):
        frame[column] = pd.to_datetime(frame[column])
    return frame, np.unique(frame.pop("label"), return_inverse=True)[1]


def as_dicts(frame: pd.DataFrame) -> list[Row]:
    """Give rows as a service has them: plain Python values, and no key for an empty cell."""
    return [
        {
            name: value.to_pydatetime() if isinstance(value, datetime) else value
            for name, value in row.items()
            if value == value
        }
        for row in frame.to_dict("records")
    ]


def late_labels(model: StreamClassifier, rows: Sequence[Row], labels: Labels) -> Likelihoods:
    """Predict each row, and give its label DELAY rows later."""
    truths, given = labels.tolist(), []
    for i, row in enumerate(rows):
        given.append(model.predict_proba_one(row).get(truths[i], 0.0))
        model.observe(row, i)
        if i >= DELAY:
            model.reveal(i - DELAY, truths[i - DELAY])
    return np.array(given)


def log_loss(likelihoods: Likelihoods) -> float:
    return float(-np.log(np.maximum(likelihoods[WARM_UP:], FLOOR)).mean())


def constant_loss(labels: Labels) -> float:
    """Give the log loss of the best constant, chosen with hindsight."""
    scored = labels[WARM_UP:]
    return log_loss((np.bincount(scored, minlength=labels.max() + 1) / len(scored))[labels])


def skill(loss: float, labels: Labels) -> float:
    return 100 * (1 - loss / constant_loss(labels))
