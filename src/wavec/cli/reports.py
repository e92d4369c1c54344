"""What --print-after-all, --remarks, --time-passes and --stats print."""

import json
import sys

from wavec.explain.remarks import notes_from
from wavec.explain.source import Source
from wavec.options import Options, Remark
from wavec.program import Kernel, Program

_COLUMNS = (
    "instructions", "code_size", "sgprs", "vgprs", "agprs", "spilled_vgprs", "lds", "scratch", "occupancy",
    "limited_by",
)  # fmt: skip


def print_reports(text: bytes, name: str, options: Options, program: Program | None, flags: dict[str, str]) -> None:
    """They go to standard error, as llc's do. There is no program if the compilation failed or stopped early."""
    stats = flags.get("stats")
    lines = [f"; After {done}\n{code}" for done, _, code in options.printed or []]
    lines += _remarks(options.remarks or [], text, name, flags.get("remarks") == "all")
    if options.seconds:
        lines += _times(options.seconds)
    if program is not None and stats == "json":
        lines.append(json.dumps({"file": name, "mcpu": program.mcpu, "kernels": program.kernels}, default=vars))
    elif program is not None and stats:
        lines += _statistics(program.kernels)
    sys.stderr.write("".join(line + "\n" for line in lines))


def _remarks(remarks: list[Remark], text: bytes, name: str, everything: bool) -> list[str]:
    source = Source(text)
    return [
        f"{name}:{source.line_of(note.position)}:{source.column_of(note.position)}: remark: {note}"
        for note in notes_from(remarks, everything)
    ]


def _times(seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values())
    rows = [*seconds.items(), ("total", total)]
    return [f"{time * 1e3:10.3f} ms {time / total:7.1%}  {name}" for name, time in rows]


def _statistics(kernels: list[Kernel]) -> list[str]:
    rows = [[*_COLUMNS, "kernel"]]
    for kernel in kernels:
        name = kernel.name if kernel.name.isprintable() else ascii(kernel.name)
        rows.append([*(str(getattr(kernel, column)) for column in _COLUMNS), name])
    widths = [max(len(row[index]) for row in rows) for index in range(len(_COLUMNS))]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]) for row in rows]
