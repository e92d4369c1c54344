"""Liveness of physical scalar registers, and removal of the scalar instructions that nothing reads.

A set of registers is an int: bit n for register n up to exec, then one bit for SCC.
"""

from __future__ import annotations

from typing import Final, final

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
from wavec.isa.operands import EXEC, EXECZ, FLAT_SCRATCH, M0, NULL, SCC, SGPR, VCC, VCCZ, Operand
from wavec.mir.function import MachineBlock, MachineFunction

SCC_BIT: Final = 1 << FLAT_SCRATCH
EXEC_BITS: Final = 3 << EXEC
_VCC_BITS: Final = 3 << VCC
_EVERYTHING: Final = SCC_BIT - 1
_ALWAYS_READ: Final = 1 << M0 | SCC_BIT << 1  # the second stands for the registers beyond exec
_READS_ANY: Final = ("s_swappc_b64", "s_setpc_b64", "s_trap", "p_return")


def _bits(operands: list[Operand]) -> int:
    bits = 0
    for operand in operands:
        if operand.bank == SGPR and operand.register != NULL:
            register = operand.register
            if register < FLAT_SCRATCH:
                bits |= (1 << operand.size) - 1 << register
            elif register == SCC:
                bits |= SCC_BIT
            else:
                bits |= _VCC_BITS if register == VCCZ else EXEC_BITS if register == EXECZ else SCC_BIT << 1
    return bits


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
        bits |= lanes << VCC
    return bits | lanes << EXEC if flags & READS_EXEC else bits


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
        live_out = [-1] * len(function.blocks)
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
            dead: set[Instruction] = set()
            self._walk_back(block, self.live_out(block), dead)
            if dead:
                block.instructions = [instruction for instruction in block.instructions if instruction not in dead]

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

    def _walk_back(self, block: MachineBlock, live: int, dead: set[Instruction] | None) -> int:
        for stretch in self._stretches[block.index]:
            if stretch.instruction is None or stretch.writes & live:
                live = live & ~stretch.writes | stretch.reads | _ALWAYS_READ
            elif dead is not None:
                dead.add(stretch.instruction)
        return live
