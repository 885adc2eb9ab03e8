import numpy as np
import pandas as pd
import pytest


class Spy:
    """A model in River's style that notes what it is shown, and in what order."""

    def __init__(self):
        self.calls = []

    def predict_one(self, x):
        self.calls.append(("predict", x, None))

    def learn_one(self, x, y):
        self.calls.append(("learn", x, y))


@pytest.fixture
def spy():
    return Spy()


@pytest.fixture
def orders():
    """Rows about a minute apart, some at the same time. A label of 1 comes much sooner than a 0."""

    def orders(rows=1500):
        random = np.random.default_rng(0)
        frame = pd.DataFrame({"id": np.arange(rows), "price": random.random(rows).round(3)})
        frame["shop"] = random.choice(["north", "south", "corner shop"], rows)
        minutes = random.integers(0, 3, rows).cumsum()
        frame["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(minutes, "min")
        chance = np.where(frame["shop"] == "north", frame["price"], 0.2)
        y = (random.random(rows) < chance).astype(int)
        wait = random.integers(0, np.where(y, 30, 300))
        frame["known"] = frame["time"] + pd.to_timedelta(wait, "min")
        return frame, y

    return orders
