"""The replicated store of examples/kv.rs, in parlor, madsim and turmoil."""

import math
import sys
import tomllib

from .programs import Failure, Programs, Run, Scenario, execute, rust_peer

STORE = Scenario("store").path
# Delays are fixed, so runs differ only in how they begin and end, and in rounding.
TOLERANCE = 0.01


def run_store(programs: Programs, name: str, duration: int) -> Run:
    """Counts the clients' operations, each of which is two rounds of calls to every replica."""
    if name == "parlor":
        flags = ["--set", f"duration={duration}s", "--json", "-", "-q"]
        report, seconds, peak = execute(programs.kv, "run", STORE, *flags)
        metrics = report["metrics"]
        operations, latency = metrics["clients.users.ok"], metrics["clients.users.visit_time.mean"]
        # The whole process, so that the search for a linearization is paid for.
        return Run(operations, seconds, seconds, peak, visit_time=latency)
    program = rust_peer(f"{name}-store")
    result, seconds, peak = execute(program, "--seconds", duration, *arguments())
    return Run(result["requests"], result["wall"], seconds, peak, visit_time=result["mean_latency"])


def arguments() -> list[object]:
    document = tomllib.loads(STORE.read_text())
    [store], [users] = document["actors"], document["clients"]
    values = {
        "keys": document["model"]["keys"],
        "replicas": store["replicas"],
        "clients": users["count"],
        "sync-ms": store["sync"].removesuffix("ms"),
        "timeout-ms": users["timeout"].removesuffix("ms"),
        "delay-ms": document["network"]["delay"].removesuffix("ms"),
    }
    return [word for flag, value in values.items() for word in (f"--{flag}", value)]


def check_same_work(runs: dict[str, Run]) -> None:
    for what, values in (
        ("operations", {name: run.requests for name, run in runs.items()}),
        ("mean latency", {name: run.visit_time for name, run in runs.items()}),
    ):
        listed = ", ".join(f"{name} {value:.6g}" for name, value in values.items())
        print(f"  {what}: {listed}", file=sys.stderr)
        for name, value in values.items():
            if not math.isclose(value, values["parlor"], rel_tol=TOLERANCE):
                raise Failure(f"{name} and parlor differ by over {TOLERANCE:.0%} in {what}")
