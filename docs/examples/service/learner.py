"""The one learner. It follows the log, and publishes the model with its place in the log.

    python learner.py

The model depends on the log alone, so a learner that is killed and restarted loses nothing.
"""

import fcntl
import json
import logging
import sys
import time

import settings
from redis import Redis

import pydynnn as dn

START = "0-0"


def apply(model: dn.Classifier, entry_id: str, entry: dict[bytes, bytes]) -> None:
    # An entry's id starts with the time in milliseconds, which is the same in every replay.
    seconds = int(entry_id.partition("-")[0]) / 1000
    try:
        key = entry[b"id"].decode()
        if b"row" in entry:
            model.observe(json.loads(entry[b"row"]), key, time=seconds)
        else:
            model.reveal(key, json.loads(entry[b"fraud"]), time=seconds)
    except (KeyError, TypeError, ValueError) as error:
        # A refused call has changed nothing. Stopping would only meet it again after a restart.
        logging.warning("skipped entry %s: %r", entry_id, error)


def publish(model: dn.Classifier, offset: str, redis: Redis) -> None:
    # The offset is inside the file, so that no kill can come between the model and its offset.
    model.save(settings.CHECKPOINT, metadata={"offset": offset})
    model.save(settings.SNAPSHOT, metadata={"offset": offset}, waiting=False)
    redis.xtrim(settings.LOG, minid=offset)


def follow(redis: Redis) -> None:
    if settings.CHECKPOINT.exists():
        model = dn.load(settings.CHECKPOINT)
        offset = model.metadata["offset"]
    else:
        model, offset = settings.new_model(), START
    logging.info("following the log from %s", offset)
    published, due = None, 0.0
    while True:
        for _, entries in redis.xread({settings.LOG: offset}, count=500, block=100):
            for entry_id, entry in entries:
                offset = entry_id.decode()
                apply(model, offset, entry)
        if offset != published and time.monotonic() >= due:
            publish(model, offset, redis)
            published, due = offset, time.monotonic() + settings.PUBLISH_SECONDS


def main() -> None:
    logging.basicConfig(level=logging.INFO)
    settings.FOLDER.mkdir(parents=True, exist_ok=True)
    with open(settings.FOLDER / "learner.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # which a kill releases
        except BlockingIOError:
            sys.exit(f"another learner is using {settings.FOLDER}")
        for unfinished in settings.FOLDER.glob(".pydynnn-*.partial"):
            unfinished.unlink()
        follow(Redis.from_url(settings.REDIS_URL))


if __name__ == "__main__":
    main()
