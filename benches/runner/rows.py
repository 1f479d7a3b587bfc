"""The rows of the comparison. A row is a function from a `Bench` to a `Result`, listed in `ROWS`."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .cluster import cluster, remote_entries, sweep
from .faults import crashes, sweep_raft
from .programs import BENCHES, Programs, Run, Scenario, own_peak
from .race import Entry, Score, fastest, race
from .searches import cheapest, search, sweep_on_one_thread
from .services import (
    THREE_TIER,
    check_agreement,
    check_mm1_theory,
    contended,
    layered,
    mm1,
    run_services,
    three_tier,
)
from .store import check_same_work, run_store
from .table import Figure, Result, Target
from .traces import import_traces, skip_json, whole_process, write_export
from .watching import plain, with_dashboard, with_scrapes

THREADS = (1, 2)
FRAMEWORKS = ("actix", "ractor", "kameo", "tokio")
CAN_STEAL = ("ractor", "kameo", "tokio")
BLACK_FRIDAY = BENCHES.parent / "scenarios/black-friday.toml"
# Virtual seconds for each of --seconds, at ten requests each, so that a run lasts about that long.
VIRTUAL_SECONDS = {"parlor": 200_000, "madsim": 200_000, "SimPy": 20_000}
# The same for three-tier.toml, at 23 requests each. Ciw runs longer, for a mean worth checking.
TIER_SECONDS = {
    "parlor": 200_000,
    "simcore": 200_000,
    "madsim": 100_000,
    "SimPy": 8000,
    "Ciw": 4000,
}
# The same for mm1.toml, at 0.9 requests each. By default, those in Rust serve five million.
MM1_SECONDS = {
    "parlor": 11_111_112,
    "simcore": 11_111_112,
    "madsim": 11_111_112,
    "SimPy": 600_000,
    "Ciw": 200_000,
}
# The same for a hundred layered services, at 10,000 requests each.
LAYERED_SECONDS = 200
# The same for store.toml, at 900 operations each.
STORE_SECONDS = 200
# The same for black-friday.toml and three-tier.toml in the row `explain`: about a second of `run`.
EXPLAINED_SECONDS = {BLACK_FRIDAY: 4000, THREE_TIER: 200_000}
# Bytes of traces for each of --seconds, which is 1 GB by default.
TRACE_BYTES = 2e9
# The best time of mikemag/Mastermind for the `solve` row on the machine of docs/performance.md: one
# thread, -O3 -DNDEBUG -march=native, its opening given. On another machine, measure it anew.
MIKEMAG_SECONDS = 6.35


@dataclass(frozen=True)
class Bench:
    programs: Programs
    rounds: int
    seconds: float

    def parlor(self, scenario: Scenario, name: str = "parlor") -> list[Entry]:
        run = partial(self.programs.parlor, scenario)
        return [Entry(name, str(count), partial(run, count), always=True) for count in THREADS]

    def peer(self, name: str, scenario: Scenario, threads: int, stealing: bool = False) -> Entry:
        flags = ["--threads", threads, *(["--stealing"] if stealing else [])]
        label = f"{threads}, work-stealing" if stealing else str(threads)
        return Entry(name, label, partial(self.programs.peer, name, scenario, *flags))

    def frameworks(self, scenario: Scenario) -> list[Entry]:
        return [self.peer(name, scenario, count) for name in FRAMEWORKS for count in THREADS]


def rate(run: Run) -> float:
    return run.rate / 1e6


def seconds(run: Run) -> float:
    return run.seconds


def haste(run: Run) -> float:
    return 1 / run.seconds


def megabytes(run: Run) -> float:
    return own_peak(run) / 1e6


def lead(best: dict[str, Entry], score: Score, *rivals: str) -> float:
    """How many times faster parlor is than the fastest of the rivals."""
    rival = fastest((best[name] for name in rivals), score)
    return best["parlor"].median(score) / rival.median(score)


def figures(
    best: dict[str, Entry], measure: Score, unit: str, score: Score | None = None
) -> list[Figure]:
    """A figure for each contestant, with parlor's lead if there is a score to judge it by."""
    leads = {name: lead(best, score, name) for name in best if score and name != "parlor"}
    return [
        Figure(name, entry.threads, entry.samples(measure), unit, leads.get(name))
        for name, entry in best.items()
    ]


