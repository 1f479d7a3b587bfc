"""Parlor's side of a comparison."""

from pathlib import Path

from runner.programs import execute

SEEDS = 100
Figures = dict[str, float]


def predict(parlor: Path, scenario: Path, settings: dict[str, str] | None = None) -> list[Figures]:
    """The figures of the crowd `web`, for each seed."""
    flags = [
        word for key, value in (settings or {}).items() for word in ("--set", f"{key}={value}")
    ]
    runs = []
    for seed in range(SEEDS):
        report, _, _ = execute(parlor, "run", scenario, *flags, "--seed", seed, "--json", "-", "-q")
        metrics = report["metrics"]
        times = {it: metrics[f"clients.web.visit_time.{it}"] for it in ("mean", "p50", "p99")}
        shares = {
            "failed": metrics["clients.web.failed_share"],
            "timed out": metrics["clients.web.timeouts"] / metrics["clients.web.sent"],
        }
        runs.append(times | shares | {"failures": metrics["clients.web.failed"]})
    return runs
