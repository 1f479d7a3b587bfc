"""Commands that are many short runs: sweeps beside the first release's, and a search for a limit."""

import subprocess
import time
from pathlib import Path

from .programs import BENCHES, Failure, Programs, Run, Scenario, execute

RELEASED_SCENARIOS = BENCHES.parent / "tests/release/0.1.0/scenarios"
# M/M/1 with exp(750us) keeps a mean under 3 ms up to this rate.
THEORY = 1000


def sweep_on_one_thread(parlor: Path, scenario: str, seeds: int) -> Run:
    command = [parlor, "sweep", RELEASED_SCENARIOS / f"{scenario}.toml", "--seeds", f"0..{seeds}"]
    start = time.perf_counter()
    done = subprocess.run([*command, "--threads", "1", "-q"], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if f"{seeds:,} runs" not in done.stdout:
        raise Failure(f"the sweep of {scenario} did not finish: {done.stderr}")
    return Run(seeds, seconds, seconds, 0)


def search(programs: Programs) -> Run:
    """Counts the runs that it took."""
    flags = ["--vary", "buyers.main.rate=100/s..10000/s", "--threads", 2, "--json", "-", "-q"]
    path = Scenario("capacity").path
    result, seconds, peak = execute(programs.parlor_path, "capacity", path, *flags)
    [row] = result["results"]
    if not 0.95 * THEORY < row["holds"] <= THEORY:
        raise Failure(f"the search found {row['holds']}/s, and theory says {THEORY}/s")
    return Run(sum(value["runs"] for value in row["tried"]), seconds, seconds, peak)


def cheapest(programs: Programs) -> Run:
    """Searches all twelve counts of replicas, at five times the load."""
    flags = ["--set", "load=5", "--vary", "services.*.replicas=1..64", "--threads", 2]
    path = BENCHES.parent / "scenarios/black-friday.toml"
    _, seconds, peak = execute(programs.parlor_path, "capacity", path, *flags, "--json", "-", "-q")
    return Run(1, seconds, seconds, peak)
