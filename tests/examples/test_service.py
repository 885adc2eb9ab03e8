"""docs/examples/service, as real processes around a real Redis."""

import asyncio
import copy
import json
import shutil
import signal
import sys
import time
from contextlib import contextmanager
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


PAYMENT = {"id": "new", "amount": 50, "customer": 1, "merchant": "merchant0"}


@pytest.fixture
def port():
    return service.free_port()


@pytest.fixture
def settings(port, tmp_path):
    url = f"redis://{service.HOST}:{port}"
    return {"REDIS_URL": url, "MODEL_FOLDER": str(tmp_path), "PUBLISH_SECONDS": "0.01"}


@pytest.fixture
def server(port, tmp_path):
    with service.redis_server(port, tmp_path) as process:
        yield process


@pytest.fixture
def redis(server, settings):
    with Redis.from_url(settings["REDIS_URL"]) as client:
        yield client


@contextmanager
def web_client(settings):
    with (
        service.web_workers(settings, workers=1) as port,
        httpx.Client(base_url=f"http://{service.HOST}:{port}", trust_env=False, timeout=60) as web,
    ):
        yield web


def last_id(redis):
    return redis.xrevrange("payments", count=1)[0][0].decode()


def counters(folder):
    return dn.load(folder / "checkpoint.model").counters


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def replayed(entries, model=None):
    """The model of a learner that is never stopped, and never saves or loads."""
    if model is None:
        day = timedelta(days=1)
        model = dn.StreamClassifier(categorical=["customer"], timeout=day, default_label=False)
    for entry_id, entry in entries:
        seconds = float(entry.get("time") or int(entry_id.split("-")[0]) / 1000)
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
        return web.post("/payments", json=PAYMENT | changes).raise_for_status().json()

    settings["REDIS_URL"] += "?protocol=2"
    service.append(redis, service.history(4000, days=6))
    redis.xadd("payments", {"id": "refused", "row": '"not a row"'})
    with web_client(settings) as web:
        assert decide()["offset"] is None
        web.post("/outcomes", json={"id": "new", "fraud": True}).raise_for_status()
        last = last_id(redis)
        with service.learner(settings):
            service.wait_for_snapshot(tmp_path, last)
            with pytest.raises(OSError, match="another learner"), service.learner(settings):
                pass
        wait_until(lambda: decide()["offset"] == last)
        risky, safe, small = decide(), decide(merchant="merchant3"), decide(amount=2)
        assert min(risky["probability"], small["probability"]) > 0.4 > 0.08 > safe["probability"]
        assert [each["review"] for each in (risky, safe, small)] == [True, False, False]

        def answers_as_the_snapshot_with_the_log_since():
            with Redis.from_url(settings["REDIS_URL"], decode_responses=True) as client:
                model = replayed(client.xrange("payments", f"({last}"), copy.deepcopy(snapshot))
            time.sleep(0.2)
            return decide()["probability"] == model.predict_proba_one(row)[True]

        snapshot = dn.load(tmp_path / "snapshot.model")
        row = {name: value for name, value in PAYMENT.items() if name != "id"}
        (tmp_path / "snapshot.model").write_bytes(b"damaged")
        wait_until(answers_as_the_snapshot_with_the_log_since)
        assert decide()["probability"] != snapshot.predict_proba_one(row)[True]
    assert (counters(tmp_path)["seen"], counters(tmp_path)["unknown"]) == (4001, 0)


async def post_at_once(port, bodies):
    """Open every connection first, so that all the requests arrive together."""
    connections = [await asyncio.open_connection(service.HOST, port) for _ in bodies]
    for (_, writer), body in zip(connections, bodies, strict=True):
        writer.write(service.request(body))
    statuses = [int((await reader.readline()).split()[1]) for reader, _ in connections]
    for _, writer in connections:
        writer.close()
    return statuses


def test_three_hundred_requests_at_once_are_all_answered_and_logged(settings, server, redis):
    bodies = [PAYMENT | {"id": f"p{number}"} for number in range(300)]
    with service.web_workers(settings, workers=1) as port:
        assert asyncio.run(post_at_once(port, bodies)) == [200] * 300
    logged = [entry[b"id"].decode() for _, entry in redis.xrange("payments")]
    assert sorted(logged) == sorted(body["id"] for body in bodies)


