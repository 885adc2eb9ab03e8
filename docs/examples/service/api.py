"""The web workers. Each answers from its own copy of the model, and logs for the learner.

uvicorn api:app --workers 4
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import settings
from fastapi import FastAPI
from pydantic import BaseModel, Field
from redis.asyncio import Redis

import pydynnn as dn

redis = Redis.from_url(settings.REDIS_URL)


class Payment(BaseModel):
    id: str = Field(max_length=200)
    amount: float = Field(ge=0, allow_inf_nan=False)
    customer: int = Field(ge=0, lt=2**63)
    merchant: str = Field(max_length=200)
    note: str | None = Field(None, max_length=2000)


class Outcome(BaseModel):
    id: str = Field(max_length=200)
    fraud: bool


class Decision(BaseModel):
    probability: float
    review: bool
    offset: str | None  # the last entry of the log that the model had seen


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
    following = asyncio.create_task(latest.follow())
    yield
    following.cancel()
    await redis.aclose()


app = FastAPI(lifespan=lifespan)


@app.post("/payments")
async def decide(payment: Payment) -> Decision:
    """Review a payment when the loss to expect is more than a review costs."""
    row, model = payment.model_dump(exclude={"id"}), latest.model
    # This takes microseconds, so it can run in the event loop.
    probability = model.predict_proba_one(row).get(True, 0.0)
    await redis.xadd(settings.LOG, {"id": payment.id, "row": json.dumps(row)})
    return Decision(
        probability=probability,
        review=probability * payment.amount > settings.REVIEW_COST,
        offset=(model.metadata or {}).get("offset"),
    )


@app.post("/outcomes", status_code=202)
async def report(outcome: Outcome) -> None:
    """Log a chargeback, or what a review found."""
    await redis.xadd(settings.LOG, {"id": outcome.id, "fraud": json.dumps(outcome.fraud)})
