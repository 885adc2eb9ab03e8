"""Requests per second and latency of docs/examples/service, with and without its model.

It needs redis-server. The client, the workers, Redis and the learner all share this machine.
"""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path

import numpy as np
from redis import Redis

from tools.benchmarks import _example_service as service
from tools.benchmarks.common import print_table

SECONDS = 8
WORKERS = 2
CONNECTIONS = (1, 16)


def requests() -> Iterator[bytes]:
    rows = cycle(row for row, _ in service.payments(5000, seed=2))
    for number in count():
        yield service.request({"id": f"new{number}"} | next(rows))


async def connection(port: int, pending: Iterator[bytes], seconds: float) -> list[float]:
    """Send one request after another. An HTTP library would cost more than the server does."""
    reader, writer = await asyncio.open_connection(service.HOST, port)
    latencies, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        writer.write(next(pending))
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise OSError(f"the service answered {head!r}")
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        latencies.append(time.perf_counter() - start)
    writer.close()
    return latencies


async def load(port: int, pending: Iterator[bytes], connections: int, seconds: float) -> np.ndarray:
    clients = [connection(port, pending, seconds) for _ in range(connections)]
    return np.concatenate(await asyncio.gather(*clients))


def measure(learning: bool) -> Iterator[list[str]]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(service.redis_server(redis_port := service.free_port(), folder))
        url = f"redis://{service.HOST}:{redis_port}"
        settings = {"REDIS_URL": url, "MODEL_FOLDER": folder}
        if learning:
            entries = service.history(20_000, days=6)
            service.append(stack.enter_context(Redis.from_url(url)), entries)
            stack.enter_context(service.learner(settings))
            service.wait_for_snapshot(Path(folder), entries[-1][0])
        port, pending = stack.enter_context(service.web_workers(settings, WORKERS)), requests()
        asyncio.run(load(port, pending, max(CONNECTIONS), 1))
        for connections in CONNECTIONS:
            latencies = asyncio.run(load(port, pending, connections, SECONDS))
            yield [
                "Trained, and learning" if learning else "Empty, with no learner",
                str(connections),
                f"{len(latencies) / SECONDS:,.0f}",
                *(f"{ms:.1f}" for ms in 1000 * np.percentile(latencies, [50, 99])),
            ]


def main() -> None:
    print_table(
        ["Model", "Connections", "Requests a second", "Median, ms", "99th percentile, ms"],
        (row for learning in (True, False) for row in measure(learning)),
    )
