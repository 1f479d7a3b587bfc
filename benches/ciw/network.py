"""A network of services in Ciw: a node for each replica, and a route drawn for each visit."""

import argparse
import gc
import json
import math
import random
import statistics
import time
from typing import Any

import ciw

Table = dict[str, Any]
DELAYS = {
    "exponential": ciw.dists.Exponential,
    "fixed": ciw.dists.Deterministic,
    "uniform": ciw.dists.Uniform,
    "lognormal": ciw.dists.Lognormal,
}
# Ciw always serves by priority, and by a discipline within each.
QUEUES = {
    "fifo": ciw.disciplines.FIFO,
    "lifo": ciw.disciplines.LIFO,
    "priority": ciw.disciplines.FIFO,
}
MEASURED_CLASS = "0"


class Arrivals(ciw.dists.Distribution):
    """Poisson arrivals that end, so that the visits under way can finish, as they do in parlor."""

    def __init__(self, rate: float, end: float) -> None:
        self.rate, self.end = rate, end

    def sample(self, t: float = 0, ind: object = None) -> float:
        gap = random.expovariate(self.rate)
        return gap if t + gap < self.end else math.inf


def build(model: Table) -> ciw.Simulation:
    services = model["services"]
    names = [name for name, service in services.items() for _ in range(service["replicas"])]
    nodes = [services[name] for name in names]
    numbers = {name: [n for n, it in enumerate(names, 1) if it == name] for name in services}
    first, *later = model["calls"]
    entry = services[first["target"]]
    if first["chance"] < 1:
        raise SystemExit("error: a visit must always make its first call")
    # Ciw rejects only arrivals from outside. Others wait upstream, and keep their server.
    if any(node["mailbox"] < math.inf for node in nodes if node is not entry):
        raise SystemExit("error: only the first service can have a mailbox")

    # Ciw numbers its priorities from 0, which is the highest.
    priorities = sorted({crowd["priority"] for crowd in model["crowds"]}, reverse=True)
    if len(priorities) > 1 and any(node["queue"] != "priority" for node in nodes):
        raise SystemExit("error: crowds with priorities need a priority queue at every service")

    def route(calls: list[Table]) -> list[int]:
        stops = []
        for call in calls:
            if random.random() < call["chance"]:
                stops.append(ciw.random_choice(numbers[call["target"]]))
                stops += route(services[call["target"]]["calls"])
        return stops

    def arrivals(crowd: Table) -> list[Arrivals | None]:
        """Poisson arrivals that pick a replica at random are Poisson arrivals at each replica."""
        at_replica = Arrivals(crowd["rate"] / entry["replicas"], model["duration"])
        return [at_replica if node is entry else None for node in nodes]

    crowds = {str(number): crowd for number, crowd in enumerate(model["crowds"])}
    onward = entry["calls"] + later
    delays = [DELAYS[node["delay"]["kind"]](*node["delay"]["parameters"]) for node in nodes]
    patience = [
        ciw.dists.Deterministic(node["max_wait"]) if node["max_wait"] < math.inf else None
        for node in nodes
    ]
    network = ciw.create_network(
        arrival_distributions={name: arrivals(crowd) for name, crowd in crowds.items()},
        priority_classes={name: priorities.index(it["priority"]) for name, it in crowds.items()},
        service_distributions=dict.fromkeys(crowds, delays),
        reneging_time_distributions=dict.fromkeys(crowds, patience),
        routing={
            name: ciw.routing.ProcessBased(lambda _visitor, _simulation: route(onward))
            for name in crowds
        },
        number_of_servers=[node["workers"] for node in nodes],
        ps_thresholds=[node["cores"] or 1 for node in nodes],
        queue_capacities=[node["mailbox"] for node in nodes],
        service_disciplines=[QUEUES[node["queue"]] for node in nodes],
    )
    kinds = [ciw.PSNode if node["cores"] else ciw.Node for node in nodes]
    return ciw.Simulation(network, node_class=kinds)


def summarize(simulation: ciw.Simulation, measure_from: float) -> dict[str, float]:
    """As in parlor, a visit counts where it began, and has a time only if it went well."""
    everyone = (visitor.data_records for visitor in simulation.get_all_individuals())
    visits = [
        records
        for records in everyone
        if records[0].arrival_date >= measure_from and records[0].customer_class == MEASURED_CLASS
    ]
    times = [
        records[-1].exit_date - records[0].arrival_date
        for records in visits
        if records[-1].record_type == "service"
    ]
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    return {
        "requests": sum(it.record_type == "service" for records in visits for it in records),
        "mean_latency": statistics.fmean(times),
        "p50": percentiles[49],
        "p99": percentiles[98],
        "failed_share": 1 - len(times) / len(visits),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=json.loads, help="a Network of runner/network.py, as JSON")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    # Ciw keeps every visitor to the end, so collecting garbage would only slow it down.
    gc.disable()
    ciw.seed(args.seed)
    simulation = build(args.model)
    start = time.perf_counter()
    simulation.simulate_until_max_time(math.inf)
    wall = time.perf_counter() - start
    print(json.dumps({"wall": wall, **summarize(simulation, args.model["measure_from"])}))


if __name__ == "__main__":
    main()
