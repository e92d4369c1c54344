"""Sets of program points. An end is not in the set.

The general form is a flat sorted list of *bounds*: start, end, start, end.
"""

from wavec.native import i64


class Ranges:
    """Most sets are one range, and need no list. The empty set ends at 0."""

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end
        self.bounds: list[int] | None = None  # only if there are gaps between `start` and `end`

    def as_bounds(self) -> list[int]:
        if self.bounds is not None:
            return self.bounds
        return [self.start, self.end] if self.end else []

    def meets(self, start: int, end: int) -> bool:
        if end <= self.start or start >= self.end:
            return False
        return self.bounds is None or find_overlap(self.bounds, start, end) >= 0

    def covers(self, point: int) -> bool:
        return self.meets(point, point + 1)

    def overlaps(self, other: Ranges) -> bool:
        few, many = self.bounds, other.bounds
        if few is None:
            return other.meets(self.start, self.end)
        if many is None:
            return self.meets(other.start, other.end)
        if len(few) > len(many):
            few, many = many, few
        for index in range(0, len(few), 2):
            if find_overlap(many, few[index], few[index + 1]) >= 0:
                return True
        return False

    def add(self, start: int, end: int) -> None:
        """Adds points that are not yet in the set."""
        if not self.end:
            self.start, self.end = start, end
            return
        if self.bounds is not None:
            add_range(self.bounds, start, end)
        elif start > self.end:
            self.bounds = [self.start, self.end, start, end]
        elif end < self.start:
            self.bounds = [start, end, self.start, self.end]
        self.start, self.end = min(self.start, start), max(self.end, end)

    def add_all(self, other: Ranges) -> None:
        more = other.bounds
        if more is not None:
            for index in range(0, len(more), 2):
                self.add(more[index], more[index + 1])
        elif other.end:
            self.add(other.start, other.end)

    def fill(self, start: int, end: int) -> None:
        """Closes the gaps from `start`, which is in the set, up to `end`."""
        if end > start:
            self.end = max(self.end, end)
            if self.bounds is not None:
                first, last = count_up_to(self.bounds, start), count_up_to(self.bounds, end)
                self.bounds[first:last] = [] if last & 1 else [end]


def count_up_to(points: list[int], point: int) -> int:
    """bisect_right, at a fraction of its cost when compiled."""
    low: i64 = 0
    high: i64 = len(points)
    while low < high:
        middle = (low + high) >> 1
        if points[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return low


def find_overlap(bounds: list[int], start: int, end: int) -> int:
    """The index of the start of the first range that meets [start, end), or -1."""
    index = count_up_to(bounds, start)
    if index & 1:
        return index - 1
    return index if index < len(bounds) and bounds[index] < end else -1


def add_range(bounds: list[int], start: int, end: int) -> None:
    """Adds points that are not yet in the set."""
    index = len(bounds) if not bounds or bounds[-1] <= start else count_up_to(bounds, start)
    if index and bounds[index - 1] == start:
        bounds[index - 1] = end
    else:
        bounds.insert(index, start)
        bounds.insert(index + 1, end)
