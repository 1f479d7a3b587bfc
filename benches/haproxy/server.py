"""An HTTP server with a pool of workers and one FIFO queue, which answers 503 when that is full."""

import argparse
import asyncio
import math
import random
import socket
import time

from aiohttp import web
from loop import run


def service_time() -> float:
    """About 60 ms, with a slow path in one of ten. Parlor learns of it only by measurements.

    It is long beside the millisecond or two of HTTP and proxying, which a measured latency
    includes although no worker is busy with it.
    """
    if random.random() < 0.1:
        return random.uniform(0.1, 0.26)
    return random.lognormvariate(math.log(0.04), 0.5)


async def serve(listener: socket.socket, workers: int, room: int) -> None:
    queue: asyncio.Queue[asyncio.Future[float]] = asyncio.Queue(room)

    async def work() -> None:
        while True:
            done = await queue.get()
            began = time.monotonic()
            await asyncio.sleep(service_time())
            done.set_result(time.monotonic() - began)

    # Like most servers, it does not notice that a caller has left, and serves it all the same.
    async def handle(_: web.BaseRequest) -> web.Response:
        if queue.full():
            return web.Response(status=503)
        done: asyncio.Future[float] = asyncio.Future()
        queue.put_nowait(done)
        return web.Response(text="ok", headers={"Worker-Seconds": str(await asyncio.shield(done))})

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    await web.SockSite(runner, listener).start()
    await asyncio.gather(*(work() for _ in range(workers)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--socket", type=int, required=True, metavar="FD", help="a listening one")
    for flag in ("--workers", "--queue"):
        parser.add_argument(flag, type=int, required=True)
    args = parser.parse_args()
    run(serve(socket.socket(fileno=args.socket), args.workers, args.queue))


if __name__ == "__main__":
    main()