def throughput(name: str, work: str, reach: float, bench: Bench, scaling: float = 0) -> Result:
    scenario = Scenario(name, bench.seconds)
    one_thread, two_threads = bench.parlor(scenario)
    entries = [one_thread, two_threads, *bench.frameworks(scenario)]
    entries += [bench.peer(peer, scenario, 2, stealing=True) for peer in CAN_STEAL]
    # Calls cannot cross threads, so only shards that keep to themselves can use two.
    entries += [bench.peer("plain", scenario, count) for count in (THREADS if scaling else [1])]
    best = race(entries, bench.rounds, rate)
    targets = [Target(lead(best, rate, *FRAMEWORKS), "× the fastest peer", at_least=reach)]
    if scaling:
        gain = two_threads.median(rate) / one_thread.median(rate)
        targets.append(Target(gain, "× parlor on one thread", at_least=scaling))
    best["plain calls (the ceiling)"] = best.pop("plain")
    return Result(work, figures(best, rate, "M requests/s", rate), targets)


def virtual(bench: Bench) -> Result:
    def scenario(name: str) -> Scenario:
        return Scenario("virtual", bench.seconds * VIRTUAL_SECONDS[name])

    reach = {"madsim": 2, "SimPy": 25}
    entries = [Entry("parlor", "1", partial(bench.programs.parlor, scenario("parlor"), 1))]
    entries += [Entry(it, "1", partial(bench.programs.peer, it, scenario(it))) for it in reach]
    best = race(entries, bench.rounds, rate)
    targets = [Target(lead(best, rate, name), f"× {name}", at_least=reach[name]) for name in reach]
    return Result("virtual time, 1,000 buyers", figures(best, rate, "M requests/s", rate), targets)


def services(bench: Bench) -> Result:
    # A shorter run would be mostly its start, with the queues still empty.
    spans = {name: max(bench.seconds * each, 1000) for name, each in TIER_SECONDS.items()}
    entries = [
        Entry(name, "1", partial(three_tier, bench.programs, name, span))
        for name, span in spans.items()
    ]
    best = race(entries, bench.rounds, rate)
    check_agreement({name: entry.runs[0] for name, entry in best.items()}, spans)
    reach = {"madsim": 4, "SimPy": 50, "Ciw": 100}
    targets = [Target(lead(best, rate, name), f"× {name}", at_least=reach[name]) for name in reach]
    return Result("three tiers of services", figures(best, rate, "M requests/s", rate), targets)


def single_queue(bench: Bench) -> Result:
    # In a shorter run, the mean would be too noisy to check against theory.
    spans = {name: max(bench.seconds * each, 100_000) for name, each in MM1_SECONDS.items()}
    entries = [
        Entry(name, "1", partial(mm1, bench.programs, name, span)) for name, span in spans.items()
    ]
    best = race(entries, bench.rounds, rate)
    check_mm1_theory({name: entry.runs[0] for name, entry in best.items()}, spans)
    return Result("M/M/1 at 90%, as a service", figures(best, rate, "M requests/s", rate), [])


def services_growth(bench: Bench) -> Result:
    span = bench.seconds * LAYERED_SECONDS
    sizes = {
        "100 services": (100, span),
        "1,000 services": (1000, span),
        "100 services, ten times as long": (100, span * 10),
    }
    with tempfile.TemporaryDirectory() as folder:
        entries = []
        for name, (count, duration) in sizes.items():
            path = Path(folder) / f"{count}.toml"
            path.write_text(layered(count))
            entries.append(Entry(name, "1", partial(run_services, bench.programs, path, duration)))
        best = race(entries, bench.rounds, haste)

    def memory(run: Run) -> float:
        return run.peak / 1e6

    base, wide, long = entries
    limits = [
        (wide, seconds, "the time, for 10× the services", 12),
        (wide, memory, "the memory, for 10× the services", 12),
        (long, seconds, "the time, for 10× as long", 12),
        (long, memory, "the memory, for 10× as long", 1.1),
    ]
    return Result(
        "more services, and more time",
        figures(best, seconds, "s") + figures(best, memory, "MB"),
        [
            Target(entry.median(what) / base.median(what), f"× {label}", at_most=limit)
            for entry, what, label, limit in limits
        ],
    )


