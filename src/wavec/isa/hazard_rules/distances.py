"""Applies the table of wait states."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.hazard_rules import distance_table as table
from wavec.isa.hazard_rules import traits as t
from wavec.isa.hazard_rules.distance_table import Distance
from wavec.isa.hazard_rules.marks import WAIT_STATES, Hazard, Mark, Marks, Need
from wavec.isa.instruction import Instruction
from wavec.isa.operands import EXEC, EXECZ, FIRST_VGPR, M0, REGISTER_COUNT, SGPR, VCC, VCCZ
from wavec.native import Final, final

_FIRST_HARDWARE_REGISTER: Final = REGISTER_COUNT
_MODE: Final = _FIRST_HARDWARE_REGISTER + 1
_VSKIP_BIT: Final = 28  # of MODE
_STATES_IN_A_JUMP: Final = 2  # the jump, and the first instruction that the other side cannot do without


@final
class _Plan:
    """The rows of the table that can hold up instructions with the same traits."""

    def __init__(self, rows: list[Distance], traits: int) -> None:
        self.rows = [row for row in rows if row.second & traits and not row.unless & traits]
        self.kinds = 0
        for row in self.rows:
            self.kinds |= row.first


@final
class Distances(Hazard):
    def __init__(self, chip: Chip, cautious: bool) -> None:
        rows = table.general_distances() + (table.matrix_distances() if chip.has_mfma else [])
        rows += table.distances_that_llvm_omits() if cautious else []
        newest = 950 if cautious and chip.runs_on_gfx950 else chip.level
        self.rows = [row for row in rows if row.holds_at(chip.level) or row.holds_at(newest)]
        self.cautious = cautious
        self.delays_writes = t.ACC_READ | t.ACC_WRITE if chip.level == 908 else t.DGEMM
        self.accumulator_write_is_valu = chip.has_unified_registers
        self.plans: dict[int, _Plan] = {}
        self.lives: dict[int, int] = {}
        self.kinds = 0
        for row in self.rows:
            self.kinds |= row.first

    def need(self, marks: Marks, instruction: Instruction, traits: int) -> Need | None:
        if traits & t.JUMP and self.cautious:
            return _need_to_jump(marks)
        plan = self.plans.get(traits)
        if plan is None:
            plan = self.plans.setdefault(traits, _Plan(self.rows, traits))
        if not plan.kinds & marks.kinds:
            return None
        worst: Need | None = None
        for mark in marks.all:
            if not mark.kinds & plan.kinds:
                continue
            where = _where(mark, instruction, traits)
            if self.cautious and where & table.SAME_ADDEND and mark.kinds & table.MFMA:
                where |= table.ADDEND if _pace(mark.producer) != _pace(instruction) else 0
            for row in plan.rows:
                if row.first & mark.kinds and row.where & where:
                    missing = row.states_after(mark.producer.opcode.cost) - marks.age(mark)
                    if missing > (0 if worst is None else worst.amount):
                        worst = Need(WAIT_STATES, missing, mark, row.reason)
        return worst

    def step(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        if traits & self.delays_writes and self.kinds & table.DELAYED:
            for mark in marks.all.copy():
                if mark.kinds & table.VALU_VGPR and marks.age(mark) == 1:
                    self._mark(marks, table.DELAYED, mark.first, mark.end - mark.first, mark.producer)
        if traits & t.VALU:
            self._step_valu(marks, instruction, traits)
        elif traits & t.MFMA:
            self._step_matrix(marks, instruction, traits)
        elif traits & t.SET_REGISTER:
            self._mark(marks, table.SET_REGISTER, _hardware_register(instruction), 1, instruction)
            if _sets_vskip(instruction):
                self._mark(marks, table.SET_VSKIP, 0, 0, instruction)
        elif traits & t.SALU:
            if not instruction.defs and instruction.opcode.name == "s_setvskip":
                self._mark(marks, table.SET_VSKIP, 0, 0, instruction)
            for result in instruction.defs:
                kinds = table.SALU_SGPR | table.SALU_M0 if result.register == M0 else table.SALU_SGPR
                self._mark(marks, kinds, result.register, result.size, instruction)
        elif traits & t.VMEM and instruction.opcode.flags & op.STORES:
            self._step_store(marks, instruction)

    def _step_store(self, marks: Marks, store: Instruction) -> None:
        unit = store.opcode.unit
        index = 3 if unit == op.BUFFER or unit == op.IMAGE else 2
        if index >= len(store.srcs) or store.srcs[index].size <= 2 or (unit == op.IMAGE and not store.field("r128")):
            return
        kinds = table.OFFSET_STORE if unit == op.BUFFER and store.srcs[2].bank == SGPR else table.WIDE_STORE
        self._mark(marks, kinds, store.srcs[index].register, store.srcs[index].size, store)

    def _step_valu(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        for result in instruction.defs:
            register = result.register
            if register < FIRST_VGPR:
                kinds = table.VALU_SGPR
                if register == VCC or register == VCC + 1:
                    kinds |= table.VALU_VCC
                elif register == EXEC or register == EXEC + 1:
                    kinds |= table.VALU_EXEC
            elif traits & t.ACC_WRITE and not self.accumulator_write_is_valu:
                kinds = table.ACC_WRITE
            else:
                kinds = _vector_write_kinds(traits)
            self._mark(marks, kinds, register, result.size, instruction)
        if instruction.opcode.flags & op.WRITES_EXEC:
            self._mark(marks, table.VALU_SGPR | table.VALU_EXEC, EXEC, 2, instruction)

    def _step_matrix(self, marks: Marks, instruction: Instruction, traits: int) -> None:
        result, addend = instruction.defs[0], instruction.srcs[_addend_index(instruction)]
        marks.drop_within(table.MFMA, result)
        if traits & t.DGEMM:
            kinds = table.DGEMM_ISSUED | (table.DGEMM_4X4 if result.size == 2 else table.DGEMM_16X16)
        else:
            kinds = table.XDL if traits & t.XDL else table.SGEMM
        self._mark(marks, kinds, result.register, result.size, instruction)
        if traits & t.XDL and addend.register >= FIRST_VGPR and addend.register != result.register:
            self._mark(marks, table.XDL_ADDEND, addend.register, addend.size, instruction)

    def _mark(self, marks: Marks, kinds: int, first: int, size: int, producer: Instruction) -> None:
        kinds &= self.kinds
        if not kinds:
            return
        passes = producer.opcode.cost
        life = self.lives.get(kinds << 6 | passes)
        if life is None:
            life = max([row.states_after(passes) for row in self.rows if row.first & kinds])
            self.lives[kinds << 6 | passes] = life
        if life:
            marks.add(kinds, first, size, life, producer)


def _vector_write_kinds(traits: int) -> int:
    kinds = table.VALU_VGPR | (table.DOT if traits & t.DOT else table.NOT_DOT)
    kinds |= table.TRANSCENDENTAL if traits & t.TRANSCENDENTAL else 0
    kinds |= table.HIGH_PART if traits & t.HIGH_PART else 0
    kinds |= table.PACKED_BYTES if traits & t.PACKS_BYTES else 0
    kinds |= table.ACC_READ if traits & t.ACC_READ else 0
    return kinds | (table.INTERPOLATED if traits & t.INTERPOLATE else 0)


def _need_to_jump(marks: Marks) -> Need | None:
    """Nothing is known of the code beyond a call or return, so the matrix unit has to finish first."""
    worst: Need | None = None
    for mark in marks.all:
        missing = marks.remaining(mark) - _STATES_IN_A_JUMP
        if mark.kinds & (table.MFMA | table.XDL_ADDEND) and missing > (0 if worst is None else worst.amount):
            worst = Need(WAIT_STATES, missing, mark, "the code beyond the jump may use a matrix result")
    return worst


def _hardware_register(instruction: Instruction) -> int:
    """s_getreg and s_setreg name it in the low bits of their first source."""
    return _FIRST_HARDWARE_REGISTER + (instruction.srcs[0].value & 63)


def _addend_index(instruction: Instruction) -> int:
    return instruction.opcode.tied if instruction.opcode.tied > 2 else 2


def _sets_vskip(set_register: Instruction) -> bool:
    field = set_register.srcs[0].value
    first, more = field >> 6 & 31, field >> 11 & 31
    return _hardware_register(set_register) == _MODE and first <= _VSKIP_BIT <= first + more


def _pace(matrix: Instruction) -> int:
    """An accumulator is forwarded only between instructions of one pace: the same passes, and f32 factors or none."""
    name, passes = matrix.opcode.name, matrix.opcode.cost
    if "f8f6f4" in name and matrix.field("cbsz") >= 2 and matrix.field("blgp") >= 2:  # no factor has 8 bits
        passes //= 2
    return -passes if name.endswith("_f32") else passes


def _where(mark: Mark, instruction: Instruction, traits: int) -> int:
    """The places in which the instruction has a marked register."""
    if mark.kinds & table.SET_REGISTER:
        return table.ANYWHERE | (table.SOURCE_0 if _hardware_register(instruction) == mark.first else 0)
    where = table.ANYWHERE
    same_dot = traits & t.DOT != 0 and mark.kinds & table.DOT != 0 and instruction.opcode is mark.producer.opcode
    for index, source in enumerate(instruction.srcs):
        if source.register == VCCZ or source.register == EXECZ:
            where |= table.ZERO_FLAG
        if not mark.overlaps(source):
            continue
        if index < 2:
            where |= table.SOURCE_1 if index else table.SOURCE_0
        elif index != _addend_index(instruction):
            where |= table.OTHER_SOURCE
        elif same_dot or (traits & t.MFMA and source.register == mark.first and source.size == mark.end - mark.first):
            where |= table.SAME_ADDEND
        else:
            where |= table.ADDEND
    for result in instruction.defs:
        if mark.overlaps(result):
            where |= table.SAME_RESULT if same_dot else table.RESULT
    return where
