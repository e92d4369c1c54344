"""Register allocation: turns SSA machine code into code on physical registers, with parallel copies."""

from wavec.backend.abi import frame
from wavec.backend.abi.convention import RETURN_ADDRESS
from wavec.backend.registers.accumulators import move_accumulators_to_agprs
from wavec.backend.registers.assign import Assignment
from wavec.backend.registers.coalesce import Coalescing
from wavec.backend.registers.liveness import Liveness
from wavec.backend.registers.register_file import RegisterFile
from wavec.backend.registers.register_limits import agpr_limit, follows_convention, sgpr_limit, vgpr_limit
from wavec.backend.registers.rewrite import rewrite
from wavec.backend.registers.spare import choose_held_back, sgprs_held_back, vgprs_held_back
from wavec.backend.registers.spill import spill
from wavec.errors import CompileError
from wavec.isa.instruction import Instruction
from wavec.isa.operands import AGPR, FIRST_AGPR, FIRST_VGPR, SGPR, VCC, VGPR, Operand, group, physical
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, MachineBlock, MachineFunction
from wavec.mir.queries import phi_preds, words_of
from wavec.mir.slots import FIRST_LANE_SLOT, LANE_SLOT, STACK_SLOT
from wavec.native import Final, final

_MAX_FAILURES: Final = 10  # of one bank. By then every word that can be spilled has been.


def allocate(function: MachineFunction) -> None:
    """Spills, and tries again, for as long as a bank has no room."""
    for block in function.blocks:
        _isolate_pins(function, block)
        if block.phis:
            _copy_lone_phis(block)
    failures = {SGPR: 0, VGPR: 0, AGPR: 0}
    attempt = _Attempt(function, True)
    if attempt.is_nearly_enough():
        attempt = _Attempt(function, False)
    while attempt.full is not None:
        failures[attempt.full.bank] += 1
        _relieve(attempt, attempt.full, failures[attempt.full.bank])
        attempt = _Attempt(function, False)
    attempt.count_registers()
    rewrite(attempt.coalescing, attempt.sgprs, attempt.vgprs)
    function.allocated = True


def _relieve(attempt: _Attempt, file: RegisterFile, failures: int) -> None:
    """Fragments and copies take room too, so each failure lowers the pressure further below the limit."""
    function, bank, agpr_room = attempt.function, file.bank, attempt.agpr_room
    if bank == VGPR and failures == 1 and agpr_room and move_accumulators_to_agprs(function):
        return
    room = file.limit - len(attempt.reserved.get(bank, []))
    home = LANE_SLOT if bank == SGPR else AGPR if bank == VGPR and agpr_room else STACK_SLOT
    if bank == VGPR and home == STACK_SLOT:
        room -= vgprs_held_back(function, attempt.lane_slots.count, True) - attempt.held_back  # what spilling will take
    if bank == VGPR and room <= 0 and attempt.lane_slots.count:
        message = f"'{function.name}' spills {attempt.lane_slots.count} SGPRs at once, more than its VGPRs can keep"
        raise CompileError(message, function.position)
    need = spill(function, bank, home, room - (1 << failures >> 1), failures)
    if failures == _MAX_FAILURES:
        name = "SGPRs" if bank == SGPR else "VGPRs" if bank == VGPR else "AGPRs"
        message = f"'{function.name}' needs {max(need, room + 1)} {name} at once, and the limit is {room}"
        raise CompileError(message, function.position)


