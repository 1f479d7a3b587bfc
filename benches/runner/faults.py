"""Runs for the cost of faults that repeat."""

import json
import tempfile
from pathlib import Path

from .programs import Programs, Run, release_build, timed

SERVICE = """
seed = 1
services = [{ name = "api", replicas = 5, service = "exp(1ms)" }]
clients = [{ rate = "1000/s", call = "api", timeout = "50ms", retries = 1 }]
"""
CRASH = 'kind = "crash", target = "services.api.0", for = "10ms"'
SAFE = Path(__file__).parents[2] / "examples/scenarios/raft/safe.toml"


def sweep_raft(nodes: int, seeds: int) -> Run:
    raft = release_build("--example", "raft") / "examples/raft"
    flags = ["--seeds", f"0..{seeds}", "--set", f"actors.nodes.replicas={nodes}", "--threads", 2, "-q"]
    _, seconds, peak = timed(raft, "sweep", SAFE, *flags)
    return Run(seeds, seconds, seconds, peak)


def crashes(programs: Programs, count: int, are_listed: bool) -> Run:
    """A run with a crash every 100 ms, as one fault that repeats or as a list of faults."""
    if are_listed:
        faults = ",".join(f'{{ {CRASH}, at = "{100 * number}ms" }}' for number in range(count))
    else:
        faults = f'{{ {CRASH}, at = 0, every = "100ms" }}'
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "crashes.toml"
        path.write_text(f'duration = "{100 * count}ms"\nfaults = [{faults}]{SERVICE}')
        output, seconds, peak = timed(programs.parlor_path, "run", path, "-q", "--json", "-")
    return Run(json.loads(output)["metrics"]["clients.main.started"], seconds, seconds, peak)
