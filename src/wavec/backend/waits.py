"""Inserts waits for memory accesses, each as late and as weak as it can be."""

from __future__ import annotations

from typing import Final, final

from wavec.isa import opcode as op
from wavec.isa.instruction import Instruction
from wavec.isa.operands import VCC, physical
from wavec.isa.queries import branches_on_vcc, is_call, is_return
from wavec.isa.wait_rules import counters, queues
from wavec.isa.wait_rules.state import WaitState
from wavec.mir import pseudo
from wavec.mir.flow import Flow
from wavec.mir.function import CALLABLE, MachineBlock, MachineFunction

_FENCED: Final = (
    (pseudo.WAIT_LOADS, queues.READS_MEMORY),
    (pseudo.WAIT_LOADS, queues.INVALIDATES),
    (pseudo.WAIT_STORES, queues.WRITES_MEMORY),
    (pseudo.WAIT_LDS, queues.USES_LDS),
    (pseudo.WAIT_LDS, queues.FILLS_LDS),
    (pseudo.WAIT_SCALAR, queues.USES_SCALAR_CACHE),
)


def insert_waits(function: MachineFunction) -> None:
    start = WaitState(function.chip, True)
    if function.kind == CALLABLE:
        start.enter_function(Instruction(pseudo.ENTRY, [], [], function.position))
    flow = Flow(function.blocks, start)
    rewritten = [block.instructions for block in function.blocks]
    while flow.advance():
        rewritten[flow.index] = _Visit(flow, function.position).run(function.blocks[flow.index])
    for block, instructions in zip(function.blocks, rewritten):
        block.instructions = instructions


@final
class _Visit:
    def __init__(self, flow: Flow[WaitState], position: int) -> None:
        self.flow = flow
        self.state: WaitState = flow.state_at_start()
        self.out: list[Instruction] = []
        self.owed = 0  # the wait that goes in front of the next instruction
        self.position = position

    def run(self, block: MachineBlock) -> list[Instruction]:
        state = self.state
        for instruction in block.instructions:
            self.position = instruction.position
            if instruction.opcode.unit > op.CONTROL:
                self._owe(state.need(instruction))
                self._emit(instruction)
            elif instruction.opcode is pseudo.WAIT:
                self._fence(instruction.offset)
            else:
                self._scalar(instruction)
        if self.flow.runs_off_the_end():
            self._owe(state.need_to_return())
        self._flush()
        self.flow.finish(state)
        return self.out

    def _fence(self, request: int) -> None:
        for bit, effect in _FENCED:
            if request & bit:
                self._owe(self.state.need_for(effect, "a fence follows"))

    def _scalar(self, instruction: Instruction) -> None:
        state = self.state
        written = counters.wait_of(instruction, state.chip)
        if written != counters.NOT_A_WAIT:
            self._owe(written)
            return
        if is_return(instruction):
            self._owe(state.need_to_return())
        self._owe(state.need(instruction))
        if state.stale_vccz and branches_on_vcc(instruction):
            vcc = physical(VCC, 2)
            self._emit(Instruction(state.chip.opcode("s_mov_b64"), [vcc], [vcc], self.position))
        self._emit(instruction)
        if instruction.opcode.flags & op.BRANCH:
            self.flow.branch(instruction, state)
        elif is_call(instruction):
            state.return_from_call(instruction)

    def _owe(self, wait: int) -> None:
        if wait:
            self.state.wait(wait)
            self.owed = counters.both(self.owed, wait)

    def _flush(self) -> None:
        if self.owed:
            self.out += counters.wait_instructions(self.owed, self.state.chip, self.position)
            self.owed = 0

    def _emit(self, instruction: Instruction) -> None:
        self._flush()
        self.out.append(instruction)
        self.state.step(instruction)