def test_neither_a_bad_request_nor_a_hung_redis_gives_a_server_error(settings, server, redis):
    changes = [{"amount": amount} for amount in (np.nan, np.inf, -1, 1e300, "much")]
    changes += [{"id": "\ud800"}, {"customer": np.nan}, {"time": "2026-03-02T14:30:00"}]
    with web_client(settings) as web:
        for change in changes:
            body, headers = json.dumps(PAYMENT | change), {"Content-Type": "application/json"}
            reply = web.post("/payments", content=body, headers=headers)
            assert reply.status_code == 422
            assert reply.json()["detail"][0]["loc"] == ["body", *change]
        assert not redis.exists("payments")

        server.send_signal(signal.SIGSTOP)
        try:
            assert web.post("/payments", json=PAYMENT).json()["logged"] is False
        finally:
            server.send_signal(signal.SIGCONT)
        wait_until(lambda: redis.exists("payments"))


def test_a_restart_of_redis_loses_nothing(settings, server, redis, port, tmp_path):
    def pay(numbers):
        replies = [web.post("/payments", json=PAYMENT | {"id": f"p{n}"}) for n in numbers]
        return {reply.raise_for_status().json()["logged"] for reply in replies}

    def report(key):
        return web.post("/outcomes", json={"id": key, "fraud": True}).status_code

    settings["REDIS_URL"] += "?protocol=3"
    with web_client(settings) as web, service.learner(settings) as learner:
        assert pay(range(10)) == {True}
        service.wait_for_snapshot(tmp_path, last_id(redis))
        learner.send_signal(signal.SIGSTOP)  # so that only Redis has the next ones
        try:
            assert (pay(range(10, 20)), report("p10")) == ({True}, 202)
            server.kill()
            server.wait()
        finally:
            learner.send_signal(signal.SIGCONT)
        assert (pay(range(20, 30)), report("p20")) == ({False}, 503)
        wait_until(lambda: "waiting for Redis" in learner.printed())
        with service.redis_server(port, tmp_path):
            wait_until(lambda: report("p20") == 202)
            assert pay(range(30, 40)) == {True}
            service.wait_for_snapshot(tmp_path, last_id(redis))
    model = dn.load(tmp_path / "checkpoint.model")
    assert model.counters["seen"] == 40
    model.advance(time.time() + 2 * service.DAY)
    assert model.counters["learned"] == 40


def test_a_checkpoint_older_than_the_log_stops_the_learner(settings, redis, tmp_path):
    entries, checkpoint = service.history(900, days=6), tmp_path / "checkpoint.model"
    with service.learner(settings):
        service.append(redis, entries[:300])
        service.wait_for_snapshot(tmp_path, entries[299][0])
        old = checkpoint.read_bytes()
        service.append(redis, entries[300:600])
        wait_until(lambda: redis.xlen("payments") == 1)
    service.append(redis, entries[600:])
    checkpoint.write_bytes(old)
    with service.learner(settings) as learner:
        assert learner.wait(60) == 1
        assert f"trimmed past {entries[299][0]}" in learner.printed()
    assert checkpoint.read_bytes() == old
    with service.learner(settings, "--skip-missing"):
        service.wait_for_snapshot(tmp_path, entries[-1][0])
    kept = entries[:300] + entries[599:]
    assert counters(tmp_path)["seen"] == sum("row" in entry for _, entry in kept)


def test_a_log_that_was_created_anew_is_read_from_its_start(settings, redis, tmp_path):
    rows = [entry | {"time": "1e9"} for _, entry in service.history(20, days=1) if "row" in entry]
    with service.learner(settings) as learner:
        service.append(redis, [(f"9000-{place}", rows[place]) for place in range(10)])
        service.wait_for_snapshot(tmp_path, "9000-9")
        redis.delete("payments")
        service.append(redis, [(f"1000-{place}", rows[place]) for place in range(10, 20)])
        service.wait_for_snapshot(tmp_path, "1000-19")
        assert "created anew" in learner.printed()
    assert counters(tmp_path)["seen"] == 20


def test_a_warm_start_takes_past_requests_in_any_order(settings, redis, tmp_path):
    entries, past = service.history(1500, days=6), tmp_path / "past.jsonl"
    with past.open("w") as file:
        for entry_id, entry in reversed(entries):
            body = json.loads(entry["row"]) if "row" in entry else {"fraud": True}
            body |= {"id": entry["id"], "time": int(entry_id.split("-")[0]) / 1000}
            print(json.dumps(body), file=file)
    with service.running([sys.executable, "-m", "warm_start", past], {"appended": 1}, settings):
        pass
    with service.learner(settings):
        service.wait_for_snapshot(tmp_path, last_id(redis))
    warm, expected = dn.load(tmp_path / "checkpoint.model"), replayed(entries)
    row = json.loads(entries[0][1]["row"])
    assert warm.counters == expected.counters
    assert warm.predict_proba_one(row) == pytest.approx(expected.predict_proba_one(row), abs=1e-3)