@final
class _Attempt:
    def __init__(self, function: MachineFunction, generous: bool) -> None:
        """A `generous` attempt spends registers to save copies, waits and nops."""
        self.function = function
        frame.enable_scratch_inputs(function)
        self.liveness = Liveness(function, generous)
        self.coalescing = Coalescing(self.liveness, generous)
        if generous:
            self.coalescing.keep_loads_undisturbed()
            self.coalescing.keep_stores_undisturbed()
        self.assignment = assignment = Assignment(self.coalescing, generous)
        self.full: RegisterFile | None = None  # the first file that had no room
        uses_agprs = assignment.web_count(AGPR) > 0
        self.agpr_room = agpr_limit(function, uses_agprs)
        self.reserved: dict[int, list[int]] = {SGPR: frame.reserved_sgprs(function)}  # by bank, below its limit
        self.lane_slots = self._fill(LANE_SLOT, FIRST_LANE_SLOT << 9)
        self.stack_slots = self._fill(STACK_SLOT, FIRST_LANE_SLOT << 9)
        self.sgprs = self._fill(SGPR, sgpr_limit(function) - sgprs_held_back(function))
        self.held_back = vgprs_held_back(function, self.lane_slots.count, uses_agprs or self.stack_slots.count > 0)
        limit = vgpr_limit(function, uses_agprs)
        if follows_convention(function):
            self.reserved[VGPR] = choose_held_back(function, self.lane_slots.count, limit, self.held_back)
        self.vgprs = self._fill(VGPR, limit if VGPR in self.reserved else limit - self.held_back)
        self.agprs = self._fill(AGPR, self.agpr_room)

    def _fill(self, bank: int, limit: int) -> RegisterFile:
        file = RegisterFile(bank, limit)
        for register, bounds in self.liveness.fixed.items():
            if physical(register).bank == bank:
                file.take_bounds(register - file.first, bounds)
        for register in self.reserved.get(bank, []):
            file.reserve(register)
        if self.full is None and not self.assignment.fill(file):
            self.full = file
        return file

    def is_nearly_enough(self) -> bool:
        """Whether the full bank might do without spills. Liveness has to be found again, as webs use it up."""
        return self.full is not None and Liveness(self.function).peak(self.full.bank) <= self.full.limit

    def count_registers(self) -> None:
        function = self.function
        function.sgprs, function.vgprs, function.agprs = self.sgprs.count, self.vgprs.count, self.agprs.count
        function.spilled_sgprs, function.spilled_vgprs = self.lane_slots.count, self.stack_slots.count
        function.uses_vcc = self.sgprs.is_used(VCC) or self.sgprs.is_used(VCC + 1)
        for register in self.liveness.fixed:
            if register >= FIRST_AGPR:
                function.agprs = max(function.agprs, register - FIRST_AGPR + 1)
            elif register >= FIRST_VGPR:
                function.vgprs = max(function.vgprs, register - FIRST_VGPR + 1)
            elif register < VCC:
                function.sgprs = max(function.sgprs, register + 1)


def _isolate_pins(function: MachineFunction, block: MachineBlock) -> None:
    """A pinned group becomes a physical operand and a copy. The copy costs nothing if the words can live there."""
    last = block.instructions[-1]
    if last.opcode is pseudo.RETURN and function.kind == CALLABLE and last.srcs and last.srcs[-1].register < 0:
        last.srcs = [*last.srcs[:-1], group(last.srcs[-1].words, RETURN_ADDRESS)]
    if not any(_has_pins(each.srcs) or _pins_results(each) for each in block.instructions):
        return
    isolated: list[Instruction] = []
    for instruction in block.instructions:
        if _has_pins(instruction.srcs):
            copy = Instruction(pseudo.COPY, [], [], instruction.position)
            instruction.srcs = _unpin(instruction.srcs, copy.srcs, copy.defs)
            isolated.append(copy)
        isolated.append(instruction)
        if _pins_results(instruction):
            copy = Instruction(pseudo.COPY, [], [], instruction.position)
            instruction.defs = _unpin(instruction.defs, copy.defs, copy.srcs)
            isolated.append(copy)
    block.instructions = isolated


def _pins_results(instruction: Instruction) -> bool:
    return instruction.opcode is pseudo.ENTRY or _has_pins(instruction.defs)


def _has_pins(operands: list[Operand]) -> bool:
    for operand in operands:
        if operand.register >= 0 and operand.words:
            return True
    return False


def _unpin(operands: list[Operand], words: list[Operand], registers: list[Operand]) -> list[Operand]:
    unpinned: list[Operand] = []
    for operand in operands:
        if operand.register >= 0:
            for index, word in enumerate(words_of(operand)):
                words.append(word)
                registers.append(physical(operand.register + index))
        unpinned.append(physical(operand.register, operand.size) if operand.register >= 0 else operand)
    return unpinned


def _copy_lone_phis(block: MachineBlock) -> None:
    """The one predecessor of such a phi may have other successors, so its copy belongs in this block."""
    lone = [phi for phi in block.phis if len(phi_preds(block, phi)) == 1]
    if lone:
        block.phis = [phi for phi in block.phis if len(phi_preds(block, phi)) != 1]
        copy = Instruction(pseudo.COPY, [phi.defs[0] for phi in lone], [phi.srcs[0] for phi in lone], lone[0].position)
        block.instructions.insert(0, copy)
