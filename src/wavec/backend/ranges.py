"""Sets of program points, each held as a flat sorted list: start, end, start, end. An end is not in the set."""

from __future__ import annotations

from bisect import bisect_right


def find_overlap(ranges: list[int], start: int, end: int) -> int:
    """The index of the start of the first range that meets [start, end), or -1."""
    if not ranges or ranges[-1] <= start:
        return -1
    index = bisect_right(ranges, start)
    if index & 1:
        return index - 1
    return index if ranges[index] < end else -1


def covers(ranges: list[int], point: int) -> bool:
    return find_overlap(ranges, point, point + 1) >= 0


def overlap(first: list[int], second: list[int]) -> bool:
    if len(first) > len(second):
        first, second = second, first
    for index in range(0, len(first), 2):
        if find_overlap(second, first[index], first[index + 1]) >= 0:
            return True
    return False


def add_range(ranges: list[int], start: int, end: int) -> None:
    """Adds points that are not yet in the set."""
    if not ranges or ranges[-1] < start:
        ranges.append(start)
        ranges.append(end)
    elif ranges[-1] == start:
        ranges[-1] = end
    else:
        index = bisect_right(ranges, start)
        if index and ranges[index - 1] == start:
            ranges[index - 1] = end
        else:
            ranges[index:index] = [start, end]


def fill(ranges: list[int], start: int, end: int) -> None:
    """Closes the gaps from `start`, which is in the set, up to `end`."""
    if end > start:
        first, last = bisect_right(ranges, start), bisect_right(ranges, end)
        ranges[first:last] = [] if last & 1 else [end]


def add_ranges(ranges: list[int], more: list[int]) -> None:
    for index in range(0, len(more), 2):
        add_range(ranges, more[index], more[index + 1])
