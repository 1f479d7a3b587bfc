"""Open-loop Poisson load on a loopback port.

Prints the monotonic time at which it begins, and in the end a record of every request, as JSON.
Latency runs from when a request was due, so a generator that falls behind hides nothing.
"""

import argparse
import asyncio
import gc
import json
import random
import time

import aiohttp
from loop import run

# Far beyond any latency of a system that works.
PATIENCE = aiohttp.ClientTimeout(total=30)


async def generate(url: str, rate: float, seconds: float) -> list[dict[str, float]]:
    records: list[dict[str, float]] = []

    async def request(due: float) -> None:
        late = time.monotonic() - start - due
        try:
            async with session.get(url) as response:
                await response.read()
            status, worked = response.status, float(response.headers.get("Worker-Seconds", 0))
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError):
            # HAProxy may hang up when a server dies in the middle of a request.
            status, worked = 0, 0.0
        latency = time.monotonic() - start - due
        records.append(
            {"due": due, "late": late, "latency": latency, "status": status, "worked": worked}
        )

    # A limit on connections would make a request wait for an earlier one.
    connector = aiohttp.TCPConnector(limit=0)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=PATIENCE) as session,
        asyncio.TaskGroup() as requests,
    ):
        start, due = time.monotonic(), 0.0
        print(start, flush=True)
        while (due := due + random.expovariate(rate)) < seconds:
            await asyncio.sleep(start + due - time.monotonic())
            requests.create_task(request(due))
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    for flag in ("--rate", "--seconds"):
        parser.add_argument(flag, type=float, required=True)
    args = parser.parse_args()

    # A full collection would stall the requests under way. This leaves it little to look at.
    gc.freeze()
    url = f"http://127.0.0.1:{args.port}/"
    print(json.dumps(run(generate(url, args.rate, args.seconds))))


if __name__ == "__main__":
    main()