def black_friday(bench: Bench) -> Result:
    span = bench.seconds * 2000
    tier_span = bench.seconds * TIER_SECONDS["parlor"]
    entries = [
        Entry("parlor", "1", partial(run_services, bench.programs, BLACK_FRIDAY, span)),
        Entry("three tiers", "1", partial(three_tier, bench.programs, "parlor", tier_span)),
    ]
    best = race(entries, bench.rounds, rate)
    target = Target(lead(best, rate, "three tiers"), "× three tiers", at_least=0.5)
    return Result("black-friday.toml", figures(best, rate, "M requests/s", rate), [target])


def contention(bench: Bench) -> Result:
    """From 100 to 10,000 at once, a logarithm doubles."""
    result = Result("many requests on one core, or for one pool", [], [])
    for resource in ("core", "pool"):
        with tempfile.TemporaryDirectory() as folder:
            entries = []
            for count in (100, 10_000):
                path = Path(folder) / f"{count}.toml"
                path.write_text(contended(resource, count))
                run = partial(run_services, bench.programs, path, bench.seconds * 2000)
                entries.append(Entry(f"{count:,} for a {resource}", "1", run))
            result.figures.extend(figures(race(entries, bench.rounds, rate), rate, "M requests/s"))
        few, many = (entry.median(rate) for entry in entries)
        result.targets.append(Target(few / many, f"× the cost, for a {resource}", at_most=2))
    return result


def store(bench: Bench) -> Result:
    # In a shorter run, the first and last operations would decide whether the counts agree.
    span = max(round(bench.seconds * STORE_SECONDS), 10)
    reach = {"madsim": 3, "turmoil": 10}
    start = partial(run_store, bench.programs)
    entries = [Entry(name, "1", partial(start, name, span)) for name in ("parlor", *reach)]
    best = race(entries, bench.rounds, rate)
    check_same_work({name: entry.runs[0] for name, entry in best.items()})
    targets = [Target(lead(best, rate, name), f"× {name}", at_least=reach[name]) for name in reach]
    speeds = figures(best, lambda run: run.rate / 1e3, "k operations/s", rate)
    return Result("a replicated store", speeds, targets)


def million(bench: Bench) -> Result:
    scenario = Scenario("million")
    best = race(bench.parlor(scenario) + bench.frameworks(scenario), bench.rounds, haste)
    return Result(
        "1,000,000 tasks at once",
        figures(best, seconds, "s", haste) + figures(best, megabytes, "MB"),
        [
            Target(best["parlor"].median(megabytes), " MB", at_most=700),
            Target(lead(best, haste, *FRAMEWORKS), "× the fastest peer", at_least=1),
        ],
    )


