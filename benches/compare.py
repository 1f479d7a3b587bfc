#!/usr/bin/env python3
"""Build parlor and its peers, run them in interleaved rounds, and print the results as Markdown.

Needs Python 3.11 and cargo, on an otherwise idle Linux or macOS machine with 8 GB free.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from runner.programs import Failure, build
from runner.rows import ROWS, Bench
from runner.table import hardware, markdown


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    add("--rounds", type=int, default=5, metavar="N", help="default 5; fewer in the memory rows")
    add("--seconds", type=float, default=0.5, metavar="S", help="of a timed run; default 0.5")
    add("--parlor", type=Path, metavar="PATH", help="measure this binary instead of building one")
    add("--kv", type=Path, metavar="PATH", help="the same for the kv example, in the row `store`")
    add("--release", type=Path, metavar="PATH", help="and for the first release, in the `-runs` rows")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"unknown row {unknown[0]}: choose from {', '.join(ROWS)}")
    if args.rounds < 1 or not 0.001 <= args.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds from 0.001 to 3600")
    for flag, path in (("--parlor", args.parlor), ("--kv", args.kv), ("--release", args.release)):
        if path and not path.is_file():
            parser.error(f"{flag}: no file {path}")
    return args


def main() -> int:
    """Fails if a row could not be measured. A missed target is a result like any other."""
    args = parse_arguments()
    bench = Bench(build(args.parlor, args.kv, args.release), args.rounds, args.seconds)
    rows, results = args.rows or list(ROWS), []
    for row in rows:
        print(row, file=sys.stderr)
        try:
            results.append(ROWS[row](bench))
        except Failure as failure:
            print(f"error: {row}: {failure}", file=sys.stderr)
    if results:
        print(markdown(results))
        print(f"\n{hardware()}. `--rounds {args.rounds} --seconds {args.seconds:g}`")
    return 0 if len(results) == len(rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
