"""An M/M/1 queue in SimPy: one process for the arrivals, one for the server, and a store between.

That is faster than a process for each request.
"""

import argparse
import json
import random
import time

import simpy
from hdrh.histogram import HdrHistogram
from simpy.events import ProcessGenerator

HOUR_IN_NANOS = 3_600_000_000_000


def arrivals(
    env: simpy.Environment, queue: simpy.Store, rate: float, end: float
) -> ProcessGenerator:
    while env.now + (gap := random.expovariate(rate)) < end:
        yield env.timeout(gap)
        queue.put(env.now)


def server(
    env: simpy.Environment, queue: simpy.Store, rate: float, latencies: HdrHistogram
) -> ProcessGenerator:
    while True:
        arrived = yield queue.get()
        yield env.timeout(random.expovariate(rate))
        latencies.record_value(int((env.now - arrived) * 1e9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--rate", "--service-rate", "--seconds"):
        parser.add_argument(flag, type=float, required=True)
    args = parser.parse_args()

    random.seed(1)
    env = simpy.Environment()
    queue = simpy.Store(env)
    latencies = HdrHistogram(1, HOUR_IN_NANOS, 3)
    start = time.perf_counter()
    env.process(arrivals(env, queue, args.rate, args.seconds))
    env.process(server(env, queue, args.service_rate, latencies))
    env.run()
    result = {
        "wall": time.perf_counter() - start,
        "requests": latencies.get_total_count(),
        "mean_latency": latencies.get_mean_value() / 1e9,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
