"""Append past payments and outcomes to the log, so that the model does not start from nothing.

    python warm_start.py past.jsonl

Each line is the body of a request to /payments or /outcomes, with its `time`.
"""

import json
import sys
from pathlib import Path

import log
import settings
from events import Outcome, Payment
from redis import Redis


def entry_of(line: str) -> log.Entry:
    body = json.loads(line)
    if "time" not in body:
        raise ValueError("it has no time")
    return (Outcome if "fraud" in body else Payment).model_validate(body).entry()


def main(path: str) -> None:
    entries = []
    with Path(path).open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            try:
                entries += [entry_of(line)] if line.strip() else []
            except (TypeError, ValueError) as error:
                sys.exit(f"nothing was appended, because of line {number}: {error}")
    entries.sort(key=lambda entry: float(entry["time"]))
    pipeline = Redis.from_url(settings.REDIS_URL).pipeline(transaction=False)
    for entry in entries:
        pipeline.xadd(settings.LOG, entry)
        if len(pipeline) == log.BATCH:
            pipeline.execute()
    pipeline.execute()
    print(f"appended {len(entries):,} entries")


if __name__ == "__main__":
    main(*sys.argv[1:])
