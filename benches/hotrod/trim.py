"""Makes the files in examples/traces of the exports that `validate.py hotrod` left."""

import gzip
import json
import math
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# Each example's export, and how many seconds of it to keep.
EXAMPLES = {"hotrod-quiet": ("light", math.inf), "hotrod-busy": ("heavy", 120)}
SPAN_TAGS = ("span.kind", "error")
HOST_TAGS = ("hostname", "ip", "client-uuid")

Trace = dict[str, Any]


def start(trace: Trace) -> float:
    return float(min(span["startTime"] for span in trace["spans"])) / 1e6


def strip(trace: Trace) -> None:
    # In this order, they compress better.
    trace["spans"].sort(key=lambda span: span["startTime"])
    for span in trace["spans"]:
        del span["logs"]
        span["tags"] = [tag for tag in span["tags"] if tag["key"] in SPAN_TAGS]
    for process in trace["processes"].values():
        process["tags"] = [tag for tag in process["tags"] if tag["key"] not in HOST_TAGS]


def main() -> None:
    for name, (case, seconds) in EXAMPLES.items():
        export = json.loads((HERE / f"target/exports/{case}.json").read_bytes())
        traces = sorted(export["data"], key=start)
        end = start(traces[0]) + seconds
        export["data"] = [trace for trace in traces if start(trace) < end]
        for trace in export["data"]:
            strip(trace)
        text = json.dumps(export, separators=(",", ":"))
        path = HERE.parent.parent / f"examples/traces/{name}.json.gz"
        path.write_bytes(gzip.compress(text.encode(), compresslevel=9, mtime=0))


if __name__ == "__main__":
    main()
