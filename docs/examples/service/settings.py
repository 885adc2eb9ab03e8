"""What the web workers and the learner agree on."""

import os
from datetime import timedelta
from pathlib import Path

import pydynnn as dn

REDIS_URL = os.environ["REDIS_URL"]
LOG = "payments"  # the Redis stream of payments and of their outcomes
REDIS_TIMEOUTS = {"socket_timeout": 2.0, "socket_connect_timeout": 2.0}  # then it counts as down
RETRY_SECONDS = 0.2
MAX_UNWRITTEN = 100_000  # the entries that a worker keeps in memory while Redis is down

FOLDER = Path(os.environ["MODEL_FOLDER"])
CHECKPOINT = FOLDER / "checkpoint.model"  # for the learner, with the rows that await an outcome
SNAPSHOT = FOLDER / "snapshot.model"  # for the workers, without them
PUBLISH_SECONDS = float(os.environ.get("PUBLISH_SECONDS", "5"))
POLL_SECONDS = 0.02  # how often a worker looks for new entries and a new snapshot

REVIEW_COST = 4.0  # in the currency of the amounts


def new_model() -> dn.StreamClassifier:
    """A payment that nobody has reported after a day counts as genuine."""
    return dn.StreamClassifier(
        categorical=["customer"], timeout=timedelta(days=1), default_label=False
    )
