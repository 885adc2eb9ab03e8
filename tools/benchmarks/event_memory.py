"""Small budgets, many models, and ids that never stop coming."""

import pickle
from collections.abc import Iterator

import numpy as np

import pydynnn as dn
from tools.benchmarks._events import as_dicts, event_stream, late_labels, log_loss
from tools.benchmarks.common import print_table, resident_mb

BUDGET, MODELS = 256_000, 10_000
MILLIONS, PART = 10, 50_000


def budgets() -> None:
    frame, labels = event_stream("hotel_cancel")
    rows, lines = as_dicts(frame), []
    for budget in (None, 1_000_000, BUDGET):
        model = dn.StreamClassifier(max_bytes=budget)
        loss = log_loss(late_labels(model, rows, labels))
        for row in range(len(rows) - 100, len(rows)):
            model.reveal(row, labels[row])
        saved = pickle.dumps(model)
        lines.append([f"`{budget}`", f"{loss:.4f}", f"{len(saved):,}"])
    print_table(["`max_bytes`", "Log loss on hotel_cancel", "Pickle, bytes"], lines)

    before = resident_mb()
    models = [pickle.loads(saved) for _ in range(MODELS)]
    for model in models:
        model.predict_one(rows[0])
        model.learn_one(rows[0], labels[0])
    gigabytes = (resident_mb() - before) * 2**20 / 1e9
    print(f"{MODELS:,} such models of {BUDGET:,} bytes take {gigabytes:.2f} GB\n")


def endless_ids() -> Iterator[list[str]]:
    """Each user lives for about 20,000 rows and has an effect; no session comes twice."""
    random, model = np.random.default_rng(0), dn.StreamClassifier()
    for million in range(MILLIONS):
        losses = []
        for start in range(million * 10**6, (million + 1) * 10**6, PART):
            numbers = start + np.arange(PART)
            users = numbers // 20 + random.integers(1000, size=PART)
            y = random.random(PART) < np.where(users * 2654435761 % 1009 < 505, 0.9, 0.1)
            pairs = zip(users.tolist(), numbers.tolist(), strict=True)
            rows = [{"user": f"u{user}", "session": f"s{number}"} for user, number in pairs]
            losses.append(dn.evaluate(model, (rows, y), delay=100).log_loss)
        if million in (0, 1, 4, MILLIONS - 1):
            skill = 100 * (1 - np.mean(losses) / np.log(2))
            yield [f"{million + 1}", f"{skill:.1f}", f"{resident_mb():.0f}"]


def main() -> None:
    print_table(["Million rows of new ids", "Skill in the last", "Resident MB"], endless_ids())
    budgets()
