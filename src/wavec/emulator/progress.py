"""A line on the terminal that shows how far a long launch has come."""

import sys
import time

_QUIET_SECONDS = 1.0
_INTERVAL_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, name: str, groups: int) -> None:
        self.name = name
        self.groups = groups
        self.done = 0
        self.started = time.monotonic()
        self.next_report = self.started + _QUIET_SECONDS
        self.shown = False

    def report(self) -> None:
        now = time.monotonic()
        if now >= self.next_report and sys.stderr and sys.stderr.isatty():
            self.next_report, self.shown = now + _INTERVAL_SECONDS, True
            share = f"{self.done:,} of {self.groups:,} workgroups ({100 * self.done // self.groups}%)"
            print(f"{_CLEAR_LINE}{self.name}: {share}, {now - self.started:.0f} s", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
