"""Covers legal IR with selection rules, last value first, so that what a rule folds in is never emitted.

Each value that is needed gets its `instruction`. Its `args` become that instruction's sources, and its `imm` says
which result it is.
"""

from __future__ import annotations

from typing import final

from wavec.backend.select.pairs import pair_sums_with_carries
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.dead import has_effect
from wavec.ir.module import Function
from wavec.ir.types import F32, FLOAT
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.isa import opcode
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Slot
from wavec.optimise.fold import fold
from wavec.rules.index import find_opcode
from wavec.rules.language import LITERAL, MACHINE, SELECT, VARIABLE, Term
from wavec.rules.matcher import Match, Matcher, literal_bits
from wavec.target import Target


def stripped(value: Value) -> Value:
    """The value whose register this one shares."""
    while value.op in (ops.BITCAST, ops.WIDEN, ops.NARROW, ops.FREEZE):
        value = value.args[0]
    return value


@final
class Cover:
    def __init__(self, function: Function, target: Target) -> None:
        self.chip = target.chip
        self.matcher = Matcher(target, SELECT)
        self.needed_until: list[int] = []  # by id: the last block that uses the value, or -1
        self.block = function.blocks[0]
        self.chosen: list[Value] = []
        for block in function.blocks:
            for value in block.phis + block.values:
                self._number(value)
        for block in function.blocks:
            for phi in block.phis:
                for place, arg in enumerate(phi.args):
                    self._need(arg, block.preds[place].index)
        for block in reversed(function.blocks):
            self._cover_block(block)

    def _number(self, value: Value) -> None:
        value.id = len(self.needed_until)
        self.needed_until.append(-1)

    def _need(self, value: Value, index: int) -> None:
        value = stripped(value)
        if value.op in (ops.TUPLE, ops.WORD):
            for arg in value.args:
                self._need(arg, index)
        elif value.block is not None and index > self.needed_until[value.id]:
            self.needed_until[value.id] = index

    def _cover_block(self, block: Block) -> None:
        self.block, self.chosen = block, []
        pair_sums_with_carries(block)
        for value in reversed(block.values):
            if self.needed_until[value.id] < 0 and not has_effect(value):
                continue
            self.chosen.append(value)
            if value.op <= ops.SELECT:
                self._choose(value)
                continue
            if value.op == ops.MACHINE:
                value.instruction = Instruction(self.chip.opcode(value.text), [], [])
            self._take_sources(value)
        self.chosen.reverse()
        block.values = self.chosen

    def _choose(self, value: Value) -> None:
        match = self.matcher.find(value, self.block, True) if value.level == SCALAR else None
        if match is None:
            match = self.matcher.find(value, self.block)
        if match is None:
            what = f"{ops.NAMES[value.op]} of {value.args[0].type.name}"
            raise CompileError(f"{what} is not supported on {self.chip.name}", value.position)
        result = match.rule.result
        if result.kind == MACHINE:
            self._build(value, result, match)
        else:  # a pair or a part of one, which needs no instruction of its own
            self.chosen.pop()
            built = self._argument(result, match, value)
            value.op, value.args, value.imm = built.op, built.args, built.imm
            self._need(value, self.block.index)

    def _build(self, value: Value, term: Term, match: Match) -> None:
        chosen = find_opcode(self.chip, term.name)
        assert chosen is not None
        instruction = value.instruction = Instruction(chosen, [], [])
        if term.modifiers:
            _set_modifiers(instruction, term.modifiers)
        args = [self._argument(term.args[index], match, value) for index in range(len(term.args) - 1, -1, -1)]
        args.reverse()
        value.args, value.imm = args, term.op
        self._take_sources(value)

    def _argument(self, term: Term, match: Match, user: Value) -> Value:
        if term.kind == VARIABLE:
            return match.values[term.op]
        type = match.type_of(term)
        if term.kind == LITERAL:
            return constant(type, literal_bits(term, type))
        if term.kind == MACHINE:
            inner = Value(ops.MACHINE, type, [], 0, 0, user.position)
            inner.block, inner.level = self.block, user.level
            self._number(inner)
            self.chosen.append(inner)
            self._build(inner, term, match)
            return inner
        args = [self._argument(arg, match, user) for arg in term.args]
        if term.op == ops.TUPLE or any(arg.op != ops.CONST for arg in args):
            return Value(term.op, type, args, term.value)  # a modifier, a part or a pair
        numbers = [arg.imm for arg in args] + [0, 0]
        return constant(type, fold(term.op, type, args[0].type, numbers[0], numbers[1], numbers[2]))

    def _take_sources(self, value: Value) -> None:
        instruction, args = value.instruction, value.args
        for index in range(len(args)):
            is_signed = args[index].op == ops.FNEG or args[index].op == ops.FABS
            if is_signed and instruction is not None and _takes_sign(instruction.opcode.srcs[index], args[index]):
                args[index] = _fold_sign(instruction, index, args[index])
            self._need(args[index], self.block.index)


def _set_modifiers(instruction: Instruction, modifiers: dict[str, int]) -> None:
    fields = modifiers.copy()
    instruction.neg, instruction.abs = fields.pop("neg", 0), fields.pop("abs", 0)
    instruction.op_sel, instruction.op_sel_hi = fields.pop("op_sel", 0), fields.pop("op_sel_hi", 0)
    instruction.clamp, instruction.omod = fields.pop("clamp", 0) != 0, fields.pop("omod", 0)
    instruction.fields = fields or None


def _takes_sign(slot: Slot, value: Value) -> bool:
    """Whether the slot's neg and abs act on this value's sign bit."""
    if not slot.modifiers or value.type.kind != FLOAT:
        return False
    if slot.type == opcode.BITS:
        return value.type is F32
    return slot.type == (opcode.F16 if value.type.bits == 16 else opcode.F32 if value.type is F32 else opcode.F64)


def _fold_sign(instruction: Instruction, index: int, value: Value) -> Value:
    bit = 1 << index
    takes_abs = not instruction.opcode.name.startswith("v_div_scale")  # its mask result takes those bits
    while value.op == ops.FNEG or (value.op == ops.FABS and takes_abs):
        if value.op == ops.FABS:
            instruction.abs |= bit
        elif not instruction.abs & bit:
            instruction.neg ^= bit
        value = value.args[0]
    return value
