"""Three tiers in SimPy: a process for each visit, and a resource for each pool of workers."""

import argparse
import json
import math
import random
import time

import simpy
from hdrh.histogram import HdrHistogram
from simpy.events import ProcessGenerator

HOUR_IN_NANOS = 3_600_000_000_000


class Tiers:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.env = simpy.Environment()
        self.replicas = [simpy.Resource(self.env, args.api_workers) for _ in range(args.replicas)]
        self.pool = simpy.Resource(self.env, args.db_workers)
        self.api, self.cache, self.db = (HdrHistogram(1, HOUR_IN_NANOS, 3) for _ in range(3))

    def arrivals(self) -> ProcessGenerator:
        env, rate, end = self.env, self.args.rate, self.args.seconds
        while env.now + (gap := random.expovariate(rate)) < end:
            yield env.timeout(gap)
            env.process(self.visit())

    def visit(self) -> ProcessGenerator:
        env, args = self.env, self.args
        began = env.now
        with random.choice(self.replicas).request() as turn:
            yield turn
            yield env.timeout(random.lognormvariate(*args.api))

        sent = env.now
        yield env.timeout(random.lognormvariate(*args.cache))
        self.cache.record_value(int((env.now - sent) * 1e9))

        if random.random() < args.db_chance:
            sent = env.now
            with self.pool.request() as turn:
                yield turn
                yield env.timeout(random.lognormvariate(*args.db))
            self.db.record_value(int((env.now - sent) * 1e9))
        self.api.record_value(int((env.now - began) * 1e9))


def lognormal(text: str) -> tuple[float, float]:
    median, sigma = text.split(",")
    return math.log(float(median)), float(sigma)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--replicas", "--api-workers", "--db-workers"):
        parser.add_argument(flag, type=int, required=True)
    for flag in ("--rate", "--db-chance", "--seconds"):
        parser.add_argument(flag, type=float, required=True)
    for flag in ("--api", "--cache", "--db"):
        parser.add_argument(flag, type=lognormal, required=True, metavar="MEDIAN,SIGMA")

    random.seed(1)
    tiers = Tiers(parser.parse_args())
    start = time.perf_counter()
    tiers.env.process(tiers.arrivals())
    tiers.env.run()
    result = {
        "wall": time.perf_counter() - start,
        "requests": sum(tier.get_total_count() for tier in (tiers.api, tiers.cache, tiers.db)),
        "mean_latency": tiers.api.get_mean_value() / 1e9,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
