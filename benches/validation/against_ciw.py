"""Networks that queueing theory cannot solve, in parlor and in Ciw."""

import math
import sys
from pathlib import Path
from statistics import fmean, variance

from runner.network import Network
from runner.programs import BENCHES
from runner.services import run_ciw
from runner.table import table

from .cells import amount, error
from .predict import SEEDS, predict

NETWORKS = ("tandem", "bounded", "reneging", "lifo", "lifo-overload", "priority", "shared-cores")
# Each figure's name in the output of ciw/network.py.
FIGURES = {"mean": "mean_latency", "p50": "p50", "p99": "p99", "failed": "failed_share"}
# Chance alone passes this many standard errors in about one table of twenty.
DEVIATIONS = 3


def compare(parlor: Path, seeds: int) -> str:
    header = ["network", "figure", "parlor", "Ciw", "error", "noise", "verdict"]
    groups = [network_rows(parlor, name, seeds) for name in NETWORKS]
    return (
        f"{table(header, groups)}\n\n"
        f"Means over {SEEDS} seeds of parlor and {seeds} of Ciw, in runs of the same length. "
        "Times are those of visits that went well. Noise is the standard error of the difference, "
        f"and the two agree if they are within {DEVIATIONS} times that."
    )


def network_rows(parlor: Path, name: str, seeds: int) -> tuple[str, list[list[str]]]:
    print(f"  {name}", file=sys.stderr)
    path = BENCHES / "scenarios/networks" / f"{name}.toml"
    network = Network.read(path)
    ours = predict(parlor, path)
    theirs = [run_ciw(network, seed)[0] for seed in range(seeds)]
    rows = []
    for figure, key in FIGURES.items():
        predicted, actual = [run[figure] for run in ours], [run[key] for run in theirs]
        if any(predicted + actual):
            rows.append(cells(figure, predicted, actual))
    return network.description, rows


def cells(figure: str, ours: list[float], theirs: list[float]) -> list[str]:
    predicted, actual = fmean(ours), fmean(theirs)
    noise = standard_error(ours, theirs)
    return [
        figure,
        amount(figure, predicted),
        amount(figure, actual),
        error(predicted, actual),
        f"{noise / (actual or predicted):.1%}",
        "agree" if abs(predicted - actual) <= DEVIATIONS * noise else "**differ**",
    ]


def standard_error(*sides: list[float]) -> float:
    """Of the difference of two means. It is pooled, as Ciw has too few seeds to tell its own."""
    squares = sum(variance(side) * (len(side) - 1) for side in sides)
    pooled = squares / sum(len(side) - 1 for side in sides)
    return math.sqrt(pooled * sum(1 / len(side) for side in sides))
