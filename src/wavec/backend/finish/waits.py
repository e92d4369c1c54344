"""Inserts waits for memory accesses, each as late and as weak as it can be, with two exceptions that save waits.

Accesses that were issued together and are used together share one wait. A loop does not wait each time round for an
access that was issued before it.
"""

from wavec.isa import opcode as op
from wavec.isa.instruction import Instruction
from wavec.isa.operands import VCC, physical
from wavec.isa.queries import branches_on_vcc, is_call, is_return
from wavec.isa.wait_rules import counters, queues
from wavec.isa.wait_rules.state import WaitState
from wavec.mir import pseudo
from wavec.mir.flow import Flow, falls_through
from wavec.mir.function import CALLABLE, MachineFunction
from wavec.native import Final, final

# In instructions: how far apart the accesses, and the uses, that share a wait may lie.
_ISSUED_TOGETHER: Final = 16
_USED_TOGETHER: Final = 12

_FENCED: Final = (
    (pseudo.WAIT_LOADS, queues.READS_MEMORY),
    (pseudo.WAIT_LOADS, queues.INVALIDATES),
    (pseudo.WAIT_STORES, queues.WRITES_MEMORY),
    (pseudo.WAIT_LDS, queues.USES_LDS),
    (pseudo.WAIT_LDS | pseudo.WAIT_LDS_FILLS, queues.FILLS_LDS),
    (pseudo.WAIT_SCALAR, queues.READS_WRITABLE),
)


def insert_waits(function: MachineFunction) -> None:
    start = WaitState(function.chip, True)
    if function.kind == CALLABLE:
        start.enter_function(Instruction(pseudo.ENTRY, [], [], function.position))
    flow = Flow(function.blocks, start)
    rewritten = [block.instructions for block in function.blocks]
    while flow.advance():
        rewritten[flow.index] = _Visit(flow, function.position).run()
    for block, instructions in zip(function.blocks, rewritten):
        block.instructions = instructions


def _ends_program(instruction: Instruction, block: list[Instruction]) -> bool:
    return len(block) > 1 and block[-2] is instruction and block[-1].opcode.name == "s_endpgm"


@final
class _Visit:
    def __init__(self, flow: Flow, position: int) -> None:
        self.flow = flow
        self.state: WaitState = flow.state_at_start()
        self.out: list[Instruction] = []
        self.owed = 0  # the wait that goes in front of the next instruction
        self.position = position
        self.issued_at: dict[Instruction, int] = {}  # where in `out` each access is
        # The last wait, as long as it can still be made to cover a later access.
        self.shared = 0
        self.shared_at = 0
        self.shared_issue = 0  # where its first access is
        self.shared_use = 0  # and its last use

    def run(self) -> list[Instruction]:
        instructions = self.flow.blocks[self.flow.index].instructions
        for instruction in instructions:
            self.position = instruction.position
            unit = instruction.opcode.unit
            if instruction.opcode is pseudo.WAIT:
                if not (instruction.offset & pseudo.WAIT_UNLESS_LAST and _ends_program(instruction, instructions)):
                    self._fence(instruction.offset)
            elif unit == op.CONTROL:
                self._control(instruction)
            else:
                wait = self.state.need(instruction)
                if wait:
                    self._wait_for_registers(wait)
                self._emit(instruction)
                if unit > op.VALU:
                    self._note_access(instruction)
        if falls_through(self.flow.blocks[self.flow.index]):
            self._wait_before_loop()
        if self.flow.runs_off_the_end():
            self._owe(self.state.need_to_return())
        self._flush()
        self.flow.finish(self.state)
        return self.out

    def _wait_for_registers(self, wait: int) -> None:
        culprit, here = self.state.culprit, len(self.out)
        issue = -1 if culprit is None else self.issued_at.get(culprit, -1)
        if issue < 0 or self.owed or counters.sole_counter(wait) < 0:
            self.shared = 0
        elif (
            counters.sole_counter(wait) == counters.sole_counter(self.shared)
            and issue <= min(self.shared_at, self.shared_issue + _ISSUED_TOGETHER)
            and here - self.shared_use <= _USED_TOGETHER
        ):
            self.state.wait(wait)
            self.shared, self.shared_use = counters.both(self.shared, wait), here
            self.out[self.shared_at] = counters.wait_instructions(self.shared, self.state.chip, self.position)[0]
            return
        else:
            self.shared, self.shared_at, self.shared_issue, self.shared_use = wait, here, issue, here
        self._owe(wait)

    def _note_access(self, access: Instruction) -> None:
        self.issued_at[access] = len(self.out)
        counted_apart = self.state.chip.has_store_counter and op.GLOBAL <= access.opcode.unit <= op.IMAGE
        if access.opcode.flags & op.LOADS or access.defs or not counted_apart:
            self.shared = 0  # a count now means something else than it did at that wait

    def _wait_before_loop(self) -> None:
        """If a loop comes next, waits for what it uses, unless its own loads of that unit make it wait anyway."""
        blocks, index = self.flow.blocks, self.flow.index + 1
        depth, loading_units = blocks[index - 1].loop_depth, 0
        body: list[Instruction] = []
        while self.state.queues and index < len(blocks) and blocks[index].loop_depth > depth:
            for instruction in blocks[index].instructions:
                if instruction.opcode.unit > op.CONTROL or instruction.opcode.unit == op.SALU:
                    body.append(instruction)
                if instruction.opcode.unit > op.VALU and instruction.defs:
                    loading_units |= 1 << min(instruction.opcode.unit, op.FLAT)
            index += 1
        for instruction in body:
            wait, culprit = self.state.need(instruction), self.state.culprit
            if wait and culprit is not None and not loading_units >> min(culprit.opcode.unit, op.FLAT) & 1:
                self._owe(wait)

    def _fence(self, request: int) -> None:
        self.shared = 0
        for bit, effect in _FENCED:
            if request & bit:
                self._owe(self.state.need_for(effect, "a fence follows"))

    def _control(self, instruction: Instruction) -> None:
        state = self.state
        self.shared = 0
        written = counters.wait_of(instruction, state.chip)
        if written != counters.NOT_A_WAIT:
            self._owe(written)
            return
        if is_return(instruction):
            self._owe(state.need_to_return())
        elif instruction.opcode.flags & op.BRANCH and not instruction.opcode.flags & op.ENDS_FLOW:
            self._wait_before_loop()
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
