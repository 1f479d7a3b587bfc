"""Jaeger's HotROD demo, against the scenario that `parlor import` makes of its light traces."""

import json
import subprocess
import sys
from pathlib import Path

from runner.programs import Failure
from runner.table import table

from .against_haproxy import GOAL, compared, percentile
from .cells import amount
from .hotrod_rig import EXPORTS, VERSION, Case, record

# The database serves one query at a time, in about 300 ms. So it is 21% and 70% busy in the first
# two cases, and could not keep up with the third.
LIGHT = Case("light", 0.7)
CASES = (LIGHT, Case("heavy", 2.3), Case("no-mutex", 4.3, mutex=False))
NO_MUTEX = "services.mysql.workers=unlimited"
# At these rates, a run as short as the other parts' would hold too few visits.
STRETCH = 4
FIGURES = ("mean", "p50", "p90", "p99")
SCENARIO = EXPORTS / "imported.toml"

Pair = dict[str, float]  # `measured`, `simulated`, and the seeds' `low` and `high`


def compare(parlor: Path, seconds: float) -> str:
    duration = seconds * STRETCH
    print(f"  recording for {duration:g} s", file=sys.stderr)
    runs = record(list(CASES), duration)
    remarks = import_light(parlor)

    groups = []
    for case, requests in zip(CASES, runs, strict=True):
        pairs = backtest(parlor, case)
        # Redis times out on every fifth call, so visits that overlap can lose all three tries.
        if not pairs["failed"]["measured"] and not pairs["failed"]["simulated"]:
            del pairs["failed"]
        title = f"{case.name}, {case.rate:g}/s, {len(requests):,} visits"
        groups.append((title, [cells(figure, pair) for figure, pair in pairs.items()]))

    header = ["case", "figure", "parlor", "95% of seeds", "measured", "error", "verdict"]
    late = max(percentile([request.late for request in requests], 99) for requests in runs)
    return (
        f"{table(header, groups)}\n\n"
        f"HotROD {VERSION}, {duration:g} s for each case. The scenario is imported from the light "
        f"case alone, and is not edited. The last case is HotROD's `-M`, against `--set "
        f"{NO_MUTEX}`. A miss is an error above {GOAL:.0%}. In every run, 99% of requests were "
        f"sent within {amount('late', late)} of when they were due.\n\n"
        f"`parlor import` said:\n\n" + "\n".join(f"- {remark}" for remark in remarks)
    )


def import_light(parlor: Path) -> list[str]:
    """Writes the scenario, and returns what parlor found and what it warned of."""
    command = [str(word) for word in (parlor, "import", LIGHT.export, "--output", SCENARIO)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"the import failed: {done.stderr.strip()}")
    return done.stderr.splitlines()


def backtest(parlor: Path, case: Case) -> dict[str, Pair]:
    """The figures of the visits."""
    command = [str(word) for word in (parlor, "backtest", SCENARIO, case.export, "--json", "-")]
    flags = [] if case.mutex else ["--set", NO_MUTEX]
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    # It exits with 1 if a figure is off, which is a result like any other.
    if done.returncode not in (0, 1) or not done.stdout:
        raise Failure(f"the backtest of {case.name} failed: {done.stderr.strip()}")
    metrics = json.loads(done.stdout)["metrics"]
    times = {figure: metrics[f"clients.main.visit_time.{figure}"] for figure in FIGURES}
    return times | {"failed": metrics["clients.main.failed_share"]}


def cells(figure: str, pair: Pair) -> list[str]:
    return compared(figure, pair["simulated"], pair["low"], pair["high"], pair["measured"])
