"""Measures the kernels of a file with both compilers."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean

from wavec.api import compile_text
from wavec.bench.figures import DYNAMIC, STATIC, Figures, dynamic_figures, static_figures
from wavec.bench.workload import Workload
from wavec.errors import Error, KernelFault, LaunchError
from wavec.ir.module import Function, Module
from wavec.options import HSA_TRIPLE, Options
from wavec.reader import read_module
from wavec.verify.compare import Difference
from wavec.verify.interpreter.data import Unsupported
from wavec.verify.search import reachable
from wavec.verify.static import decode_functions

SIDES = ("wavec", "llc")


@dataclass
class Row:
    name: str
    wavec: Figures = field(default_factory=dict)
    llc: Figures = field(default_factory=dict)
    note: str = ""  # why figures are missing
    failed: bool = False  # wavec refused the file, or its code is wrong


@dataclass(frozen=True)
class Bench:
    options: Options
    llc: str
    runs: bool  # or gives static figures only
    seed: int

    def rows(self, text: bytes, label: str) -> Iterator[Row]:
        try:
            ours = compile_text(text, self.options, label).object()
        except Error as error:
            yield Row(label, note=f"wavec: {error}", failed=True)
            return
        module = read_module(text)
        theirs = self._compile_with_llc(text, module)
        if theirs.returncode:
            yield Row(label, note="llc: " + theirs.stderr.decode(errors="replace").strip().partition("\n")[0])
            return
        try:
            yield from self._kernel_rows(module, (ours, theirs.stdout), label)
        except Error as error:
            yield Row(label, note=f"not measured: {error}")

    def _compile_with_llc(self, text: bytes, module: Module) -> subprocess.CompletedProcess[bytes]:
        options, chip = self.options, self.options.chip
        flags = [f"-mtriple={module.triple or HSA_TRIPLE}", f"-mcpu={chip.name}", f"-mattr={chip.features}"]
        command = [self.llc, *flags, f"-O{options.opt_level}", "-filetype=obj", "-o", "-"]
        return subprocess.run(command, input=text, capture_output=True, check=False)

    def _kernel_rows(self, module: Module, objects: tuple[bytes, bytes], label: str) -> Iterator[Row]:
        listings = [{each.name: each.blocks for each in decode_functions(code)} for code in objects]
        for kernel in module.functions.values():
            if not kernel.is_kernel or not kernel.blocks:
                continue
            row = Row(f"{label}:{kernel.name}")
            names = [function.name for function in reachable(module, kernel)]
            for figures, code, listing in zip((row.wavec, row.llc), objects, listings, strict=True):
                body = [each for name in names for block in listing.get(name, []) for each in block.instructions]
                figures |= static_figures(code, kernel.name, body)
            if self.runs:
                self._run(row, module, kernel, objects)
            yield row

    def _run(self, row: Row, module: Module, kernel: Function, objects: tuple[bytes, bytes]) -> None:
        measured: list[Figures] = []
        try:
            trial = Workload(module, kernel, self.options, self.seed).choose()
            for code in objects:
                measured.append(dynamic_figures(code, trial))
        except (Unsupported, LaunchError) as error:
            row.note = f"not run: {error}"
        except (KernelFault, Difference) as error:
            row.note, row.failed = f"{SIDES[len(measured)]}'s code is wrong: {error}", not measured
        else:
            row.wavec |= measured[0]
            row.llc |= measured[1]


def ratios(rows: list[Row]) -> dict[str, float]:
    """The geometric mean of wavec's figure over llc's, for the kernels where neither is 0."""
    pairs = {name: [(row.wavec.get(name), row.llc.get(name)) for row in rows] for name in (*STATIC, *DYNAMIC)}
    found = {name: [ours / theirs for ours, theirs in each if ours and theirs] for name, each in pairs.items()}
    return {name: geometric_mean(each) for name, each in found.items() if each}
