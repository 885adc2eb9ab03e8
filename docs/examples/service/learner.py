"""The one learner. It follows the log, and publishes the model with its place in the log.

    python learner.py

The model depends on the log alone, so a learner that is killed and restarted loses nothing.
"""

import argparse
import fcntl
import logging
import sys
import time

import log
import settings
from redis import Redis, RedisError

import pydynnn as dn


class Learner:
    def __init__(self, redis: Redis, skip_missing: bool) -> None:
        self.redis, self.skip_missing = redis, skip_missing
        if settings.CHECKPOINT.exists():
            self.model = dn.load(settings.CHECKPOINT)
            self.offset = self.model.metadata["offset"]
        else:
            self.model, self.offset = settings.new_model(), log.START
        self.published, self.due = None, 0.0

    def follow(self) -> None:
        logging.info("following the log from %s", self.offset)
        is_down = False
        while True:
            try:
                self.step()
                is_down = False
            except RedisError as error:
                if not is_down:
                    logging.warning("waiting for Redis: %r", error)
                is_down = True
                time.sleep(settings.RETRY_SECONDS)

    def step(self) -> None:
        entries = self.next_entries()
        for entry_id, entry in entries:
            log.apply(self.model, entry_id, entry)
            self.offset = entry_id.decode()
        if self.offset != self.published and time.monotonic() >= self.due:
            self.publish()
        if not entries:
            # Only to wait. The shape of this reply depends on the protocol, unlike XRANGE's.
            self.redis.xread({settings.LOG: self.offset}, count=1, block=100)

    def next_entries(self) -> list[tuple[bytes, dict[bytes, bytes]]]:
        """Trimming keeps the entry at the offset. While it is there, none after it is missing."""
        entries = self.redis.xrange(settings.LOG, self.offset, count=log.BATCH)
        if entries and entries[0][0].decode() == self.offset:
            return entries[1:]
        self.offset = self.place_to_go_on()
        return self.redis.xrange(settings.LOG, f"({self.offset}", count=log.BATCH)

    def place_to_go_on(self) -> str:
        """Give the offset to read from, when the log has no entry at the model's own."""
        stream = self.redis.exists(settings.LOG) and self.redis.xinfo_stream(settings.LOG)
        if not stream or stream["entries-added"] == stream["length"]:  # it was never trimmed
            if self.offset != log.START:
                logging.warning("the log was created anew: reading it from its start")
            return log.START
        if earlier := self.redis.xrevrange(settings.LOG, self.offset, count=1):
            logging.warning("Redis has lost entries up to %s, which were learned", self.offset)
            return earlier[0][0].decode()
        problem = f"the log was trimmed past {self.offset}, where the checkpoint ends"
        if not self.skip_missing:
            sys.exit(f"{problem}: restore a newer one, or go on without them by --skip-missing")
        if stream["length"]:
            logging.warning("%s: going on without the missing entries", problem)
            self.skip_missing = False  # it was given for this gap alone
        return self.offset

    def publish(self) -> None:
        # The offset is inside the file, so that no kill can come between the model and its offset.
        self.model.save(settings.CHECKPOINT, metadata={"offset": self.offset})
        self.model.save(settings.SNAPSHOT, metadata={"offset": self.offset}, waiting=False)
        self.published, self.due = self.offset, time.monotonic() + settings.PUBLISH_SECONDS
        if self.redis.xrange(settings.LOG, self.offset, self.offset):  # it is still the same log
            self.redis.xtrim(settings.LOG, minid=self.offset, approximate=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--skip-missing", action="store_true", help="go on from a checkpoint older than the log"
    )
    skip_missing = parser.parse_args().skip_missing
    logging.basicConfig(level=logging.INFO)
    settings.FOLDER.mkdir(parents=True, exist_ok=True)
    with open(settings.FOLDER / "learner.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # which a kill releases
        except BlockingIOError:
            sys.exit(f"another learner is using {settings.FOLDER}")
        redis = Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)
        Learner(redis, skip_missing).follow()


if __name__ == "__main__":
    main()
