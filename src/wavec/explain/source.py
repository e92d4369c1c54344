"""The lines of the input."""

from bisect import bisect_right
from itertools import accumulate


class Source:
    def __init__(self, text: bytes) -> None:
        raw = text.split(b"\n")
        self.lines = [line.decode(errors="replace").rstrip() for line in raw]
        self._starts = list(accumulate((len(line) + 1 for line in raw), initial=0))

    def line_of(self, position: int) -> int:
        """Counted from 1."""
        return bisect_right(self._starts, position)

    def column_of(self, position: int) -> int:
        return position - self._starts[self.line_of(position) - 1] + 1
