"""`wavec.check`: does the machine code do what the IR says?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from numbers import Integral

from wavec import emulator
from wavec.api import Compilation, compile_text, prepare
from wavec.emit.elf import ElfFile
from wavec.emit.elf_reader import read_elf
from wavec.errors import UsageError
from wavec.ir.module import Function, Module
from wavec.options import Options
from wavec.program import Program
from wavec.reader import read_module
from wavec.suggest import did_you_mean
from wavec.target import Target
from wavec.verify.emulated import run_on_emulator
from wavec.verify.interpreter.launch import Extent
from wavec.verify.search import AGREES, DIFFERS, NOT_JUDGED, Request, Search, Verdict, reachable
from wavec.verify.static import check_symbol

Shape = int | Sequence[int]
_MOST_WORK_ITEMS = 1 << 16


@dataclass(frozen=True)
class Report:
    """True if every function agrees."""

    verdicts: list[Verdict]

    @property
    def exit_status(self) -> int:
        outcomes = {verdict.outcome for verdict in self.verdicts}
        return 3 if DIFFERS in outcomes else 0 if outcomes == {AGREES} else 1

    def __bool__(self) -> bool:
        return self.exit_status == 0

    def __str__(self) -> str:
        return "\n".join(map(str, self.verdicts)) or "not judged: the file defines no function"


def check(
    source: str | bytes,
    mcpu: str = "",
    opt_level: int = 2,
    *,
    against: bytes | Program | None = None,
    function: str | None = None,
    grid: Shape | None = None,
    block: Shape | None = None,
    args: Sequence[object] | None = None,
    seed: int = 0,
    trials: int = 0,
    triple: str = "",
    features: str = "",
    denormal_fp_math: str = "",
    denormal_fp_math_f32: str = "",
    fp_contract: str = "on",
    file_name: str = "<input>",
) -> Report:
    """Compare the IR's meaning with wavec's code for it, or with the object `against`. See docs/check.md."""
    modes = {"denormal_fp_math": denormal_fp_math, "denormal_fp_math_f32": denormal_fp_math_f32}
    text, options, file_name = prepare(
        source, mcpu, features, (), file_name, opt_level=opt_level, triple=triple, fp_contract=fp_contract, **modes
    )
    code = against.object() if isinstance(against, Program) else against
    return check_text(text, options, make_request(grid, block, seed, trials, args, function), code, file_name)


def make_request(
    grid: Shape | None,
    block: Shape | None,
    seed: int,
    trials: int,
    args: Sequence[object] | None,
    function: str | None,
) -> Request:
    request = Request(_extent("grid", grid), _extent("block", block), seed, trials, args, function)
    if trials < 0:
        raise UsageError(f"the number of trials cannot be {trials}")
    if prod(request.grid or (1,)) * max(64, prod(request.block or (1,))) > _MOST_WORK_ITEMS:
        raise UsageError(f"a check runs at most {_MOST_WORK_ITEMS} work-items, counting at least 64 in each workgroup")
    return request


def _extent(name: str, shape: Shape | None) -> Extent | None:
    if shape is None:
        return None
    sizes = list(shape) if isinstance(shape, Sequence) else [shape]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, Integral) and size >= 1 for size in sizes):
        raise UsageError(f"the {name} must be one to three positive integers, not {shape!r}")
    x, y, z = map(int, (*sizes, 1, 1)[:3])
    return x, y, z


def check_text(
    text: bytes, options: Options, request: Request, code: bytes | None = None, file_name: str = "<input>"
) -> Report:
    """Without `code`, wavec compiles the text."""
    with Compilation(text, options, file_name):
        module = read_module(text)
    if code is None:
        code = compile_text(text, options, file_name).object()
    executable = emulator.load(code)
    if executable.chip().generation != options.chip.generation:
        raise UsageError(f"the object is for {executable.chip().name}, not for {options.chip.name}")
    functions = _chosen(module, request)
    called = {callee for function in functions for callee in reachable(module, function)[1:]}
    file, verdicts = read_elf(code), []
    for function in functions:
        if function.name in executable.symbols:
            verdict = Search(module, function, options, request, partial(run_on_emulator, code)).verdict()
            if verdict.outcome != DIFFERS:
                verdict = _objection_to(file, module, function, options) or verdict
        else:
            verdict = Verdict(function.name, NOT_JUDGED, "the object does not define it")
        # What needs its callers to set the scene, or was inlined away, is checked through them.
        is_private = function.linkage not in ("external", "weak", "weak_odr") and not request.function
        if verdict.outcome != NOT_JUDGED or not (function in called or is_private):
            verdicts.append(verdict)
    return Report(verdicts)


def _objection_to(file: ElfFile, module: Module, function: Function, options: Options) -> Verdict | None:
    """A missing wait or hazard fix counts even on a path that no trial took."""
    wave_size = Target(function, options).chip.wave_size
    for each in reachable(module, function):
        for objection in check_symbol(file, each.name, wave_size):
            return Verdict(function.name, DIFFERS, f"on some path of {each.name}, {objection}")
    return None


def _chosen(module: Module, request: Request) -> list[Function]:
    defined = {name: function for name, function in module.functions.items() if function.blocks}
    if request.function is not None:
        if request.function not in defined:
            raise UsageError(f"the IR defines no '{request.function}'{did_you_mean(request.function, list(defined))}")
        return [defined[request.function]]
    if request.args is None:
        return list(defined.values())
    takers = [function for function in defined.values() if function.is_kernel] or list(defined.values())
    if len(takers) != 1:
        raise UsageError("name the function that the arguments are for")
    return takers
