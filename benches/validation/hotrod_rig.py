"""Installing Jaeger's HotROD demo, and recording it in network namespaces."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from runner.programs import BENCHES, Failure

from .rig import process

VERSION = "1.31.0"
PACKAGES = {"jaeger-example-hotrod": "example-hotrod", "jaeger-all-in-one": "jaeger-all-in-one"}
PREFIX = BENCHES / "hotrod/target/jaeger"
# The last exports stay here, to be looked into.
EXPORTS = BENCHES / "hotrod/target/exports"
# Of a visit that went well. It has one more for each time that Redis timed out.
FEWEST_SPANS = 48


@dataclass(frozen=True)
class Case:
    name: str
    rate: float
    mutex: bool = True  # around the database's one connection

    @property
    def export(self) -> Path:
        return EXPORTS / f"{self.name}.json"


@dataclass(frozen=True)
class Request:
    late: float  # how long after it was due it was sent
    status: int


def install() -> Path:
    """Returns the folder of the programs."""
    if not all((PREFIX / "bin" / program).exists() for program in PACKAGES.values()):
        if not shutil.which("micromamba"):
            raise Failure("micromamba is missing: it installs HotROD and Jaeger from conda-forge")
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(PREFIX)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        packages = [f"{name}={VERSION}" for name in PACKAGES]
        if subprocess.run([*create, *channel, *packages], stdout=sys.stderr).returncode:
            raise Failure(f"micromamba could not install {' and '.join(packages)}")
    return PREFIX / "bin"


def isolation() -> list[str]:
    """The start of a command that has only loopback, and whose children all end with it."""
    if not shutil.which("unshare"):
        raise Failure("unshare is missing: HotROD needs Linux and the package util-linux")
    user = ["--user", "--map-root-user"] if os.geteuid() else []
    command = ["unshare", *user, "--net", "--pid", "--kill-child"]
    if subprocess.run([*command, "true"]).returncode:
        raise Failure("unshare may not make a network namespace: allow that, or run as root")
    return command


def record(cases: list[Case], seconds: float) -> list[list[Request]]:
    """Writes the cases' exports, side by side."""
    command = [*isolation(), sys.executable, BENCHES / "hotrod/record.py", "--programs", install()]
    EXPORTS.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        recorders = []
        for case in cases:
            flags = ["--rate", case.rate, "--seconds", seconds, "--output", case.export]
            flags += [] if case.mutex else ["--no-mutex"]
            recorders.append(stack.enter_context(process(*command, *flags, stdout=subprocess.PIPE)))
        return [collect(case, recorder) for case, recorder in zip(cases, recorders, strict=True)]


def collect(case: Case, recorder: subprocess.Popen[bytes]) -> list[Request]:
    output, _ = recorder.communicate()
    if recorder.returncode:
        raise Failure(f"exit status {recorder.returncode} from the recording of {case.name}")
    requests = [Request(**it) for it in json.loads(output)]
    answered = sum(request.status == HTTPStatus.OK for request in requests)
    if answered < 2:
        raise Failure(f"next to no request of {case.name} was answered")
    # Spans reach Jaeger over UDP, so a busy machine can lose some.
    traces = json.loads(case.export.read_bytes())["data"]
    whole = sum(len(trace["spans"]) >= FEWEST_SPANS for trace in traces)
    if len(traces) != len(requests) or whole < answered:
        raise Failure(f"Jaeger lost spans of {case.name}: run it again when the machine is idle")
    return requests
