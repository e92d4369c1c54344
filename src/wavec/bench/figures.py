"""The figures of one kernel in one object, whichever compiler made it."""

from itertools import groupby

from wavec import emulator
from wavec.emulator.kernels import find_kernel
from wavec.emulator.timing.costs import HINTS
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import MATRIX
from wavec.isa.operands import AGPR, FIRST_AGPR, FIRST_VGPR, VGPR
from wavec.verify.compare import Comparison
from wavec.verify.emulated import launch_on_emulator
from wavec.verify.trial import Trial

Figures = dict[str, float]
STATIC, DYNAMIC = ("instructions", "slots", "vgprs", "scratch"), ("executed", "cycles")


def static_figures(code: bytes, name: str, instructions: list[Instruction]) -> Figures:
    """`instructions` are those of the kernel and of what it calls."""
    counted = [each for each in _without_padding(instructions) if not each.opcode.name.startswith(HINTS)]
    halves = counted + [each.dual for each in counted if each.dual]
    operands = [operand for each in halves for operand in (*each.defs, *each.srcs)]
    registers = [
        max([each.register + each.size - first for each in operands if each.bank == bank], default=0)
        for bank, first in ((VGPR, FIRST_VGPR), (AGPR, FIRST_AGPR))
    ]
    scratch = find_kernel(emulator.load(code), name, True, 0).settings["private_segment_fixed_size"]
    return dict(zip(STATIC, (len(counted), sum(map(_slots, counted)), sum(registers), scratch), strict=True))


def _without_padding(instructions: list[Instruction]) -> list[Instruction]:
    """Alignment is a run of `s_nop 0`. For wait states a compiler would use one longer nop."""
    runs = groupby(instructions, lambda each: each.opcode.name == "s_nop" and each.srcs[0].value == 0)
    listed = [(is_nops, list(run)) for is_nops, run in runs]
    return [each for is_nops, run in listed if not is_nops or len(run) == 1 for each in run]


def _slots(instruction: Instruction) -> int:
    if instruction.opcode.name == "s_nop":
        return instruction.srcs[0].value + 1
    return 1 if instruction.opcode.flags & MATRIX else instruction.opcode.cost


def dynamic_figures(code: bytes, trial: Trial) -> Figures:
    """Raises KernelFault or Difference if the code is wrong."""
    counts, observed = launch_on_emulator(code, trial, profile=True)
    Comparison(trial).check(observed)
    assert counts.profile is not None
    executed = sum(count for name, count in counts.opcodes.items() if not name.startswith(HINTS))
    return {"executed": executed, "cycles": round(counts.profile.cycles, 1)}