def ten_million(bench: Bench) -> Result:
    entries = bench.parlor(Scenario("ten-million"))
    entries += bench.parlor(Scenario("million"), "parlor, a million")
    best = race(entries, max(1, bench.rounds // 3), haste)
    large, small = best.values()
    memory, time = (large.median(what) / small.median(what) for what in (megabytes, seconds))
    return Result(
        "10,000,000 tasks at once",
        figures(best, seconds, "s") + figures(best, megabytes, "MB"),
        [
            Target(memory, "× the memory of a million", at_most=12),
            Target(time, "× the time of a million", at_most=15),
        ],
    )


def growth(bench: Bench) -> Result:
    """Whatever grows with requests or time, and not with sales, shows with more recoveries."""

    def bytes_per_sale(recoveries: int) -> float:
        steps = ("--set", f"buyers.0.steps={['buy'] + ['recover'] * recoveries}")
        # Long, so that the bounded time series is lost in the rounding, and a power of two apart,
        # so that whatever doubles is equally full in both.
        short, long = (
            bench.programs.parlor(
                Scenario("growth"), 1, *steps, "--set", f"buyers.0.repeat={visits}"
            )
            for visits in (4000, 16000)
        )
        return (own_peak(long) - own_peak(short)) / (long.sold - short.sold)

    result = Result("memory that grows with sales", [], [])
    for recoveries, label in ((1, "recovered once"), (4, "recovered four times")):
        slopes = [bytes_per_sale(recoveries) for _ in range(min(bench.rounds, 2))]
        result.figures.append(Figure(f"parlor, {label}", "1", slopes, "bytes/sale"))
        result.targets.append(Target(statistics.median(slopes), f" bytes, {label}", at_most=32))
    return result


def logs(bench: Bench) -> Result:
    scenario = Scenario("one-shard", bench.seconds)

    def count_lines(start: Callable[..., Run]) -> Run:
        """Times the whole process, so that lines written after the work ends are paid for."""
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "log.json"
            run = start("--log-file", log)
            with log.open("rb") as lines:
                return replace(run, requests=sum(1 for _ in lines), busy=run.seconds)

    parlor = partial(bench.programs.parlor, scenario, 1, "-v", "--log-format", "json")
    bare = partial(bench.programs.peer, "tracing", scenario)
    starts = {"parlor": parlor, "tracing-subscriber": bare}
    entries = [Entry(name, "1", partial(count_lines, start)) for name, start in starts.items()]
    best = race(entries, bench.rounds, rate)
    target = Target(lead(best, rate, "tracing-subscriber"), "× a bare loop", at_least=1)
    return Result("JSON logs to a file", figures(best, rate, "M lines/s", rate), [target])


def watching(bench: Bench) -> Result:
    # Both cores are busy, so whatever watches takes its time from the run.
    scenario = Scenario("home", max(bench.seconds * 4, 2))
    starts = {"parlor": plain, "with --watch": with_dashboard, "with --prometheus": with_scrapes}
    entries = [Entry(name, "2", partial(it, bench.programs, scenario)) for name, it in starts.items()]
    best = race(entries, bench.rounds * 3, rate)
    targets = [
        Target(1 / lead(best, rate, name), f"× the speed, {name}", at_least=0.95)
        for name in list(starts)[1:]
    ]
    return Result("a watched stress test", figures(best, rate, "M requests/s", rate), targets)


def solve(bench: Bench) -> Result:
    """parlor finds the opening 11234. The peer is given 11223, for a total of 183,775."""
    run = partial(bench.programs.solve, 5, 8, 183_966)
    entries = [Entry("parlor", str(count), partial(run, count), always=True) for count in THREADS]
    best = race(entries, bench.rounds, haste)
    gain = MIKEMAG_SECONDS / best["parlor"].median(seconds)
    target = Target(gain, f"× mikemag/Mastermind's {MIKEMAG_SECONDS:g} s", at_least=4)
    return Result("MasterMind, every secret of 5 × 8", figures(best, seconds, "s"), [target])


def sweeps(bench: Bench) -> Result:
    start = partial(sweep, bench.programs, bench.seconds)
    with cluster(bench.programs) as url:
        entries = [
            Entry("one thread", "1", partial(start, "--threads", 1)),
            Entry("two threads", "2", partial(start, "--threads", 2)),
            Entry("two workers", "1 each", partial(start, "--nats", url)),
        ]
        best = race(entries, bench.rounds, rate)
    one, two, workers = (entry.median(rate) for entry in entries)
    targets = [
        Target(two / one, "× one thread, on two", at_least=1.8),
        Target(workers / two, "× two threads, on two workers", at_least=0.9),
    ]
    return Result("a sweep of chaos.toml", figures(best, lambda run: run.rate, "runs/s"), targets)


def short_runs(scenario: str, seeds: int, at_least: float, bench: Bench) -> Result:
    count = round(seeds * bench.seconds)
    programs = {"parlor": bench.programs.parlor_path, "first release": bench.programs.first_release}
    entries = [
        Entry(name, "1", partial(sweep_on_one_thread, path, scenario, count))
        for name, path in programs.items()
    ]
    best = race(entries, bench.rounds, rate)
    target = Target(lead(best, rate, "first release"), "× the first release", at_least=at_least)
    speeds = figures(best, lambda run: run.rate, "runs/s", rate)
    return Result(f"a sweep of the released {scenario}.toml", speeds, [target])


def raft(bench: Bench) -> Result:
    seeds = round(4000 * bench.seconds)
    entries = [Entry(f"{nodes} nodes", "2", partial(sweep_raft, nodes, seeds)) for nodes in (3, 5)]
    best = race(entries, bench.rounds, rate)
    return Result("a sweep of Raft's safe.toml", figures(best, lambda run: run.rate, "seeds/s"), [])


def repeating_faults(bench: Bench) -> Result:
    cases = {
        "10,000 listed": (10_000, True),
        "10,000 repeats": (10_000, False),
        "100,000 repeats": (100_000, False),
    }
    entries = [Entry(name, "1", partial(crashes, bench.programs, *case)) for name, case in cases.items()]
    best = race(entries, bench.rounds, haste)
    listed, repeats, more = (best[name] for name in cases)
    targets = [
        Target(repeats.median(seconds) / listed.median(seconds), "× the time of a list", at_most=1),
        Target(more.median(megabytes) / repeats.median(megabytes), "× the memory, for 10× the run", at_most=1.2),
    ]
    return Result("crashes", figures(best, seconds, "s") + figures(best, megabytes, "MB"), targets)


def capacity(bench: Bench) -> Result:
    best = race([Entry("parlor", "2", partial(search, bench.programs))], bench.rounds, haste)
    target = Target(best["parlor"].median(seconds), " s", at_most=5)
    work = f"a search for a limit, in {best['parlor'].runs[0].requests} runs of a minute"
    return Result(work, figures(best, seconds, "s"), [target])


def cheapest_set_up(bench: Bench) -> Result:
    best = race([Entry("parlor", "2", partial(cheapest, bench.programs))], bench.rounds, haste)
    target = Target(best["parlor"].median(seconds), " s", at_most=60)
    return Result("the cheapest set-up of black-friday.toml", figures(best, seconds, "s"), [target])


def importing(bench: Bench) -> Result:
    size = bench.seconds * TRACE_BYTES
    with tempfile.TemporaryDirectory() as folder:
        large = write_export(Path(folder) / "large.json", size)
        small = write_export(Path(folder) / "small.json", size / 10)
        starts = {
            "parlor": partial(import_traces, bench.programs, large),
            "serde_json, skipping a stream": partial(skip_json, large),
            "serde_json, skipping in memory": partial(skip_json, large, "--slice"),
            "parlor, a tenth of the traces": partial(import_traces, bench.programs, small),
        }
        best = race([Entry(name, "1", start) for name, start in starts.items()], bench.rounds, rate)
    parlor, stream, _, tenth = best.values()
    slowdown = parlor.median(seconds) / tenth.median(seconds)
    return Result(
        f"an import of {large.size / 1e6:,.0f} MB, in {large.spans:,} spans",
        figures(best, rate, "MB/s", rate) + figures({"parlor": parlor}, megabytes, "MB"),
        [
            Target(lead(best, rate, stream.name), f"× {stream.name}", at_least=0.5),
            Target(parlor.median(megabytes), " MB", at_most=500),
            Target(slowdown, "× the time, for 10× the traces", at_most=12),
        ],
    )


def explaining(bench: Bench) -> Result:
    result = Result("`explain` beside `run`", [], [])
    for path, each in EXPLAINED_SECONDS.items():
        start = partial(whole_process, bench.programs, path, bench.seconds * each)
        entries = [
            Entry(f"explain {path.name}", "1", partial(start, "explain")),
            Entry(f"run {path.name}", "1", partial(start, "run", "-q")),
        ]
        result.figures.extend(figures(race(entries, bench.rounds, haste), seconds, "s"))
        explained, bare = (entry.median(seconds) for entry in entries)
        result.targets.append(Target(explained / bare, f"× the time, for {path.name}", at_most=3))
    return result


def remote(bench: Bench) -> Result:
    with cluster(bench.programs) as url:
        best = race(remote_entries(bench.programs, bench.seconds * 2, url), bench.rounds, rate)
    target = Target(lead(best, rate, "async-nats"), "× plain request-reply", at_least=2)
    return Result("1,000 buyers over NATS", figures(best, rate, "M requests/s", rate), [target])


ROWS: dict[str, Callable[[Bench], Result]] = {
    "one-shard": partial(throughput, "one-shard", "1,000 buyers, one shard", 1.3),
    "home": partial(throughput, "home", "1,000 buyers, two shards, home", 1.5, scaling=1.7),
    "one-buyer": partial(throughput, "one-buyer", "1 buyer", 1),
    "random": partial(throughput, "random", "1,000 buyers, two shards, random", 1),
    "virtual": virtual,
    "services": services,
    "mm1": single_queue,
    "services-growth": services_growth,
    "black-friday": black_friday,
    "contention": contention,
    "store": store,
    "million": million,
    "ten-million": ten_million,
    "growth": growth,
    "logs": logs,
    "watching": watching,
    "solve": solve,
    "sweep": sweeps,
    "chaos-runs": partial(short_runs, "chaos", 1000, 2),
    "lost-sales-runs": partial(short_runs, "lost-sales", 10_000, 3),
    "raft": raft,
    "repeats": repeating_faults,
    "capacity": capacity,
    "cheapest": cheapest_set_up,
    "import": importing,
    "explain": explaining,
    "remote": remote,
}
