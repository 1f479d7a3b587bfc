"""A scenario of services, read for the peers, so that the model is written only once."""

import json
import math
import re
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

from .programs import Failure

Table = dict[str, Any]
UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6}


@dataclass(frozen=True)
class Call:
    target: str
    chance: float


@dataclass(frozen=True)
class Delay:
    kind: str
    # Times in seconds. An exponential has its rate, and a lognormal the mean and deviation of logs.
    parameters: list[float]


@dataclass(frozen=True)
class Service:
    replicas: int
    workers: float  # infinite if unlimited, like the two limits below
    mailbox: float
    max_wait: float
    cores: int | None
    queue: str
    delay: Delay
    calls: list[Call]


@dataclass(frozen=True)
class Crowd:
    rate: float
    priority: int


@dataclass(frozen=True)
class Network:
    """Poisson arrivals and random routes. No service holds a worker during a call.

    All crowds make the same calls, and the first is the one that is measured.
    """

    description: str
    duration: float
    measure_from: float
    crowds: list[Crowd]
    calls: list[Call]
    services: dict[str, Service]

    @classmethod
    def read(cls, path: Path) -> Self:
        document = tomllib.loads(path.read_text())
        allow(document, "description seed duration measure_from services clients")
        crowds = document["clients"]
        calls = visit(crowds[0])
        if any(visit(table) != calls for table in crowds):
            raise Failure("the peers need all crowds to make the same calls")
        return cls(
            description=document["description"],
            duration=seconds(document["duration"]),
            measure_from=seconds(document.get("measure_from", "0s")),
            crowds=[crowd(table) for table in crowds],
            calls=calls,
            services={table["name"]: service(table) for table in document["services"]},
        )

    @property
    def rate(self) -> float:
        return sum(crowd.rate for crowd in self.crowds)

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def allow(table: Table, keys: str) -> None:
    """A key that only parlor obeyed would make the two sides differ without a word."""
    if unknown := table.keys() - keys.split():
        raise Failure(f"the peers do not know the key {min(unknown)}")


def crowd(table: Table) -> Crowd:
    allow(table, "name rate priority call steps")
    return Crowd(float(table["rate"].removesuffix("/s")), table.get("priority", 0))


def visit(table: Table) -> list[Call]:
    return [call(step) for step in table.get("steps") or [{"call": table["call"]}]]


def service(table: Table) -> Service:
    allow(
        table, "name replicas workers cores mailbox when_full max_wait queue service blocking steps"
    )
    if "steps" in table and table.get("blocking", True):
        raise Failure(f"{table['name']} makes calls, so the peers need blocking = false")
    if ("mailbox" in table) != (table.get("when_full") == "reject"):
        raise Failure('the peers take a mailbox only together with when_full = "reject"')
    workers = table.get("workers", "unlimited" if "cores" in table else 1)
    return Service(
        replicas=table.get("replicas", 1),
        workers=math.inf if workers == "unlimited" else workers,
        mailbox=table.get("mailbox", math.inf),
        max_wait=seconds(table["max_wait"]) if "max_wait" in table else math.inf,
        cores=table.get("cores"),
        queue=table.get("queue", "fifo"),
        delay=delay(table["service"]),
        calls=[call(step) for step in table.get("steps", [])],
    )


def call(step: Table) -> Call:
    allow(step, "call chance")
    chance = step.get("chance", 1)
    share = float(chance.removesuffix("%")) / 100 if isinstance(chance, str) else chance
    return Call(step["call"], share)


def delay(text: str) -> Delay:
    if match := re.fullmatch(r"exp\((.+)\)", text):
        return Delay("exponential", [1 / seconds(match[1])])
    if match := re.fullmatch(r"lognormal\((.+), (.+)\)", text):
        median, p99 = map(seconds, match.groups())
        sigma = math.log(p99 / median) / NormalDist().inv_cdf(0.99)
        return Delay("lognormal", [math.log(median), sigma])
    times = [seconds(part) for part in text.split("..")]
    return Delay("uniform" if len(times) == 2 else "fixed", times)


def seconds(text: str) -> float:
    if match := re.fullmatch(rf"([\d.]+)({'|'.join(UNITS)})", text):
        return float(match[1]) * UNITS[match[2]]
    raise Failure(f"the peers take times like 5ms or 1.5s, not {text}")
