"""Interleaved rounds, so that a change in the machine's mood reaches every contestant alike."""

import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .programs import Run

# Every thread count runs this many rounds. After them, one whose best run is below this share
# of the median of its contestant's best thread count is not worth more time.
TRIAL_ROUNDS = 2
CONTENDING = 0.75

Score = Callable[[Run], float]


@dataclass
class Entry:
    """One contestant at one thread count."""

    name: str
    threads: str
    start: Callable[[], Run]
    always: bool = False  # a target needs it, even if it is not its contestant's best
    runs: list[Run] = field(default_factory=list)

    def samples(self, measure: Score) -> list[float]:
        return [measure(run) for run in self.runs]

    def median(self, measure: Score) -> float:
        return statistics.median(self.samples(measure))


def race(entries: list[Entry], rounds: int, score: Score) -> dict[str, Entry]:
    """Runs the entries, and returns each contestant's best: that of the highest median score."""
    for done in range(rounds):
        print(f"  round {done + 1} of {rounds}", file=sys.stderr)
        if done == TRIAL_ROUNDS:
            entries = contenders(entries, score)
        # Alternating the order keeps anyone from always running in another's wake.
        for entry in reversed(entries) if done % 2 else entries:
            entry.runs.append(entry.start())
    return best_of_each(entries, score)


def contenders(entries: list[Entry], score: Score) -> list[Entry]:
    best = best_of_each(entries, score)
    return [
        entry
        for entry in entries
        if entry.always or max(entry.samples(score)) >= CONTENDING * best[entry.name].median(score)
    ]


def best_of_each(entries: list[Entry], score: Score) -> dict[str, Entry]:
    return {
        name: fastest((entry for entry in entries if entry.name == name), score)
        for name in dict.fromkeys(entry.name for entry in entries)
    }


def fastest(entries: Iterable[Entry], score: Score) -> Entry:
    return max(entries, key=lambda entry: entry.median(score))
