"""What --print-after-all, --remarks, --time-passes and --stats print."""

from __future__ import annotations

import json
import sys
from bisect import bisect_right
from itertools import accumulate

from wavec.options import Options, Remark
from wavec.program import Kernel, Program

_COLUMNS = ("instructions", "code_size", "sgprs", "vgprs", "agprs", "lds", "scratch", "occupancy")


def print_reports(text: bytes, name: str, options: Options, program: Program | None, stats: str) -> None:
    """They go to standard error, as llc's do. There is no program if the compilation failed or stopped early."""
    lines = [*(options.printed or []), *_remarks(options.remarks or [], text, name)]
    if options.seconds:
        lines += _times(options.seconds)
    if program is not None and stats == "json":
        lines.append(json.dumps({"file": name, "mcpu": program.mcpu, "kernels": program.kernels}, default=vars))
    elif program is not None and stats:
        lines += _statistics(program.kernels)
    sys.stderr.write("".join(line + "\n" for line in lines))


def _remarks(remarks: list[Remark], text: bytes, name: str) -> list[str]:
    starts = list(accumulate((len(line) + 1 for line in text.split(b"\n")), initial=0))
    lines = []
    for remark in sorted(remarks, key=lambda remark: remark.position):
        line = bisect_right(starts, remark.position)
        what = f"missed {remark.rule}: {remark.missed_because}" if remark.missed_because else f"applied {remark.rule}"
        lines.append(f"{name}:{line}:{remark.position - starts[line - 1] + 1}: remark: {what}")
    return list(dict.fromkeys(lines))


def _times(seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values())
    rows = [*seconds.items(), ("total", total)]
    return [f"{time * 1e3:10.3f} ms {time / total:7.1%}  {name}" for name, time in rows]


def _statistics(kernels: list[Kernel]) -> list[str]:
    lines = ["  ".join(f"{column:>7}" for column in _COLUMNS) + "  kernel"]
    for kernel in kernels:
        figures = "  ".join(f"{getattr(kernel, column):{max(len(column), 7)}}" for column in _COLUMNS)
        lines.append(f"{figures}  {kernel.name if kernel.name.isprintable() else ascii(kernel.name)}")
    return lines
