"""The rows of traces: a large export made of a small one, its import, and `explain`."""

import gzip
import itertools
import json
import random
import subprocess
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .programs import BENCHES, Failure, Programs, Run, rust_peer, timed

RECORDING = BENCHES.parent / "examples/traces/hotrod-busy.json.gz"
# Tags like those that the recording has lost, which bring a span to about 450 bytes.
SPAN_TAGS = {"internal.span.format": "proto"}
SERVER_TAGS = {"component": "net/http", "http.method": "GET", "http.status_code": 200}
PROCESS_TAGS = {"hostname": "app-1", "ip": "192.0.2.1"}

Trace = dict[str, Any]


@dataclass(frozen=True)
class Export:
    path: Path
    size: int  # bytes
    traces: int
    spans: int


def write_export(path: Path, size: float) -> Export:
    """In a process of its own: the traces would swell this script, which hides a child's peak."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(fill, path, size).result()


def fill(path: Path, size: float) -> Export:
    written = traces = spans = 0
    with path.open("w", encoding="ascii") as file:
        for trace in repeated(recorded_traces()):
            opening = "," if traces else '{"data":['
            written += file.write(opening + json.dumps(trace, separators=(",", ":")))
            traces, spans = traces + 1, spans + len(trace["spans"])
            if written >= size:
                break
        written += file.write("]}")
    return Export(path, written, traces, spans)


def recorded_traces() -> list[Trace]:
    traces: list[Trace] = json.loads(gzip.decompress(RECORDING.read_bytes()))["data"]
    for trace in traces:
        for process in trace["processes"].values():
            process["tags"] += tags(PROCESS_TAGS)
        for span in trace["spans"]:
            is_server = any(tag["value"] == "server" for tag in span["tags"])
            span["tags"] += tags(SERVER_TAGS | SPAN_TAGS if is_server else SPAN_TAGS)
            span["logs"] = []
    return traces


def tags(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "type": "string" if isinstance(value, str) else "int64", "value": value}
        for key, value in values.items()
    ]


def repeated(traces: list[Trace]) -> Iterator[Trace]:
    """Each repeat begins when the last has ended, so that its queues stay as they were recorded."""
    spans = [span for trace in traces for span in trace["spans"]]
    end = max(span["startTime"] + span["duration"] for span in spans)
    period = end - min(span["startTime"] for span in spans)
    chance = random.Random(1)
    for shift in itertools.count(0, period):
        for trace in traces:
            yield fresh_copy(trace, shift, chance)


def fresh_copy(trace: Trace, shift: int, chance: random.Random) -> Trace:
    """With new ids, and `shift` microseconds later."""
    trace_id = chance.randbytes(8).hex()
    ids = {span["spanID"]: chance.randbytes(8).hex() for span in trace["spans"]}

    def renamed(item: dict[str, Any]) -> dict[str, Any]:
        return item | {"traceID": trace_id, "spanID": ids[item["spanID"]]}

    spans = [renamed(span) for span in trace["spans"]]
    for span in spans:
        span["startTime"] += shift
        span["references"] = [renamed(reference) for reference in span["references"]]
    return trace | {"traceID": trace_id, "spans": spans}


def import_traces(programs: Programs, export: Export) -> Run:
    """Counts bytes."""
    command = [programs.parlor_path, "import", export.path, "-o", export.path.with_suffix(".toml")]
    output, seconds, peak = timed(*command, stderr=subprocess.STDOUT)
    if f"{export.traces:,} traces of {export.spans:,} spans" not in output.decode():
        raise Failure(f"the import did not take all {export.spans:,} spans: {output.decode()}")
    return Run(export.size, seconds, seconds, peak)


def skip_json(export: Export, *flags: str) -> Run:
    """Counts bytes."""
    _, seconds, peak = timed(rust_peer("skip-json"), export.path, *flags)
    return Run(export.size, seconds, seconds, peak)


def whole_process(programs: Programs, path: Path, duration: float, *command: str) -> Run:
    span = f"duration={round(duration * 1000)}ms"
    _, seconds, peak = timed(programs.parlor_path, *command, path, "--set", span)
    return Run(1, seconds, seconds, peak)
