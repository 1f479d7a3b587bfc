"""Jaeger's HotROD demo under open-loop Poisson load, with its traces written to a file.

HotROD binds every address, so this runs only in a network namespace that has nothing but loopback.
Prints a record of every request, as JSON.
"""

import argparse
import fcntl
import json
import random
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

QUERY_PORT, COLLECTOR_PORT = 16686, 14250
FRONTEND_PORT, CUSTOMER_PORT, DRIVER_PORT, ROUTE_PORT = 8080, 8081, 8082, 8083
CUSTOMERS = (123, 392, 567, 731)
# Far beyond any latency of a system that works, and any number of requests under way in it.
PATIENCE, THREADS = 60, 1000
# HotROD retries a failed connection, and sends off its spans, after about a second.
SETTLING = 3
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def bring_up_loopback() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("error: HotROD must run in a network namespace with only loopback")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@contextmanager
def server(command: list[str], *ports: int) -> Iterator[None]:
    """Without an environment, whose JAEGER_ and proxy variables would send the spans elsewhere."""
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, env={}, stdout=silent, stderr=silent) as child:
        try:
            deadline = time.monotonic() + PATIENCE
            while not all(map(is_listening, ports)):
                if child.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"error: {command[0]} did not start")
                time.sleep(0.1)
            yield
        finally:
            child.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def get(port: int, path: str) -> tuple[int, bytes]:
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()


def dispatch(due: float) -> dict[str, float]:
    late = time.monotonic() - due
    status, _ = get(FRONTEND_PORT, f"/dispatch?customer={random.choice(CUSTOMERS)}")
    return {"late": late, "status": status}


def generate(rate: float, seconds: float) -> list[dict[str, float]]:
    start, due, requests = time.monotonic(), 0.0, []
    with ThreadPoolExecutor(THREADS) as threads:
        while (due := due + random.expovariate(rate)) < seconds:
            time.sleep(max(0, start + due - time.monotonic()))
            requests.append(threads.submit(dispatch, start + due))
    return [request.result() for request in requests]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--programs", "--output"):
        parser.add_argument(flag, type=Path, required=True)
    for flag in ("--rate", "--seconds"):
        parser.add_argument(flag, type=float, required=True)
    parser.add_argument("--no-mutex", action="store_true")
    args = parser.parse_args()

    bring_up_loopback()
    hotrod = [str(args.programs / "example-hotrod"), "all", *(["-M"] if args.no_mutex else [])]
    with (
        server([str(args.programs / "jaeger-all-in-one")], QUERY_PORT, COLLECTOR_PORT),
        server(hotrod, FRONTEND_PORT, CUSTOMER_PORT, DRIVER_PORT, ROUTE_PORT),
    ):
        time.sleep(SETTLING)
        records = generate(args.rate, args.seconds)
        time.sleep(SETTLING)
        query = f"/api/traces?service=frontend&start=0&limit={len(records) + 1}"
        status, export = get(QUERY_PORT, query)
    if status != HTTPStatus.OK:
        sys.exit(f"error: status {status} from Jaeger's query API")
    args.output.write_bytes(export)
    print(json.dumps(records))


if __name__ == "__main__":
    main()
