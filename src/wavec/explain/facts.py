"""Compiles a module and gathers all that the page shows, as plain data. A line number of 0 stands for none."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

from wavec.api import Compilation
from wavec.backend.flow.divergence import find_divergence
from wavec.backend.registers.liveness import Liveness
from wavec.emit.layout import Layout, Routine
from wavec.explain.reasons import find_reasons, values_of
from wavec.explain.remarks import notes_from
from wavec.explain.source import Source
from wavec.ir import ops
from wavec.ir.module import Module
from wavec.ir.values import DIVERGENT
from wavec.isa.operands import AGPR, SGPR, VGPR
from wavec.mir.function import CALLABLE, MachineFunction, MachineModule
from wavec.options import Options
from wavec.pipeline import compile_module
from wavec.program import Kernel, Program
from wavec.quoting import assembly_name
from wavec.target import Target

Facts = dict[str, Any]


def gather_facts(text: bytes, name: str, new_options: Callable[[], Options]) -> Facts:
    """Passes change the code in place, so each stage of interest comes from a compilation of its own."""

    def compile_until(last_pass: str) -> Any:
        options = new_options()
        options.stop_after = last_pass
        return compile_module(text, options)

    source, options = Source(text), new_options()
    printed = options.printed = []
    remarks = options.remarks = []
    with Compilation(text, options, name):
        module = compile_module(text, options)
        assert isinstance(module, MachineModule)
        layout = Layout(module)
        scheduled = {function.name: function for function in compile_until("schedule").functions}
        return {
            "file": name,
            "mcpu": options.chip.target_id,
            "source": source.lines,
            "assembly": _assembly(layout, source),
            "values": _values(compile_until("normalise"), new_options(), source),
            "remarks": [
                [source.line_of(note.position), note.rule, note.missed_because, note.formula]
                for note in notes_from(remarks)
            ],
            "functions": [_function(each, scheduled[each.function.name], source) for each in layout.routines],
            "passes": _passes(printed),
        }


def _line(source: Source, position: int) -> int:
    return source.line_of(position) if position > 0 else 0


def _assembly(layout: Layout, source: Source) -> list[list[Any]]:
    """Each line's text, then the source lines that it came from: a dual-issue pair may have two."""
    instructions = iter(
        instruction
        for routine in layout.routines
        for run in (routine.code.preamble, *(block.instructions for block in routine.function.blocks))
        for instruction in run
    )
    rows: list[list[Any]] = []
    for text in Program(layout).assembly().split("\n"):
        if text.startswith(("\t.loc ", "\t.file ")):
            continue
        rows.append([text.replace("\t", "  ")])
        if text.startswith("\t") and not text.lstrip().startswith("."):
            instruction = next(instructions)
            halves = [instruction] if instruction.dual is None else [instruction, instruction.dual]
            rows[-1] += dict.fromkeys(_line(source, half.position) for half in halves)
    return rows


def _values(module: Module, options: Options, source: Source) -> Facts:
    """`levels` has the highest level on each line. `why` leads from a line into `steps`, where each names the next."""
    levels: dict[int, int] = {}
    why: dict[int, int] = {}
    steps: list[list[Any]] = []
    for function in [function for function in module.functions.values() if function.blocks]:
        reasons = find_reasons(function, find_divergence(function, Target(function, options)))
        numbers = {value: len(steps) + number for number, value in enumerate(reasons)}
        for value, (text, cause) in reasons.items():
            line = source.line_of(function.position if value.op == ops.ARGUMENT else value.position)
            if value.op != ops.HOLD:
                why.setdefault(line, len(steps))
            steps.append([line, text, -1 if cause is None else numbers[cause]])
        for value in [value for value in values_of(function) if value.op not in (ops.HOLD, ops.ARGUMENT)]:
            line = _line(source, value.position)
            levels[line] = max(levels.get(line, 0), value.level)
    return {"levels": levels, "why": {line: why[line] for line in why if levels.get(line) == DIVERGENT}, "steps": steps}


def _function(routine: Routine, scheduled: MachineFunction, source: Source) -> Facts:
    function, chip = routine.function, routine.function.chip
    kernel = Kernel(routine)
    return {
        **{name: figure for name, figure in vars(kernel).items() if name != "arguments"},
        "label": assembly_name(function.name),
        "line": source.line_of(function.position),
        "is_entry": function.kind != CALLABLE,
        "max_waves": chip.max_waves,
        "waves_allowed": routine.resources.waves_allowed(),
        "vgprs_for_waves": {waves: chip.vgprs_for_waves(waves) for waves in range(1, chip.max_waves + 1)},
        "pressure": _pressure(scheduled, source),
    }


def _pressure(function: MachineFunction, source: Source) -> dict[str, list[int]]:
    """The words of each bank that are live at each instruction, before any is spilled."""
    liveness = Liveness(function)
    points, lines = [], []
    for block in function.blocks:
        for number, instruction in enumerate(block.instructions, 1):
            points.append(liveness.spans[block.index].start + 2 * number)
            lines.append(_line(source, instruction.position))
    series = {"lines": lines}
    for name, bank in (("VGPRs", VGPR), ("AGPRs", AGPR), ("SGPRs", SGPR)):
        counts = list(accumulate(liveness.changes(bank)))
        series[name] = [max(counts[point - 1], counts[point]) for point in points]
    return series


def _passes(printed: list[tuple[str, str, str]]) -> list[Facts]:
    """A pass that changed nothing has no text."""
    passes = []
    latest: dict[str, str] = {}
    for name, function, code in printed:
        passes.append({"name": name, "function": function, "text": None if latest.get(function) == code else code})
        latest[function] = code
    return passes
