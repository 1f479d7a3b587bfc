"""The rows of services: three tiers and an M/M/1 queue in five simulators, and layered graphs."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .network import Network
from .programs import BENCHES, Failure, Programs, Run, Scenario, execute, python, rust_peer

THREE_TIER = Scenario("three-tier").path
MM1 = Scenario("mm1").path
# Between seeds of three-tier.toml, a figure's standard deviation is about this share of it,
# divided by the root of the simulated seconds.
VISIT_TIME_NOISE, REQUESTS_NOISE = 0.55, 0.33
DEVIATIONS = 4
LAYERS = 5


def run_services(programs: Programs, path: Path, duration: float) -> Run:
    """Counts every request that any service served."""
    span = f"duration={round(duration * 1000)}ms"
    command = [programs.parlor_path, "run", path, "--set", span, "--json", "-", "-q"]
    report, seconds, _ = execute(*command)
    metrics, host = report["metrics"], report["host"]
    requests = sum(
        value
        for name, value in metrics.items()
        if name.startswith("services.") and name.split(".")[2:] == ["requests"]
    )
    visit_time = metrics.get("clients.web.visit_time.mean", 0)
    # By parlor's own account: a large report swells this script, which would hide the next peak.
    return Run(requests, host["wall"], seconds, host["peak_memory"], visit_time=visit_time)


def run_ciw(network: Network, seed: int = 1) -> tuple[Any, float, int]:
    return execute(python("ciw"), BENCHES / "ciw/network.py", network.to_json(), "--seed", seed)


def three_tier(programs: Programs, name: str, duration: float) -> Run:
    if name == "parlor":
        return run_services(programs, THREE_TIER, duration)
    network = replace(Network.read(THREE_TIER), duration=duration)
    return run_peer(name, network, "tiers", "three_tier.py", tier_arguments(network))


def mm1(programs: Programs, name: str, duration: float) -> Run:
    if name == "parlor":
        return run_services(programs, MM1, duration)
    network = replace(Network.read(MM1), duration=duration)
    arguments = ["--seconds", duration, "--rate", network.rate]
    arguments += ["--service-rate", service_rate(network)]
    return run_peer(name, network, "mm1", "mm1.py", arguments)


def run_peer(
    name: str, network: Network, model: str, script: str, arguments: Sequence[object]
) -> Run:
    """`model` ends the names of the Rust peers' programs, and `script` is SimPy's."""
    if name == "Ciw":
        result, seconds, peak = run_ciw(network)
    elif name == "SimPy":
        result, seconds, peak = execute(python("simpy"), BENCHES / "simpy" / script, *arguments)
    else:
        result, seconds, peak = execute(rust_peer(f"{name}-{model}"), *arguments)
    return Run(result["requests"], result["wall"], seconds, peak, visit_time=result["mean_latency"])


def service_rate(network: Network) -> float:
    """How many requests a second the server of the M/M/1 queue answers while it is busy."""
    [rate] = network.services["server"].delay.parameters
    return rate


def tier_arguments(network: Network) -> list[str]:
    """For the peers that have the shape of the model built in, and take only its numbers."""
    api, db = network.services["api"], network.services["db"]
    arguments: dict[str, object] = {
        "seconds": network.duration,
        "rate": network.rate,
        "replicas": api.replicas,
        "api-workers": api.workers,
        "db-workers": db.workers,
        "db-chance": api.calls[-1].chance,
    }
    for name, service in network.services.items():
        mu, sigma = service.delay.parameters
        # As a median, since a negative number would pass for a flag.
        arguments[name] = f"{math.exp(mu)},{sigma}"
    return [word for flag, value in arguments.items() for word in (f"--{flag}", str(value))]


def check_agreement(runs: dict[str, Run], spans: dict[str, float]) -> None:
    """Speeds compare only if all simulate the same system. `spans` are the simulated seconds."""
    visit_times = {name: run.visit_time for name, run in runs.items()}
    rates = {name: run.requests / spans[name] for name, run in runs.items()}
    for what, values, noise in (
        ("mean visit time", visit_times, VISIT_TIME_NOISE),
        ("requests a simulated second", rates, REQUESTS_NOISE),
    ):
        listed = ", ".join(f"{name} {value:.4g}" for name, value in values.items())
        print(f"  {what}: {listed}", file=sys.stderr)
        for name, value in values.items():
            allowed = DEVIATIONS * noise * math.sqrt(1 / spans[name] + 1 / spans["parlor"])
            if not math.isclose(value, values["parlor"], rel_tol=allowed):
                raise Failure(f"{name} and parlor differ by over {allowed:.1%} in {what}")


def check_mm1_theory(runs: dict[str, Run], spans: dict[str, float]) -> None:
    """Holds every simulator to the M/M/1 formulas. `spans` are the simulated seconds."""
    network = Network.read(MM1)
    load = network.rate / service_rate(network)
    visit_time = 1 / (service_rate(network) - network.rate)
    # Successive visits wait in the same queue, so their mean settles slowly. Its standard deviation
    # is about this share of it, divided by the root of their number: 19 at a load of 90%.
    noise = (1 + load) / (1 - load)
    listed = ", ".join(f"{name} {run.visit_time:.4g}" for name, run in runs.items())
    print(f"  mean visit time: theory {visit_time:.4g}, {listed}", file=sys.stderr)
    for name, run in runs.items():
        requests = network.rate * spans[name]
        for what, value, expected, deviation in (
            ("number of requests", run.requests, requests, 1),
            ("mean visit time", run.visit_time, visit_time, noise),
        ):
            allowed = DEVIATIONS * deviation / math.sqrt(requests)
            if abs(value / expected - 1) > allowed:
                raise Failure(
                    f"{name}'s {what} is {value:.6g}, over {allowed:.1%} from {expected:.6g}"
                )


def layered(count: int) -> str:
    """A scenario of services in layers, in which every one gets 100 requests a second.

    Each in the first layer has a crowd, and each calls two in the next, half the time each.
    """
    width = count // LAYERS
    lines = ["seed = 1"]
    for layer in range(LAYERS):
        for index in range(width):
            lines += ["[[services]]", f'name = "s{layer}-{index}"']
            lines += ["workers = 8", 'service = "exp(5ms)"']
            if layer + 1 < LAYERS:
                targets = (f"s{layer + 1}-{(2 * index + side) % width}" for side in (0, 1))
                calls = ", ".join(f'{{ call = "{it}", chance = "50%" }}' for it in targets)
                lines.append(f"steps = [{calls}]")
    for index in range(width):
        lines += ["[[clients]]", f'name = "c{index}"', 'rate = "100/s"', f'call = "s0-{index}"']
    return "\n".join(lines) + "\n"


def contended(resource: str, count: int) -> str:
    """A scenario in which `count` requests at once share a core, or wait for a pool of one."""
    if resource == "core":
        keys = ["cores = 1", 'service = "exp(1ms)"']
    else:
        keys = ['workers = "unlimited"', 'steps = [{ call = "db", pool = 1 }]']
        keys += ["[[services]]", 'name = "db"', 'service = "exp(1ms)"']
    crowd = ["[[clients]]", f"count = {count}", 'repeat = "forever"', 'call = "api"']
    return "\n".join(["seed = 1", "[[services]]", 'name = "api"', *keys, *crowd]) + "\n"
