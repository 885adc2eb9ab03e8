"""The web workers. Each answers from its own copy of the model, and logs for the learner.

uvicorn api:app --workers 4
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import log
import settings
from events import Outcome, Payment
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from redis import RedisError
from redis.asyncio import Redis

import pydynnn as dn

redis = Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)
writer = log.Writer(redis)


class Decision(BaseModel):
    probability: float
    review: bool
    offset: str | None  # the last entry of the log in the snapshot that answered
    logged: bool  # if not, the payment waits in this worker's memory until Redis is back


class Replica:
    """The latest snapshot, with the log's entries since then. Those keep each customer's history
    fresh, whichever worker took the payments."""

    def __init__(self) -> None:
        self.model, self._offset = settings.new_model(), log.START
        self._version: tuple[int, int] | None = None

    async def follow(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            await asyncio.sleep(settings.POLL_SECONDS)
            await self.refresh()

    async def refresh(self) -> None:
        if (snapshot := await self._new_snapshot()) is not None:
            offset = await caught_up(snapshot, snapshot.metadata["offset"])
            self.model, self._offset = snapshot, offset
        else:
            self._offset = await caught_up(self.model, self._offset)

    async def _new_snapshot(self) -> dn.Model | None:
        """Whatever goes wrong, the old model serves on."""
        try:
            status = settings.SNAPSHOT.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) != self._version:
                self._version = version
                return await asyncio.to_thread(dn.load, settings.SNAPSHOT)
        except FileNotFoundError:
            pass  # the learner has not published yet
        except (OSError, ValueError):
            logging.exception("kept the previous model")
        return None


async def caught_up(model: dn.Classifier, offset: str) -> str:
    """Give a model one batch of the entries after an offset, and return the new offset."""
    with suppress(RedisError):
        for entry_id, entry in await redis.xrange(settings.LOG, f"({offset}", count=log.BATCH):
            log.apply(model, entry_id, entry)
            offset = entry_id.decode()
    return offset


replica = Replica()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    await replica.refresh()
    # The tasks are asked to stop, since the Redis client can swallow a cancellation.
    stopping = asyncio.Event()
    tasks = asyncio.gather(replica.follow(stopping), writer.run())
    yield
    stopping.set()
    writer.stop()
    await tasks
    await redis.aclose()


app = FastAPI(lifespan=lifespan)


@app.exception_handler(RequestValidationError)
async def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own reply quotes the input, and fails on one that JSON cannot hold, such as NaN."""
    detail = [{name: each[name] for name in ("type", "loc", "msg")} for each in error.errors()]
    return JSONResponse({"detail": detail}, status_code=422)


@app.post("/payments")
async def decide(payment: Payment) -> Decision:
    """Review a payment when the loss to expect is more than a review costs."""
    model = replica.model
    # This takes microseconds, so it can run in the event loop.
    probability = model.predict_proba_one(payment.row()).get(True, 0.0)
    return Decision(
        probability=probability,
        review=probability * payment.amount > settings.REVIEW_COST,
        offset=model.metadata.get("offset"),
        logged=await writer.append(payment.entry()),
    )


@app.post("/outcomes", status_code=202)
async def report(outcome: Outcome) -> None:
    """Log a chargeback, or what a review found. It does no harm to send one twice."""
    if not await writer.append(outcome.entry()):
        raise HTTPException(503, "the log is down: send it again", {"Retry-After": "1"})
