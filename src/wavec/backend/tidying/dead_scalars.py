"""Liveness of physical scalar registers, and removal of the scalar instructions that nothing reads.

A set of registers is an int: the special registers first, so that most sets fit a machine word, then one bit for each
numbered register.
"""

from wavec.isa.instruction import Instruction
from wavec.isa.opcode import (
    CONTROL,
    READS_EXEC,
    READS_M0,
    READS_SCC,
    READS_VCC,
    SALU,
    SIDE_EFFECT,
    WRITES_EXEC,
    WRITES_SCC,
)
from wavec.isa.operands import EXEC, EXECZ, M0, NULL, SCC, SGPR, VCC, VCCZ, Operand
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.native import Final, final

SCC_BIT: Final = 1
_OTHER_BIT: Final = 2  # stands for the registers beyond exec
_M0_BIT: Final = 4
_EXEC_SHIFT: Final = 3
_VCC_SHIFT: Final = 5
_NUMBERED_SHIFT: Final = 7
EXEC_BITS: Final = 3 << _EXEC_SHIFT
_VCC_BITS: Final = 3 << _VCC_SHIFT
_EVERYTHING: Final = ~SCC_BIT
_ALWAYS_READ: Final = _M0_BIT | _OTHER_BIT
_READS_ANY: Final = ("s_swappc_b64", "s_setpc_b64", "s_trap", "p_return")


def _bits(operands: list[Operand]) -> int:
    bits = 0
    for operand in operands:
        if operand.bank == SGPR and operand.register != NULL:
            bits |= register_bits(operand.register, (1 << operand.size) - 1)
    return bits


def register_bits(register: int, words: int) -> int:
    """`words` has one bit for each word from `register` on."""
    if register < VCC or VCC + 2 <= register < M0:
        return words << register + _NUMBERED_SHIFT
    if register < M0:
        return words << register - VCC + _VCC_SHIFT
    if register == EXEC or register == EXEC + 1:
        return words << register - EXEC + _EXEC_SHIFT
    if register == M0:
        return _M0_BIT
    if register == SCC:
        return SCC_BIT
    return _VCC_BITS if register == VCCZ else EXEC_BITS if register == EXECZ else _OTHER_BIT


def scalar_writes(instruction: Instruction) -> int:
    bits, flags = _bits(instruction.defs), instruction.opcode.flags
    if flags & WRITES_SCC:
        bits |= SCC_BIT
    return bits | EXEC_BITS if flags & WRITES_EXEC else bits


def scalar_reads(instruction: Instruction, lanes: int) -> int:
    """`lanes` has one bit for each word of a lane mask."""
    opcode = instruction.opcode
    flags = opcode.flags
    if opcode.unit <= CONTROL and (opcode.name in _READS_ANY or (opcode.unit == SALU and flags & READS_M0)):
        return _EVERYTHING
    bits = _bits(instruction.srcs)
    if flags & READS_SCC:
        bits |= SCC_BIT
    if flags & READS_VCC:
        bits |= lanes << _VCC_SHIFT
    return bits | lanes << _EXEC_SHIFT if flags & READS_EXEC else bits


@final
class _Stretch:
    """One instruction that may be dead, or a run of others."""

    def __init__(self, instruction: Instruction | None, reads: int, writes: int) -> None:
        self.instruction = instruction
        self.reads = reads
        self.writes = writes


@final
class ScalarLiveness:
    """What only dead instructions read is not live. The blocks' succs and indices must be right."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.lanes = (1 << function.chip.mask_words) - 1
        self.live_in = [0] * len(function.blocks)
        self._stretches = [self._summarise(block) for block in function.blocks]
        live_out = [0] * len(function.blocks)  # unlike any real set
        changed = True
        while changed:
            changed = False
            for block in reversed(function.blocks):
                live = self.live_out(block)
                if live != live_out[block.index]:
                    live_out[block.index] = live
                    self.live_in[block.index] = self._walk_back(block, live, None)
                    changed = True

    def live_out(self, block: MachineBlock) -> int:
        live = _ALWAYS_READ
        for succ in block.succs:
            live |= self.live_in[succ.index]
        return live

    def remove_dead(self) -> None:
        for block in self.function.blocks:
            dead: list[Instruction] = []
            self._walk_back(block, self.live_out(block), dead)
            if dead:
                block.instructions = _without(block.instructions, dead)

    def _summarise(self, block: MachineBlock) -> list[_Stretch]:
        """From the last instruction to the first."""
        stretches: list[_Stretch] = []
        for instruction in reversed(block.instructions):
            reads, writes = scalar_reads(instruction, self.lanes), scalar_writes(instruction)
            opcode = instruction.opcode
            if opcode.unit == SALU and writes and not opcode.flags & SIDE_EFFECT and reads != _EVERYTHING:
                stretches.append(_Stretch(instruction, reads, writes))
            elif stretches and stretches[-1].instruction is None:
                run = stretches[-1]
                if writes:
                    run.reads &= ~writes
                    run.writes |= writes
                run.reads |= reads
            else:
                stretches.append(_Stretch(None, reads, writes))
        return stretches

    def _walk_back(self, block: MachineBlock, live: int, dead: list[Instruction] | None) -> int:
        for stretch in self._stretches[block.index]:
            if stretch.instruction is None or stretch.writes & live:
                live = live & ~stretch.writes | stretch.reads | _ALWAYS_READ
            elif dead is not None:
                dead.append(stretch.instruction)
        return live


def _without(instructions: list[Instruction], dead: list[Instruction]) -> list[Instruction]:
    """`dead` has the last one first, and is used up."""
    kept: list[Instruction] = []
    for instruction in instructions:
        if dead and dead[-1] is instruction:
            dead.pop()
        else:
            kept.append(instruction)
    return kept
