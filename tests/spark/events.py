from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

START = datetime(2026, 3, 2, tzinfo=UTC)


def orders(rows, labels=(False, True), tenants=("a", "b", None), key=str):
    """Rows of every kind of column, a minute apart. Most get a label within half an hour."""
    random, events = np.random.default_rng(0), []
    for number in range(rows):
        price, time = random.normal(), START + timedelta(minutes=number)
        roles = {"tenant": tenants[number % len(tenants)], "id": key(number)}
        features = {
            "price": None if number % 17 == 5 else price,
            "user": 2**60 + int(random.integers(30)),
            "shop": f"shop {random.integers(4)}",
            "gift": bool(number % 2),
            "tags": ["new", "sale"][: number % 3],
            "address": {"floor": number % 5},
            "placed": time,
        }
        events.append(roles | {"time": time, "label": None} | features)
        if number % 10:
            late = time + timedelta(seconds=random.uniform(1, 1800))
            label = labels[int(np.clip(price + len(labels) / 2, 0, len(labels) - 1))]
            events.append(roles | {"time": late, "label": label} | dict.fromkeys(features))
    return pa.Table.from_pylist(sorted(events, key=lambda event: event["time"]))


def changed(events, position, **values):
    rows = events.to_pylist()
    rows[position] |= values
    return pa.Table.from_pylist(rows, events.schema)
