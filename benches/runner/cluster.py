"""The rows that sweep, or that need a NATS server and workers."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from .programs import BENCHES, Failure, Programs, Run, Scenario, execute, rust_peer
from .race import Entry

CHAOS = BENCHES.parent / "scenarios/chaos.toml"
# Makes a sweep on two threads last about fifteen times `--seconds`, so that start-up hardly counts.
SEEDS_A_SECOND = 8000


@contextmanager
def background(ready: str, *command: object) -> Iterator[str]:
    """Runs a command until the block ends. Gives what follows `ready` on its standard error."""
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stderr
            line = next((line for line in child.stderr if ready in line), None)
            if line is None:
                raise Failure(f"{command[0]} ended before it was ready")
            yield line.split(ready)[1].strip()
        finally:
            child.kill()


@contextmanager
def cluster(programs: Programs) -> Iterator[str]:
    """A server on a free loopback port, with two workers of one thread. Gives its URL."""
    with ExitStack() as stack:
        store = stack.enter_context(tempfile.TemporaryDirectory())
        server = ("nats-server", "-js", "-sd", store, "-a", "127.0.0.1", "-p", "-1")
        url = "nats://" + stack.enter_context(background("client connections on ", *server))
        for _ in range(2):
            worker = (programs.parlor_path, "worker", "--nats", url, "--threads", 1)
            stack.enter_context(background("is ready", *worker))
        yield url


def sweep(programs: Programs, seconds: float, *flags: object) -> Run:
    """Sweeps `chaos.toml`, timing the whole process. Its "requests" are runs."""
    seeds = round(seconds * SEEDS_A_SECOND)
    command = [programs.parlor_path, "sweep", CHAOS, "--seeds", f"0..{seeds}", *flags]
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    wall = time.perf_counter() - start
    return Run(seeds, wall, wall, 0)


def remote_entries(programs: Programs, seconds: float, url: str) -> list[Entry]:
    """Half of parlor's requests stay on their worker, so it counts only the half that cross."""
    scenario = Scenario("random", seconds)

    def parlor() -> Run:
        run = programs.parlor(scenario, 1, "--nats", url, "--workers", 2)
        return Run(run.requests // 2, run.busy, run.seconds, run.peak)

    def plain(threads: int) -> Run:
        flags = ("--nats", url, "--buyers", 1000, "--seconds", seconds, "--threads", threads)
        result, wall, peak = execute(rust_peer("nats"), *flags)
        return Run(result["requests"], result["wall"], wall, peak)

    peers = [Entry("async-nats", str(count), partial(plain, count)) for count in (1, 2)]
    return [Entry("parlor", "2 workers", parlor), *peers]
