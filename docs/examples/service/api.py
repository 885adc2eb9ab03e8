"""The web workers. Each answers from its own copy of the model, and logs for the learner.

uvicorn api:app --workers 4
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import log
import settings
from events import Outcome, Payment
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from redis.asyncio import Redis

import pydynnn as dn

redis = Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS)
writer = log.Writer(redis)


class Decision(BaseModel):
    probability: float
    review: bool
    offset: str | None  # the last entry of the log that the model had learned from
    logged: bool  # if not, the payment waits in this worker's memory until Redis is back


class LatestModel:
    def __init__(self) -> None:
        self.model = settings.new_model()
        self._version: tuple[int, int] | None = None

    def refresh(self) -> None:
        """Load the snapshot if it is new. Whatever goes wrong, the old model serves on."""
        try:
            status = settings.SNAPSHOT.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) != self._version:
                self._version = version
                self.model = dn.load(settings.SNAPSHOT)
        except FileNotFoundError:
            pass  # the learner has not published yet
        except (OSError, ValueError):
            logging.exception("kept the previous model")

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(settings.PUBLISH_SECONDS / 2)
            await asyncio.to_thread(self.refresh)


latest = LatestModel()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    latest.refresh()
    tasks = [asyncio.create_task(latest.follow()), asyncio.create_task(writer.run())]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    if not await writer.flush():
        logging.error("stopped while Redis was down, so some payments were never logged")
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
    model = latest.model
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
