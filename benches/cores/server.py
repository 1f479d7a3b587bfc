"""A prefork server whose workers all share one core, and burn as much of it as each request asks.

A request is a datagram with an id and the seconds of work, and is sent back when that is done.
"""

import argparse
import os
import socket
import time


def work(listener: socket.socket) -> None:
    while True:
        request, sender = listener.recvfrom(64)
        # The thread's own clock stands still while another worker has the core.
        done = time.thread_time() + float(request.split()[1])
        while time.thread_time() < done:
            pass
        listener.sendto(request, sender)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--socket", type=int, required=True, metavar="FD", help="a bound one")
    for flag in ("--core", "--workers"):
        parser.add_argument(flag, type=int, required=True)
    args = parser.parse_args()
    os.sched_setaffinity(0, {args.core})
    for _ in range(args.workers - 1):
        if os.fork() == 0:
            break
    work(socket.socket(fileno=args.socket))


if __name__ == "__main__":
    main()
