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
from wavec.mir.queries import first_branch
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
    """What only dead instructions read is not live."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.lanes = (1 << function.chip.mask_words) - 1
        self._live_in: list[int] = []  # by label, so that it outlasts the removal of blocks

    def live_in(self, block: MachineBlock) -> int:
        return self._live_in[block.label]

    def live_out(self, block: MachineBlock) -> int:
        live = _ALWAYS_READ
        for succ in block.succs:
            live |= self._live_in[succ.label]
        return live

    def remove_dead(self) -> bool:
        """Finds liveness afresh, and says whether a block lost all but its branches. Needs succs and indices."""
        self._live_in = [0] * self.function.label_count
        emptied = False
        waiting: list[MachineBlock] = []  # the blocks of an outermost loop, or one other block
        summaries: list[list[_Stretch]] = []
        earliest = len(self.function.blocks)  # that an edge from here on leads to
        for block in reversed(self.function.blocks):
            waiting.append(block)
            summaries.append(self._summarise(block))
            for succ in block.succs:
                earliest = min(earliest, succ.index)
            if earliest == block.index:
                self._settle(waiting, summaries)
            if earliest >= block.index:
                for each, stretches in zip(waiting, summaries):
                    emptied |= self._sweep(each, stretches)
                waiting.clear()
                summaries.clear()
        return emptied

    def _settle(self, loop: list[MachineBlock], summaries: list[list[_Stretch]]) -> None:
        live_out = [0] * len(loop)  # unlike any real set
        changed = True
        while changed:
            changed = False
            for index, block in enumerate(loop):
                live = self.live_out(block)
                if live != live_out[index]:
                    live_out[index] = live
                    self._live_in[block.label] = _walk_back(summaries[index], live, None)
                    changed = True

    def _sweep(self, block: MachineBlock, stretches: list[_Stretch]) -> bool:
        dead: list[Instruction] = []
        self._live_in[block.label] = _walk_back(stretches, self.live_out(block), dead)
        if not dead:
            return False
        block.instructions = _without(block.instructions, dead)
        return first_branch(block) == 0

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


def _walk_back(stretches: list[_Stretch], live: int, dead: list[Instruction] | None) -> int:
    for stretch in stretches:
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
