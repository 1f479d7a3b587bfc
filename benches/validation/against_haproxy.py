"""A real system under load, against what parlor predicts from a light run of it."""

import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from statistics import fmean, median, quantiles, stdev

from runner.programs import Failure
from runner.table import table

from .cells import amount, error
from .predict import SEEDS, Figures, predict
from .rig import SCENARIO, SERVERS, WARM_UP, Case, Request, haproxy_version, measure

# HAProxy's balancing rules, and parlor's names for them.
ROUTES = {"roundrobin": "round-robin", "leastconn": "least-loaded"}
# About a quarter of the capacity, at which next to no request waits.
LIGHT_RATE = 50
# HAProxy wants a timeout. This one is never reached.
PATIENT = "10s"
GOAL = 0.1
# If over 1% of a run's requests are sent later than this, the machine was too busy to measure on.
PUNCTUAL = 0.005


@dataclass(frozen=True)
class Level:
    load: float  # as a share of the capacity that the light run shows
    timeout: str
    figures: tuple[str, ...]


LEVELS = (
    Level(0.5, PATIENT, ("p50", "p99")),
    Level(0.8, PATIENT, ("p50", "p99")),
    # Some requests find the queue full, and some of the others wait too long in it.
    Level(1.2, "400ms", ("failed", "timed out")),
)


def compare(parlor: Path, seconds: float) -> str:
    version = haproxy_version()
    duration = WARM_UP + seconds
    light_requests = light_run(duration)
    light = [request.latency for request in light_requests]
    service = fit(parlor, light)
    worked = [request.worked for request in light_requests]
    worker_service = fit(parlor, worked)
    capacity = SERVERS["replicas"] * SERVERS["workers"] / fmean(light)

    groups, lateness = [], [how_late(light_requests)]
    for level in LEVELS:
        print(f"  {level.load:.0%} load", file=sys.stderr)
        cases = [Case(it, round(level.load * capacity, 1), level.timeout) for it in ROUTES]
        for case, requests in zip(cases, measure(cases, duration), strict=True):
            from_clients = predict(parlor, SCENARIO, settings(case, service, duration))
            from_workers = predict(parlor, SCENARIO, settings(case, worker_service, duration))
            actual = summarize(requests)
            rows = [
                [
                    *cells(it, [run[it] for run in from_workers], actual[it]),
                    error(median(run[it] for run in from_clients), actual[it]),
                ]
                for it in level.figures
            ]
            groups.append((f"{level.load:.0%} load, {case.rate:.0f}/s, `{case.balance}`", rows))
            lateness.append(how_late(requests))

    header = ["case", "figure", "parlor", "95% of seeds", "measured", "error", "verdict"]
    header.append("error from clients' times")
    warning = "**The machine was too busy for these figures to hold.** Run it again when idle.\n\n"
    return (
        f"{table(header, groups)}\n\n{warning if max(lateness) > PUNCTUAL else ''}"
        f"HAProxy {version}, {seconds:g} s for each case. Parlor's figure is the median of {SEEDS} "
        f"seeds of that length. A miss is an error above {GOAL:.0%}. In every run, 99% of "
        f"requests were sent within {amount('late', max(lateness))} of when they were due.\n\n"
        f"The light run's {len(light):,} requests took a mean of {amount('mean', fmean(worked))} on "
        f"a worker, and {amount('mean', fmean(light))} at the client. The standard error, "
        f"{stdev(worked) / fmean(worked) / math.sqrt(len(worked)):.1%}, is not in the spread of the "
        f"seeds. `parlor fit` made of the workers' times `{worker_service}`."
    )


def light_run(duration: float) -> list[Request]:
    print("  light load", file=sys.stderr)
    runs = measure([Case(balance, LIGHT_RATE, PATIENT) for balance in ROUTES], duration)
    requests = [request for run in runs for request in run]
    if any(request.status != HTTPStatus.OK for request in requests):
        raise Failure("requests failed even under a light load")
    return requests


def how_late(requests: list[Request]) -> float:
    return percentile([request.late for request in requests], 99)


def fit(parlor: Path, latencies: list[float]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "latencies.txt"
        path.write_text("".join(f"{latency * 1000:.3f}\n" for latency in latencies))
        return subprocess.check_output([parlor, "fit", path, "--unit", "ms"], text=True).strip()


def settings(case: Case, service: str, duration: float) -> dict[str, str]:
    return {
        "duration": f"{round(duration * 1000)}ms",
        "services.0.service": service,
        "services.0.mailbox": str(case.mailbox),
        "services.0.health_check": str(case.checks).lower(),
        "clients.0.retries": str(case.retries),
        "clients.0.rate": f"{case.rate}/s",
        "clients.0.route": ROUTES[case.balance],
        "clients.0.timeout": case.timeout,
    }


def summarize(requests: list[Request]) -> Figures:
    answered = [request.latency for request in requests if request.status == HTTPStatus.OK]
    if len(answered) < 2:
        raise Failure("next to no request was answered")
    return {
        "p50": percentile(answered, 50),
        "p99": percentile(answered, 99),
        "failed": 1 - len(answered) / len(requests),
        "timed out": fmean(request.status == HTTPStatus.GATEWAY_TIMEOUT for request in requests),
    }


def percentile(samples: list[float], rank: int) -> float:
    return quantiles(samples, n=100, method="inclusive")[rank - 1]


def cells(figure: str, seeds: list[float], actual: float) -> list[str]:
    low, *_, high = quantiles(seeds, n=40, method="inclusive")
    return compared(figure, median(seeds), low, high, actual)


def compared(figure: str, predicted: float, low: float, high: float, actual: float) -> list[str]:
    if abs(predicted - actual) <= GOAL * actual:
        verdict = "met"
    else:
        verdict = "**missed**, within the spread" if low <= actual <= high else "**missed**"
    return [
        figure,
        amount(figure, predicted),
        f"{amount(figure, low)} to {amount(figure, high)}",
        amount(figure, actual),
        error(predicted, actual),
        verdict,
    ]
