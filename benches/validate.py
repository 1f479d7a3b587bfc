#!/usr/bin/env python3
"""Set parlor's predictions beside those of Ciw and beside real systems, and print Markdown.

Needs Python 3.11, and for the real systems haproxy and an otherwise idle Linux machine. The part
`hotrod` needs micromamba and unshare in place of haproxy, and runs for four times --seconds.
"""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

from runner.programs import Failure, build_parlor
from runner.table import hardware
from validation import against_ciw, against_cores, against_haproxy, against_hotrod, crash

REAL_SYSTEMS = {
    "haproxy": against_haproxy.compare,
    "crash": crash.compare,
    "cores": against_cores.compare,
    "hotrod": against_hotrod.compare,
}
PARTS = ("ciw", *REAL_SYSTEMS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    add("--seeds", type=int, default=10, metavar="N", help="of Ciw for each network; default 10")
    add("--seconds", type=float, default=50, metavar="S", help="of each real run; default 50")
    add("--parlor", type=Path, metavar="PATH", help="use this binary instead of building one")
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"unknown part {unknown[0]}: choose from {', '.join(PARTS)}")
    if args.seeds < 2 or not 1 <= args.seconds <= 3600:
        parser.error("--seeds must be at least 2, and --seconds from 1 to 3600")
    if args.parlor and not args.parlor.is_file():
        parser.error(f"--parlor: no file {args.parlor}")
    return args


def main() -> int:
    """Fails if a part could not be measured. A miss is a result like any other."""
    args = parse_arguments()
    parlor = args.parlor.resolve() if args.parlor else build_parlor()
    status = 0
    for part in args.parts or PARTS:
        print(part, file=sys.stderr)
        try:
            if part == "ciw":
                print(against_ciw.compare(parlor, args.seeds), end="\n\n", flush=True)
            else:
                print(REAL_SYSTEMS[part](parlor, args.seconds))
                print(f"\n{hardware()}.\n", flush=True)
        except Failure as failure:
            print(f"error: {part}: {failure}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    # Left to their default, these would end the script and leave its servers running.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
