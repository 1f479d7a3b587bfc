"""Stress tests that somebody watches: on a terminal, or by scraping their metrics."""

import contextlib
import json
import os
import pty
import socket
import subprocess
import tempfile
import termios
import threading
import urllib.request
from pathlib import Path

from .programs import Failure, Programs, Run, Scenario

# Far more often than Prometheus's default of a minute.
SCRAPE_SECONDS = 1


def plain(programs: Programs, scenario: Scenario) -> Run:
    return in_terminal(programs, scenario)[0]


def with_dashboard(programs: Programs, scenario: Scenario) -> Run:
    run, shown = in_terminal(programs, scenario, "--watch")
    if b"stop" not in shown:
        raise Failure("the dashboard was not drawn")
    return run


def with_scrapes(programs: Programs, scenario: Scenario) -> Run:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    scrapes, done = [], threading.Event()

    def scrape() -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while not done.wait(SCRAPE_SECONDS):
            with contextlib.suppress(OSError):
                scrapes.append(direct.open(f"http://127.0.0.1:{port}/metrics").read())

    threading.Thread(target=scrape, daemon=True).start()
    try:
        run, _ = in_terminal(programs, scenario, "--prometheus", str(port))
    finally:
        done.set()
    if not any(b"parlor_run_finished 0" in text for text in scrapes):
        raise Failure("no scrape came during the run")
    return run


def in_terminal(programs: Programs, scenario: Scenario, *flags: str) -> tuple[Run, bytes]:
    """Runs on two threads, and returns what the terminal was sent as well."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (40, 132))
    with tempfile.TemporaryDirectory() as folder, open(screen, "rb", buffering=0) as output:
        path = Path(folder) / "report.json"
        command = [programs.parlor_path, "run", scenario.path, "-q", "--threads", "2", *flags]
        command += ["--json", path, "--set", f"duration={scenario.duration}s"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
        environment = os.environ | {"TERM": "xterm"}
        child = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
        os.close(device)
        shown = b""
        # Linux ends a terminal whose program has left with an error.
        with contextlib.suppress(OSError):
            while more := output.read(1 << 16):
                shown += more
        if child.wait():
            raise Failure(f"exit status {child.returncode}: {shown[-500:].decode(errors='replace')}")
        report = json.loads(path.read_text())
    requests, host = report["metrics"]["firm.requests"], report["host"]
    return Run(requests, report["elapsed"], host["wall"], host["peak_memory"]), shown
