"""What clients send, and the entry of the log that each becomes."""

import json
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel, Field


class Event(BaseModel):
    id: str = Field(max_length=200)
    # An entry keeps its time if it is written twice, and so the model knows it for a duplicate.
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    def entry(self) -> dict[str, str]:
        return {"id": self.id, "time": repr(self.time.timestamp())}


class Payment(Event):
    amount: float = Field(ge=0, lt=1e15, allow_inf_nan=False)
    customer: int = Field(ge=0, lt=2**63)
    merchant: str = Field(max_length=200)
    note: str | None = Field(None, max_length=2000)

    def row(self) -> dict[str, object]:
        return self.model_dump(exclude={"id", "time"})

    def entry(self) -> dict[str, str]:
        return super().entry() | {"row": json.dumps(self.row())}


class Outcome(Event):
    fraud: bool

    def entry(self) -> dict[str, str]:
        return super().entry() | {"fraud": json.dumps(self.fraud)}
