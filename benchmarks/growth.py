"""Checks that ten times the size costs at most 13 times the time and memory. Exits with 1 if a case does not."""

import argparse
import re
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

from clock import best_time
from kernels import GROWTH_CASES

import wavec

FACTOR = 10
LIMIT = 13
# The first compilation loads tables, so only the second is counted.
COMPILE_REPEATEDLY = """import sys, wavec
source = sys.stdin.read()
for _ in range({times}):
    wavec.compile(source, {mcpu!r}, 3).object()
"""


def compile_object(source: str, mcpu: str) -> bytes:
    return wavec.compile(source, mcpu, 3).object()


def peak_bytes(source: str, mcpu: str) -> int:
    """Counts only what the compilation allocates, so the interpreter's own size does not flatter the ratio."""
    tracemalloc.start()
    compile_object(source, mcpu)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def milliseconds(sources: list[str], mcpu: str, runs: int) -> list[float]:
    """The sizes take turns, so that both meet the machine's quiet moments."""
    rounds = [[best_time(partial(compile_object, each, mcpu), 2) for each in sources] for _ in range(runs)]
    return [1e3 * min(times) for times in zip(*rounds)]


def executed_instructions(source: str, mcpu: str, times: int) -> int:
    with tempfile.NamedTemporaryFile() as counts:
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}"]
        script = COMPILE_REPEATEDLY.format(times=times, mcpu=mcpu)
        subprocess.run(
            [*valgrind, sys.executable, "-c", script], input=source.encode(), capture_output=True, check=True
        )
        return int(re.findall(rb"summary: (\d+)", counts.read())[0])


def millions_of_instructions(sources: list[str], mcpu: str) -> list[float]:
    return [(executed_instructions(each, mcpu, 2) - executed_instructions(each, mcpu, 1)) / 1e6 for each in sources]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpu", default="gfx1100")
    parser.add_argument("--match", default="", help="only the cases with this in their name")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--count", action="store_true", help="count instructions with valgrind, in place of timing")
    options = parser.parse_args()
    status = 0
    unit = "millions" if options.count else "ms"
    print(f"{'case':20}{'size':>7}{unit:>9}{f'at {FACTOR}x':>12}{'growth':>8}{'memory':>8}")
    for generate, size in GROWTH_CASES:
        if options.match not in generate.__name__:
            continue
        sources = [generate(size), generate(FACTOR * size)]
        if options.count:
            small, large = millions_of_instructions(sources, options.mcpu)
        else:
            small, large = milliseconds(sources, options.mcpu, options.runs)
        compile_object(sources[0], options.mcpu)  # or the tables would count as its memory
        memory = peak_bytes(sources[1], options.mcpu) / peak_bytes(sources[0], options.mcpu)
        grows_too_fast = max(large / small, memory) > LIMIT
        status |= grows_too_fast
        figures = f"{size:7}{small:9.1f}{large:12.1f}{large / small:7.1f}x{memory:7.1f}x"
        print(f"{generate.__name__:20}{figures}{'  too much' if grows_too_fast else ''}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
