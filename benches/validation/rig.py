"""The real system: a load generator, HAProxy and its servers, each a process on loopback."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from runner.network import seconds
from runner.programs import BENCHES, Failure, Scenario, python

SCENARIO = Scenario("haproxy").path
DOCUMENT = tomllib.loads(SCENARIO.read_text())
[SERVERS] = DOCUMENT["services"]
WARM_UP = seconds(DOCUMENT["measure_from"])
CONFIGURATION = """\
global
    nbthread 1
    maxconn 400
defaults
    mode http
    retries {retries}
    retry-on conn-failure empty-response
    option redispatch 1
    timeout connect 5s
    timeout client 60s
    timeout server {timeout}
listen app
    bind fd@{listener}
    balance {balance}
    http-reuse always
"""


@dataclass(frozen=True)
class Case:
    balance: str
    rate: float
    timeout: str
    checks: bool = False
    retries: int = 0
    mailbox: int = SERVERS["mailbox"]


@dataclass(frozen=True)
class Request:
    due: float
    late: float  # how long after that it was sent
    latency: float
    status: int  # 0 if the connection broke
    worked: float  # its time on a worker, or 0 if the server did not tell


@dataclass(frozen=True)
class System:
    port: int  # HAProxy's
    crash: Callable[[], None]  # kills the first server


def find_haproxy() -> str:
    # Debian puts it in /usr/sbin, which only root has on its path.
    if path := shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin"):
        return path
    raise Failure(
        "haproxy is missing: run `sudo apt-get install haproxy` or `brew install haproxy`"
    )


def haproxy_version() -> str:
    return subprocess.check_output([find_haproxy(), "-v"], text=True).split()[2]


def measure(
    cases: list[Case], duration: float, crash_at: float | None = None
) -> list[list[Request]]:
    """Runs the cases side by side, each on a system of its own. Leaves out the warm-up.

    With `crash_at`, one server of each system is killed that many seconds into the load.
    """
    with ExitStack() as stack:
        systems = [stack.enter_context(system(case)) for case in cases]
        generators = []
        for case, running in zip(cases, systems, strict=True):
            flags = ("--port", running.port, "--rate", case.rate, "--seconds", duration)
            load = process(*script("load.py"), *flags, stdout=subprocess.PIPE)
            generators.append(stack.enter_context(load))
        starts = [start_of(generator) for generator in generators]
        if crash_at is not None:
            for start, running in sorted(zip(starts, systems), key=lambda pair: pair[0]):
                time.sleep(max(0, start + crash_at - time.monotonic()))
                running.crash()
        return [collect(generator) for generator in generators]


def start_of(generator: subprocess.Popen[bytes]) -> float:
    """When its load began, on the monotonic clock that all processes share."""
    assert generator.stdout
    if line := generator.stdout.readline():
        return float(line)
    raise Failure("the load generator did not start")


def collect(generator: subprocess.Popen[bytes]) -> list[Request]:
    assert generator.stdout
    output = generator.stdout.read()
    if generator.wait():
        raise Failure(f"exit status {generator.returncode} from the load generator")
    return [Request(**record) for record in json.loads(output) if record["due"] >= WARM_UP]


@contextmanager
def system(case: Case) -> Iterator[System]:
    """HAProxy and its servers, until the block ends.

    Each inherits a socket that already listens, so that nobody can take its port, and early
    requests wait for it to start.
    """
    with ExitStack() as stack:
        children, servers, ports = [], [], []

        def start(listener: socket.socket, *command: object) -> int:
            children.append(stack.enter_context(process(*command, pass_fds=[listener.fileno()])))
            ports.append(int(listener.getsockname()[1]))
            return ports[-1]

        def crash() -> None:
            children.pop(0).kill()

        check = " check" if case.checks else ""
        for index in range(SERVERS["replicas"]):
            with listen(stack.enter_context(reserved_port())) as listener:
                pool = ("--workers", SERVERS["workers"], "--queue", case.mailbox)
                port = start(listener, *script("server.py"), "--socket", listener.fileno(), *pool)
            servers.append(f"    server app{index} 127.0.0.1:{port}{check}\n")

        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "haproxy.cfg"
        with listen(stack.enter_context(reserved_port())) as listener:
            settings = {"balance": case.balance, "timeout": case.timeout, "retries": case.retries}
            head = CONFIGURATION.format(listener=listener.fileno(), **settings)
            path.write_text(head + "".join(servers))
            port = start(listener, find_haproxy(), "-db", "-f", path)
        for started in ports:
            wait_for_answer(started)
        yield System(port, crash)
        # HAProxy answers for a dead server with 503, which would pass for a full queue.
        if any(child.poll() is not None for child in children):
            raise Failure("HAProxy or a server ended during the run")


def wait_for_answer(port: int) -> None:
    """On a busy machine a server takes seconds to start, and the load would pile up meanwhile."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/")
        connection.getresponse().read()


@contextmanager
def reserved_port() -> Iterator[int]:
    """Keeps a port from other programs, even once its server is dead and HAProxy still calls it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def listen(port: int) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=1024, reuse_port=True)


def script(name: str) -> list[Path]:
    return [python("haproxy"), BENCHES / "haproxy" / name]


@contextmanager
def process(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), **options) as child:
        try:
            yield child
        finally:
            child.kill()
