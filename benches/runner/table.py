"""Results, and the Markdown that shows them."""

import os
import platform
import re
import statistics
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    contestant: str
    threads: str
    samples: list[float]
    unit: str
    lead: float | None = None  # how many times faster parlor is

    def cells(self) -> list[str]:
        median = f"{number(statistics.median(self.samples))} {self.unit}"
        spread = f"{number(min(self.samples))} to {number(max(self.samples))}"
        lead = "" if self.lead is None else f"{number(self.lead)}×"
        spread = spread if len(self.samples) > 1 else "one run"
        return [self.contestant, self.threads, median, spread, lead]


@dataclass(frozen=True)
class Target:
    """A bound on a value. `unit` follows the number as is: "× madsim", " MB"."""

    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        if self.at_least is not None:
            bound, met = f"at least {self.at_least:g}", self.value >= self.at_least
        else:
            assert self.at_most is not None
            bound, met = f"at most {self.at_most:g}", self.value <= self.at_most
        return [bound + self.unit, number(self.value), "met" if met else "**missed**"]


@dataclass(frozen=True)
class Result:
    work: str
    figures: list[Figure]
    targets: list[Target]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")


def markdown(results: list[Result]) -> str:
    targets = table(
        ["work", "target", "measured", "verdict"],
        ((result.work, [target.cells() for target in result.targets]) for result in results),
    )
    figures = table(
        ["work", "contestant", "best threads", "median", "spread", "parlor's speed"],
        ((result.work, [figure.cells() for figure in result.figures]) for result in results),
    )
    return f"{targets}\n\n{figures}"


def table(header: list[str], groups: Iterable[tuple[str, list[list[str]]]]) -> str:
    lines = [header, ["---"] * len(header)]
    for title, rows in groups:
        lines += [["" if index else title, *cells] for index, cells in enumerate(rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    rustc = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} logical cores, "
        f"{memory:.0f} GiB, {platform.system()}; Rust {rustc}, Python {platform.python_version()}"
    )
