"""The real system: a load generator, HAProxy and its servers, each a process on loopback."""

import json
import shutil
import socket
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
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
    retries 0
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


@dataclass(frozen=True)
class Request:
    due: float
    late: float  # how long after that it was sent
    latency: float
    status: int


def find_haproxy() -> str:
    # Debian puts it in /usr/sbin, which only root has on its path.
    if path := shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin"):
        return path
    raise Failure(
        "haproxy is missing: run `sudo apt-get install haproxy` or `brew install haproxy`"
    )


def measure(cases: list[Case], duration: float) -> list[list[Request]]:
    """Runs the cases side by side, each on a system of its own. Leaves out the warm-up."""
    with ExitStack() as stack:
        generators = []
        for case in cases:
            port = stack.enter_context(system(case))
            flags = ("--port", port, "--rate", case.rate, "--seconds", duration)
            load = process(*script("load.py"), *flags, stdout=subprocess.PIPE)
            generators.append(stack.enter_context(load))
        return [collect(generator) for generator in generators]


def collect(generator: subprocess.Popen[bytes]) -> list[Request]:
    output, _ = generator.communicate()
    if generator.returncode:
        raise Failure(f"exit status {generator.returncode} from the load generator")
    return [Request(**record) for record in json.loads(output) if record["due"] >= WARM_UP]


@contextmanager
def system(case: Case) -> Iterator[int]:
    """HAProxy and its servers, until the block ends. Gives HAProxy's port.

    Each inherits a socket that already listens, so that nobody can take its port, and early
    requests wait for it to start.
    """
    with ExitStack() as stack:
        children, servers = [], []

        def start(listener: socket.socket, *command: object) -> int:
            children.append(stack.enter_context(process(*command, pass_fds=[listener.fileno()])))
            return int(listener.getsockname()[1])

        for index in range(SERVERS["replicas"]):
            with listen() as listener:
                pool = ("--workers", SERVERS["workers"], "--queue", SERVERS["mailbox"])
                port = start(listener, *script("server.py"), "--socket", listener.fileno(), *pool)
            servers.append(f"    server app{index} 127.0.0.1:{port}\n")

        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "haproxy.cfg"
        with listen() as listener:
            settings = {"balance": case.balance, "timeout": case.timeout}
            head = CONFIGURATION.format(listener=listener.fileno(), **settings)
            path.write_text(head + "".join(servers))
            port = start(listener, find_haproxy(), "-db", "-f", path)
        yield port
        # HAProxy answers for a dead server with 503, which would pass for a full queue.
        if any(child.poll() is not None for child in children):
            raise Failure("HAProxy or a server ended during the run")


def listen() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0), backlog=1024)


def script(name: str) -> list[Path]:
    return [python("haproxy"), BENCHES / "haproxy" / name]


@contextmanager
def process(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), **options) as child:
        try:
            yield child
        finally:
            child.kill()
