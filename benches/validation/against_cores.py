"""A real server that does CPU work on one core, beside parlor's `cores = 1` and `workers = 1`.

Parlor gets the very arrivals and amounts of work that the server got, so chance plays no part.
"""

import os
import random
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, quantiles

from runner.programs import BENCHES, Failure, execute
from runner.table import table

from .cells import amount, error

LOADS = (0.5, 0.8)
WORKERS = 48
# Seconds of CPU for each kind of request, and its share of the requests.
WORK = {"short": 0.02, "long": 0.2}
SHARES = {"short": 0.9, "long": 0.1}
# Far beyond any latency of a server that works.
PATIENCE = 60


@dataclass(frozen=True)
class Arrival:
    due: float
    kind: str


def compare(parlor: Path, seconds: float) -> str:
    groups = []
    for load in LOADS:
        print(f"  {load:.0%} load", file=sys.stderr)
        arrivals = draw_arrivals(load, seconds)
        measured, shared, in_turn = (
            figures(arrivals, latencies)
            for latencies in (
                measure(arrivals),
                replay(parlor, arrivals, f"cores = 1\nworkers = {WORKERS}"),
                replay(parlor, arrivals, "workers = 1"),
            )
        )
        rows = [
            [
                figure,
                amount(figure, actual),
                amount(figure, shared[figure]),
                error(shared[figure], actual),
                amount(figure, in_turn[figure]),
            ]
            for figure, actual in measured.items()
        ]
        groups.append((f"{load:.0%} load, {len(arrivals):,} requests", rows))
    return table(["case", "figure", "measured", "`cores = 1`", "error", "`workers = 1`"], groups)


def draw_arrivals(load: float, seconds: float) -> list[Arrival]:
    chance = random.Random(1)
    rate = load / sum(WORK[kind] * share for kind, share in SHARES.items())
    arrivals, due = [], 0.0
    while (due := due + chance.expovariate(rate)) < seconds:
        [kind] = chance.choices(list(SHARES), list(SHARES.values()))
        arrivals.append(Arrival(due, kind))
    return arrivals


def figures(arrivals: list[Arrival], latencies: list[float]) -> dict[str, float]:
    percentiles = quantiles(latencies, n=100, method="inclusive")
    result = {"mean": fmean(latencies)} | {f"p{n}": percentiles[n - 1] for n in (50, 90, 99)}
    for kind in WORK:
        pairs = zip(arrivals, latencies, strict=True)
        result[f"mean of the {kind}"] = fmean(it for arrival, it in pairs if arrival.kind == kind)
    return result


def measure(arrivals: list[Arrival]) -> list[float]:
    """Each latency runs from when its request was due."""
    with server() as connection:
        start, sent, latencies = time.monotonic(), 0, {}
        while len(latencies) < len(arrivals):
            is_all_sent = sent == len(arrivals)
            wait = PATIENCE if is_all_sent else start + arrivals[sent].due - time.monotonic()
            if select.select([connection], [], [], max(wait, 0))[0]:
                number = int(connection.recv(64).split()[0])
                latencies[number] = time.monotonic() - start - arrivals[number].due
            elif is_all_sent:
                raise Failure("the server did not answer every request")
            else:
                connection.send(f"{sent} {WORK[arrivals[sent].kind]}".encode())
                sent += 1
    return [latency for _, latency in sorted(latencies.items())]


@contextmanager
def server() -> Iterator[socket.socket]:
    """A connection to the server, which has a core that this process keeps off meanwhile."""
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        raise Failure("this takes two cores: one for the server, and one for its load")
    with (
        socket.socket(type=socket.SOCK_DGRAM) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as connection,
    ):
        listener.bind(("127.0.0.1", 0))
        connection.connect(listener.getsockname())
        flags = ["--socket", listener.fileno(), "--core", max(cores), "--workers", WORKERS]
        command = [sys.executable, BENCHES / "cores/server.py", *map(str, flags)]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], process_group=0) as child:
            try:
                os.sched_setaffinity(0, cores - {max(cores)})
                # The first to answer is any one worker, so the others get a moment to start too.
                connection.settimeout(PATIENCE)
                connection.send(b"0 0")
                connection.recv(64)
                time.sleep(1)
                yield connection
            finally:
                os.killpg(child.pid, signal.SIGKILL)
                os.sched_setaffinity(0, cores)


def replay(parlor: Path, arrivals: list[Arrival], keys: str) -> list[float]:
    """Each request is a crowd of one, so that the report has its latency."""
    lines = ["seed = 1", "[[services]]", 'name = "app"', keys]
    for kind, work in WORK.items():
        lines += ["[[services.endpoints]]", f'name = "{kind}"', f'service = "{work}s"']
    for number, arrival in enumerate(arrivals):
        lines += ["[[clients]]", f'name = "r{number}"', f'call = "app.{arrival.kind}"']
        lines += ["count = 1", f'start = "{round(arrival.due * 1e6)}us"']
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "replay.toml"
        path.write_text("\n".join(lines))
        report, _, _ = execute(parlor, "run", path, "--json", "-", "-q")
    return [report["metrics"][f"clients.r{n}.visit_time.mean"] for n in range(len(arrivals))]
