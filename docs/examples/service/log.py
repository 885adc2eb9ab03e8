"""The log of payments and outcomes, which is a Redis stream: how it is written and read."""

import asyncio
import json
import logging
from collections import deque
from itertools import islice

import redis.asyncio
import settings

import pydynnn as dn

START = "0-0"  # the offset before the first entry
BATCH = 500

Entry = dict[str, str]


def apply(model: dn.Classifier, entry_id: bytes, entry: dict[bytes, bytes]) -> None:
    """Give a model one entry. One that has no time takes that of its id, in milliseconds."""
    try:
        key = entry[b"id"].decode()
        seconds = float(entry.get(b"time") or int(entry_id.partition(b"-")[0]) / 1000)
        if b"row" in entry:
            model.observe(json.loads(entry[b"row"]), key, time=seconds)
        else:
            model.reveal(key, json.loads(entry[b"fraud"]), time=seconds)
    except (KeyError, TypeError, ValueError) as error:
        # A refused call has changed nothing. Stopping would only meet it again after a restart.
        logging.warning("skipped entry %s: %r", entry_id.decode(), error)


class Writer:
    """Appends a worker's entries in batches over one connection, however many requests are open.

    While Redis is down, entries wait in memory and are written when it is back.
    """

    def __init__(self, client: redis.asyncio.Redis) -> None:
        self._client = client
        self._unwritten: deque[Entry] = deque()
        self._receipts: deque[asyncio.Future[bool]] = deque()  # one for each unwritten entry
        self._has_work = asyncio.Event()
        self._is_down = self._is_stopping = False

    async def append(self, entry: Entry) -> bool:
        """Give True once Redis has the entry, or False as soon as Redis is known to be down."""
        if len(self._unwritten) >= settings.MAX_UNWRITTEN:
            logging.error("dropped the entry for %r: too many wait for Redis", entry["id"])
            return False
        receipt = asyncio.get_running_loop().create_future()
        self._unwritten.append(entry)
        self._receipts.append(receipt)
        self._has_work.set()
        return not self._is_down and await receipt

    async def run(self) -> None:
        while not self._is_stopping:
            await self._has_work.wait()
            if not await self._flush():
                await asyncio.sleep(settings.RETRY_SECONDS)
        if not await self._flush():
            logging.error("stopping with %d entries that were never logged", len(self._unwritten))

    def stop(self) -> None:
        self._is_stopping = True
        self._has_work.set()

    async def _flush(self) -> bool:
        """Write what waits, and say whether Redis took it all."""
        while batch := list(islice(self._unwritten, BATCH)):
            pipeline = self._client.pipeline()
            for entry in batch:
                pipeline.xadd(settings.LOG, entry)
            try:
                await pipeline.execute()
            except redis.RedisError as error:
                if not self._is_down:
                    logging.warning("keeping entries until Redis is back: %r", error)
                    self._is_down = True
                    for receipt in self._receipts:
                        _resolve(receipt, False)
                return False
            self._is_down = False
            for _ in batch:
                self._unwritten.popleft()
                _resolve(self._receipts.popleft(), True)
        self._has_work.clear()
        return True


def _resolve(receipt: asyncio.Future[bool], written: bool) -> None:
    if not receipt.done():
        receipt.set_result(written)
