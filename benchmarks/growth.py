"""Checks that ten times the size costs at most 13 times the time and memory. Exits with 1 if a case does not."""

import argparse
import sys
import tracemalloc
from functools import partial

from clock import best_time
from kernels import GROWTH_CASES

import wavec

FACTOR = 10
LIMIT = 13


def compile_object(source: str, mcpu: str) -> bytes:
    return wavec.compile(source, mcpu, 3).object()


def peak_bytes(source: str, mcpu: str) -> int:
    """Counts only what the compilation allocates, so the interpreter's own size does not flatter the ratio."""
    tracemalloc.start()
    compile_object(source, mcpu)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpu", default="gfx1100")
    parser.add_argument("--match", default="", help="only the cases with this in their name")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    status = 0
    print(f"{'case':20}{'size':>7}{'ms':>9}{f'ms at {FACTOR}x':>12}{'time':>8}{'memory':>8}")
    for generate, size in GROWTH_CASES:
        if options.match not in generate.__name__:
            continue
        sources = generate(size), generate(FACTOR * size)
        small, large = (best_time(partial(compile_object, each, options.mcpu), options.runs) for each in sources)
        memory = peak_bytes(sources[1], options.mcpu) / peak_bytes(sources[0], options.mcpu)
        grows_too_fast = max(large / small, memory) > LIMIT
        status |= grows_too_fast
        figures = f"{size:7}{small * 1e3:9.1f}{large * 1e3:12.1f}{large / small:7.1f}x{memory:7.1f}x"
        print(f"{generate.__name__:20}{figures}{'  too much' if grows_too_fast else ''}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
