"""Building the programs, and running one of them once."""

import json
import os
import re
import resource
import shlex
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).resolve().parent.parent
CARGO = ("cargo", "build", "--release", "--locked", "--target-dir", "target")
FIRST_RELEASE = "abe7a59"


class Failure(Exception):
    """A program failed, or its figures cannot be trusted."""


@dataclass(frozen=True)
class Run:
    requests: int
    busy: float  # wall seconds of work, by the program's own clock
    seconds: float  # wall seconds of the whole process
    peak: int  # bytes resident
    sold: int = 0  # parlor only
    visit_time: float = 0  # mean simulated seconds; services and the store only

    @property
    def rate(self) -> float:
        return self.requests / self.busy


@dataclass(frozen=True)
class Scenario:
    """A file in scenarios/. The peers' arguments come from it too, so all do the same work."""

    name: str
    duration: float | None = None

    @property
    def path(self) -> Path:
        return BENCHES / "scenarios" / f"{self.name}.toml"

    def peer_arguments(self) -> list[object]:
        document = tomllib.loads(self.path.read_text())
        firm, [buyers] = document.get("firm", {}), document["buyers"]
        arguments = ["--buyers", buyers["count"], "--seconds", self.duration or 0]
        if document.get("clock") == "real":
            shards, route = firm.get("shards", 1), buyers.get("route", "random")
            return [*arguments, "--shards", shards, "--route", route]
        return [*arguments, "--think", mean(buyers["think"]), "--service", mean(firm["service"])]


def mean(delay: str) -> str:
    if match := re.fullmatch(r"exp\(([\d.]+)s\)", delay):
        return match[1]
    raise Failure(f"the peers take delays like exp(0.5s), not {delay}")


@dataclass(frozen=True)
class Programs:
    parlor_path: Path
    given_kv: Path | None = None
    given_release: Path | None = None

    @cached_property
    def first_release(self) -> Path:
        """Built from this repository's history."""
        if self.given_release:
            return self.given_release
        folder = BENCHES.parent / "target" / FIRST_RELEASE
        if not folder.exists():
            tar = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=BENCHES.parent)
            folder.mkdir(parents=True)
            subprocess.run(["tar", "-x"], input=tar, cwd=folder, check=True)
        subprocess.run(CARGO, cwd=folder, check=True)
        return folder / "target/release/parlor"

    @cached_property
    def kv(self) -> Path:
        """The kv example, which only one row needs."""
        return self.given_kv or release_build("--example", "kv") / "examples/kv"

    def parlor(self, scenario: Scenario, threads: int, *flags: object) -> Run:
        """Runs quietly, unless the flags ask for logs."""
        command = [self.parlor_path, "run", scenario.path, "--json", "-", "--threads", threads]
        if scenario.duration:
            command += ["--set", f"duration={round(scenario.duration * 1000)}ms"]
        report, seconds, peak = execute(*command, *flags, *([] if "-v" in flags else ["-q"]))
        busy = report["elapsed"] if report["clock"] == "real" else report["host"]["wall"]
        metrics = report["metrics"]
        return Run(metrics["firm.requests"], busy, seconds, peak, metrics["firm.sold"])

    def solve(self, pegs: int, colors: int, total: int, threads: int) -> Run:
        """Plays every secret with Knuth's strategy, which must take `total` guesses."""
        flags = ["--pegs", pegs, "--colors", colors, "--threads", threads, "--json", "-", "-q"]
        result, seconds, peak = execute(self.parlor_path, "solve", *flags)
        if result["total"] != total:
            raise Failure(f"solve took {result['total']} guesses, not {total}")
        return Run(total, seconds, seconds, peak)

    def peer(self, name: str, scenario: Scenario, *flags: object) -> Run:
        command: list[object]
        if name == "SimPy":
            command = [python("simpy"), BENCHES / "simpy/firm.py"]
        elif name == "madsim":
            command = [rust_peer("madsim")]
        else:
            command = [rust_peer("peers"), name]
        result, seconds, peak = execute(*command, *scenario.peer_arguments(), *flags)
        return Run(result["requests"], result["wall"], seconds, peak)


def execute(*command: object) -> tuple[Any, float, int]:
    """Returns the JSON that a command prints, its wall seconds and its peak resident bytes."""
    output, seconds, peak = timed(*command)
    return json.loads(output), seconds, peak


def timed(*command: object, stderr: int | None = None) -> tuple[bytes, float, int]:
    """The same for any output."""
    words = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if name != "RUST_LOG"}
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=stderr, env=environment) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if child.returncode:
        raise Failure(f"exit status {child.returncode} from {shlex.join(words)}")
    return output, seconds, peak_bytes(usage)


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def own_peak(run: Run) -> int:
    """A child's peak starts at its parent's, so only a higher one says anything about the child."""
    if run.peak <= peak_bytes(resource.getrusage(resource.RUSAGE_SELF)):
        raise Failure("a run stayed under this script's own memory, which hides its peak")
    return run.peak


def build(parlor: Path | None, kv: Path | None = None, release: Path | None = None) -> Programs:
    """Builds parlor unless it is given. Each peer is built when a row first needs it."""
    parlor = parlor.resolve() if parlor else build_parlor()
    return Programs(parlor, kv and kv.resolve(), release and release.resolve())


def build_parlor() -> Path:
    return release_build() / "parlor"


def release_build(*targets: str) -> Path:
    """Returns the folder that the build goes to."""
    build = ["cargo", "build", "--profile", "benchmark", "--locked", "--target-dir", "target"]
    subprocess.run([*build, "--all-features", *targets], cwd=BENCHES.parent, check=True)
    return BENCHES.parent / "target/benchmark"


@cache
def rust_peer(name: str) -> Path:
    """Builds one of the programs in peers/examples."""
    features = ["--features", "turmoil"] if name.startswith("turmoil") else []
    subprocess.run([*CARGO, "--example", name, *features], cwd=BENCHES / "peers", check=True)
    return BENCHES / "peers/target/release/examples" / name


@cache
def python(folder: str) -> Path:
    """The interpreter for a folder's programs, in a venv with that folder's requirements."""
    venv = BENCHES / folder / "target"
    if not (venv / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [str(venv / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "-r", BENCHES / folder / "requirements.txt"], check=True)
    return venv / "bin/python"
