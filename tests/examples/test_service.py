"""docs/examples/service, as real processes around a real Redis."""

import json
import shutil
import time
from datetime import timedelta

import httpx
import numpy as np
import pytest
from redis import Redis

import pydynnn as dn
from tools.benchmarks import _example_service as service

pytestmark = pytest.mark.skipif(
    not shutil.which("redis-server"), reason="redis-server is not installed"
)


@pytest.fixture
def settings(tmp_path):
    with service.redis_server() as url:
        yield {"REDIS_URL": url, "MODEL_FOLDER": str(tmp_path), "PUBLISH_SECONDS": "0.01"}


@pytest.fixture
def redis(settings):
    with Redis.from_url(settings["REDIS_URL"]) as client:
        yield client


def replayed(entries):
    """The model of a learner that is never stopped, and never saves or loads."""
    model = dn.StreamClassifier(
        categorical=["customer"],
        timeout=timedelta(days=1),
        default_label=False,
        max_waiting=1_000_000,
    )
    for entry_id, entry in entries:
        seconds = int(entry_id.split("-")[0]) / 1000
        if "row" in entry:
            model.observe(json.loads(entry["row"]), entry["id"], time=seconds)
        else:
            model.reveal(entry["id"], True, time=seconds)
    return model


def test_a_learner_killed_twenty_times_ends_as_one_never_killed(settings, redis, tmp_path):
    entries, checkpoint = service.history(14_000, days=6), tmp_path / "checkpoint.model"
    random, offsets, behind = np.random.default_rng(0), set(), 0
    with service.learner(settings):  # to learn how long this machine takes for a 21st of the log
        size, start = len(entries) // 21, time.monotonic()
        service.append(redis, entries[:size])
        service.wait_for_snapshot(tmp_path, entries[size - 1][0])
        seconds = time.monotonic() - start
    for kill in range(1, 21):
        part = entries[kill * size : None if kill == 20 else (kill + 1) * size]
        service.append(redis, part)
        with service.learner(settings) as process:
            time.sleep(random.uniform(0, seconds))
            process.kill()
            assert process.wait() == -9
        offsets.add(offset := dn.load(checkpoint).metadata["offset"])
        behind += offset != part[-1][0]
    assert behind > 0, "no kill came in the middle of the work"
    assert len(offsets) > 1, "no killed learner got anything done"

    with service.learner(settings):
        service.wait_for_snapshot(tmp_path, entries[-1][0])
    never_killed = replayed(entries)
    never_killed.save(tmp_path / "expected.model", metadata={"offset": entries[-1][0]})
    assert never_killed.counters["learned"] > 10_000
    assert checkpoint.read_bytes() == (tmp_path / "expected.model").read_bytes()
    assert redis.xlen("payments") < len(entries) / 10


def test_workers_decide_by_expected_loss_and_follow_the_learner(settings, redis, tmp_path):
    def decide(**changes):
        payment = {"id": "new", "amount": 50, "customer": 1, "merchant": "merchant0"} | changes
        return client.post("/payments", json=payment).raise_for_status().json()

    entries = service.history(4000, days=6)
    service.append(redis, entries)
    redis.xadd("payments", {"id": "refused", "row": '"not a row"'})
    with (
        service.web_workers(settings, workers=2) as port,
        httpx.Client(base_url=f"http://{service.HOST}:{port}", trust_env=False) as client,
    ):
        assert decide()["offset"] is None
        assert client.post("/payments", json={"id": "x", "amount": "much"}).status_code == 422
        client.post("/outcomes", json={"id": "new", "fraud": True}).raise_for_status()
        last = redis.xrevrange("payments", count=1)[0][0].decode()
        with service.learner(settings):
            service.wait_for_snapshot(tmp_path, last)
            with pytest.raises(OSError, match="another learner"), service.learner(settings):
                pass
        deadline = time.monotonic() + 60
        while (risky := decide())["offset"] != last:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        safe, small = decide(merchant="merchant3"), decide(amount=2)
        assert min(risky["probability"], small["probability"]) > 0.4 > 0.08 > safe["probability"]
        assert [each["review"] for each in (risky, safe, small)] == [True, False, False]

        (tmp_path / "snapshot.model").write_bytes(b"damaged")
        time.sleep(0.1)
        assert decide() == risky
    counters = dn.load(tmp_path / "checkpoint.model").counters
    assert (counters["seen"], counters["unknown"]) == (4001, 0)
