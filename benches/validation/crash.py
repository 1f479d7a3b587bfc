"""One of the real system's servers is killed, and its failed requests are set beside parlor's."""

import sys
from http import HTTPStatus
from pathlib import Path
from statistics import median, quantiles

from runner.table import table

from .against_haproxy import PATIENT, ROUTES, fit, how_late, light_run, settings
from .cells import amount
from .predict import SEEDS, predict
from .rig import SCENARIO, WARM_UP, Case, haproxy_version, measure

# Two servers bear this with ease, so only the crash makes requests fail.
RATE = 40
# A machine that stalls sends its overdue requests in a burst, which would overflow a short queue.
MAILBOX = 1000
# Each is HAProxy with or without its default checks, and with this many retries.
POLICIES = {
    "no checks, no retries": (False, 0),
    "checks": (True, 0),
    "2 retries": (False, 2),
    "checks and 2 retries": (True, 2),
}
# HAProxy trusts a server fully only once it has passed two checks.
CRASH_AT = WARM_UP + 5


def compare(parlor: Path, seconds: float) -> str:
    """The server stays down for `seconds`, to the end of the run."""
    duration = CRASH_AT + seconds
    service = fit(parlor, [request.latency for request in light_run(WARM_UP + seconds)])
    groups, lateness = [], []
    for policy, (checks, retries) in POLICIES.items():
        print(f"  {policy}", file=sys.stderr)
        cases = [Case(balance, RATE, PATIENT, checks, retries, MAILBOX) for balance in ROUTES]
        rows = []
        for case, requests in zip(cases, measure(cases, duration, CRASH_AT), strict=True):
            runs = predict(parlor, SCENARIO, settings(case, service, duration) | crash(seconds))
            predicted = [run["failures"] for run in runs]
            low, *_, high = quantiles(predicted, n=40, method="inclusive")
            measured = sum(request.status != HTTPStatus.OK for request in requests)
            spread = f"{low:,.0f} to {high:,.0f}"
            rows.append([f"`{case.balance}`", f"{median(predicted):,.0f}", spread, f"{measured:,}"])
            lateness.append(how_late(requests))
        groups.append((policy, rows))

    header = ["policy", "balance", "parlor", "95% of seeds", "measured"]
    return (
        f"{table(header, groups)}\n\n"
        f"Failed requests behind HAProxy {haproxy_version()}, at {RATE}/s, while one server is "
        f"down for {seconds:g} s. Parlor's figure is the median of {SEEDS} seeds, with the service "
        f"time `{service}`. In every run, 99% of requests were sent within "
        f"{amount('late', max(lateness))} of when they were due."
    )


def crash(seconds: float) -> dict[str, str]:
    return {
        "faults.0.kind": "crash",
        "faults.0.target": "services.app.0",
        "faults.0.at": f"{round(CRASH_AT * 1000)}ms",
        # It outlasts the requests that are under way when the load ends.
        "faults.0.for": f"{round(seconds) + 60}s",
    }
