"""The firm in SimPy: a process for each buyer, queueing at one resource."""

import argparse
import json
import random
import time
from collections.abc import Iterator

import simpy
from hdrh.histogram import HdrHistogram

DIAL_SIZE = 40
HOUR_IN_NANOS = 3_600_000_000_000
# Inverses modulo 2^64, so a serial number looks random and leads back to its line.
SCRAMBLE, UNSCRAMBLE, MASK = 0x9E3779B97F4A7C15, 0xF1DE83E19937733D, 2**64 - 1


class Firm:
    def __init__(self, think: float, service: float) -> None:
        self.env = simpy.Environment()
        self.clerk = simpy.Resource(self.env)
        self.think_rate, self.service_rate = 1 / think, 1 / service
        self.ledger: list[tuple[int, int]] = []
        self.latencies = HdrHistogram(1, HOUR_IN_NANOS, 3)

    def request(self) -> Iterator[simpy.Event]:
        """Think, queue, and be served."""
        env = self.env
        yield env.timeout(random.expovariate(self.think_rate))
        sent = env.now
        with self.clerk.request() as turn:
            yield turn
            yield env.timeout(random.expovariate(self.service_rate))
        self.latencies.record_value(int((env.now - sent) * 1e9))

    def buyer(self, end: float) -> Iterator[simpy.Event]:
        while self.env.now < end:
            yield from self.request()
            serial = len(self.ledger) * SCRAMBLE & MASK
            # One draw stands for the three numbers of a combination.
            lock, combination = random.getrandbits(64), random.randrange(DIAL_SIZE**3)
            self.ledger.append((lock, combination))
            yield from self.request()
            if self.ledger[serial * UNSCRAMBLE & MASK] != (lock, combination):
                raise RuntimeError("wrong combination")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buyers", type=int, required=True)
    for flag in ("--think", "--service", "--seconds"):
        parser.add_argument(flag, type=float, required=True)
    args = parser.parse_args()

    random.seed(1)
    firm = Firm(args.think, args.service)
    start = time.perf_counter()
    for _ in range(args.buyers):
        firm.env.process(firm.buyer(args.seconds))
    firm.env.run()
    result = {
        "wall": time.perf_counter() - start,
        "requests": firm.latencies.get_total_count(),
        "mean_latency": firm.latencies.get_mean_value() / 1e9,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
