"""Start the processes of docs/examples/service on the loopback interface, and make up payments."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import pydynnn as dn

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "service"
HOST = "127.0.0.1"
DAY = 86_400


class Process(subprocess.Popen[bytes]):
    output: Path

    def printed(self) -> str:
        return self.output.read_text("utf-8", "replace")


@contextmanager
def running(
    command: list[str], ready: dict[str, int], settings: dict[str, str]
) -> Iterator[Process]:
    """Run a command for the length of a block, which starts once it has printed each of `ready`
    so many times."""
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "output"), "ab") as output:
        paths = [str(EXAMPLE), str(EXAMPLE.parents[2]), *filter(None, [os.getenv("PYTHONPATH")])]
        environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(paths)}
        process = Process(command, stdout=output, stderr=output, env=environment, cwd=folder)
        process.output = Path(output.name)
        try:
            deadline = time.monotonic() + 120
            while True:
                has_ended, printed = process.poll() is not None, process.printed()
                if all(printed.count(text) >= times for text, times in ready.items()):
                    break
                if has_ended or time.monotonic() > deadline:
                    raise OSError(f"{command} did not start:\n{printed}")
                time.sleep(0.002)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def redis_server(port: int, folder: str | Path) -> AbstractContextManager[Process]:
    """Start a server as the manual does. It goes on from what the folder holds."""
    command = ["redis-server", "--bind", HOST, "--port", str(port), "--dir", str(folder)]
    command += ["--appendonly", "yes", "--appendfsync", "always"]
    return running(command, {"Ready to accept connections": 1}, {})


def learner(settings: dict[str, str], *flags: str) -> AbstractContextManager[Process]:
    return running([sys.executable, "-m", "learner", *flags], {"following the log": 1}, settings)


@contextmanager
def web_workers(settings: dict[str, str], workers: int) -> Iterator[int]:
    """Yield the port on which they answer."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "api:app", "--no-access-log", "--host", HOST]
    command += ["--port", str(port), "--workers", str(workers)]
    with running(command, {"Uvicorn running": 1, "startup complete": workers}, settings):
        yield port


def request(payment: dict[str, Any]) -> bytes:
    body = json.dumps(payment)
    return (
        f"POST /payments HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def payments(count: int, seed: int = 0) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield rows, and whether each is a fraud: most at merchant 0 are, and few elsewhere."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        merchant = random.integers(10)
        row = {
            "amount": round(random.lognormal(3, 1), 2),
            "customer": int(random.integers(5000)),
            "merchant": f"merchant{merchant}",
            "note": str(random.choice(["gift card", "weekly order", "first order", "top up"])),
        }
        yield row, random.random() < (0.8 if merchant == 0 else 0.01)


def history(count: int, days: float) -> list[tuple[str, dict[str, str]]]:
    """Give the log of so many payments up to now. Frauds are reported within 12 hours."""
    random, start, entries = np.random.default_rng(1), time.time() - (days + 1) * DAY, []
    for number, (row, fraud) in enumerate(payments(count)):
        seconds = start + number * days * DAY / count
        entries.append((seconds, {"id": f"old{number}", "row": json.dumps(row)}))
        if fraud:
            late = seconds + random.uniform(1, DAY / 2)
            entries.append((late, {"id": f"old{number}", "fraud": "true"}))
    entries.sort(key=lambda entry: entry[0])
    return [(f"{int(1000 * at)}-{place}", entry) for place, (at, entry) in enumerate(entries)]


def append(redis: Any, entries: list[tuple[str, dict[str, str]]]) -> None:
    with redis.pipeline() as pipeline:
        for entry_id, entry in entries:
            pipeline.xadd("payments", entry, id=entry_id)
        pipeline.execute()


def wait_for_snapshot(folder: Path, offset: str) -> None:
    path, deadline = folder / "snapshot.model", time.monotonic() + 120
    while not (path.exists() and dn.load(path).metadata["offset"] == offset):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the learner did not reach {offset}")
        time.sleep(0.02)
