"""Times work by the CPU, so that a busy machine changes little."""

import resource
import time
from collections.abc import Callable


def cpu_seconds() -> float:
    """Of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work: Callable[[], object], runs: int, clock: Callable[[], float] = cpu_seconds) -> float:
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
