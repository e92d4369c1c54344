"""`wavec bench`: wavec's code beside llc's, for a folder of kernels."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from wavec.bench.figures import DYNAMIC, STATIC
from wavec.bench.rows import Bench, Row, ratios
from wavec.cli.compile import make_options
from wavec.cli.console import BAD_INPUT, read_input, write_output
from wavec.cli.parser import Parser
from wavec.errors import UsageError

_COLUMNS = (*STATIC, *DYNAMIC)
_WIDTH = 16


def main(arguments: list[str]) -> int:
    given = _parser().read(arguments)
    files = _files(Path(given.folder), given.match)
    llc = shutil.which(given.llc)
    if llc is None:
        raise UsageError(f"cannot find the command '{given.llc}'; name LLVM's llc with --llc")
    bench = Bench(make_options({"mcpu": given.mcpu, "mattr": given.mattr, "O": "3"}), llc, not given.static, given.seed)
    show = print if given.json != "-" else lambda *words, **settings: None
    show(_line([*_COLUMNS], "kernel (wavec/llc)"))
    rows = []
    for label, path in files.items():
        for row in bench.rows(read_input(str(path)), label):
            rows.append(row)
            show(_row_line(row), flush=True)
    means = ratios(rows)
    show(_line([f"{means[name]:.3f}" if name in means else "-" for name in _COLUMNS], _summary(rows)))
    if given.json:
        report = {"mcpu": given.mcpu, "ratios": means, "kernels": [asdict(row) for row in rows]}
        write_output(given.json, json.dumps(report, indent=1).encode() + b"\n")
    return BAD_INPUT if any(row.failed for row in rows) else 0


def _parser() -> Parser:
    parser = Parser(
        "bench",
        "Compile kernels with wavec and llc at -O3, run both on the same inputs, and compare their cost.",
        epilog="Cycles are modelled, not measured. Exit status: 1 if wavec refuses a file or its code is wrong.",
    )
    parser.add_argument("folder", help="its .ll files, at any depth; or one file")
    parser.add_argument("-mcpu", "--mcpu", required=True)
    parser.add_argument("-mattr", "--mattr", default="")
    parser.add_argument("--llc", default="llc-22", metavar="COMMAND", help="default: %(default)s")
    parser.add_argument("--match", default="", metavar="TEXT", help="only the files whose path in the folder has this")
    parser.add_argument("--static", action="store_true", help="run nothing")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the inputs")
    parser.add_argument("--json", metavar="FILE", help="also write the figures there; - prints them alone")
    return parser


def _files(root: Path, match: str) -> dict[str, Path]:
    found = {root.name: root} if root.is_file() else {str(p.relative_to(root)): p for p in sorted(root.rglob("*.ll"))}
    files = {label: path for label, path in found.items() if match in label}
    if not files:
        raise UsageError(f"{root} has no .ll file" + (f" with '{match}' in its path" if match else ""))
    return files


def _line(cells: list[str], remark: str) -> str:
    return (
        "".join(f" {cell:>{_WIDTH - 1}}" for cell in cells) + "  " + (remark if remark.isprintable() else ascii(remark))
    )


def _row_line(row: Row) -> str:
    cells = [f"{row.wavec[name]:.0f}/{row.llc[name]:.0f}" if name in row.llc else "-" for name in _COLUMNS]
    return _line(cells, row.name + (f" ({row.note.splitlines()[0]})" if row.note else ""))


def _summary(rows: list[Row]) -> str:
    compiled, ran = (sum(name in row.llc for row in rows) for name in ("slots", "cycles"))
    return f"geometric mean of the ratios: {compiled} kernels, of which {ran} ran"
