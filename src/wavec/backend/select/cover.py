"""Covers legal IR with selection rules, last value first, so that what a rule folds in is never emitted.

Each value that is needed gets its `instruction`. Its `args` become that instruction's sources, and its `imm` says
which result it is.
"""

from wavec.backend.select.bytes import permutation, pick_part, write_upper_integer
from wavec.backend.select.demand import ALL_BITS, LOW_HALF, bits_read, without_idle_steps
from wavec.backend.select.pairs import pair_sums_with_carries
from wavec.backend.select.sources import fold_source, write_upper_half
from wavec.backend.select.trees import choose_dot_product, choose_truth_table
from wavec.backend.select.wide_sums import join_sums_of_pairs
from wavec.errors import CompileError
from wavec.facts.fold import fold, signed
from wavec.ir import ops
from wavec.ir.dead import has_effect
from wavec.ir.module import Function
from wavec.ir.types import F16, I32
from wavec.ir.values import SCALAR, Block, Value, constant
from wavec.isa.instruction import Instruction
from wavec.native import Final, final
from wavec.rules.index import find_opcode
from wavec.rules.language import LITERAL, MACHINE, SELECT, VARIABLE, Term
from wavec.rules.matcher import Match, Matcher, literal_bits
from wavec.target import Target

_ALIASES: Final = (ops.BITCAST, ops.WIDEN, ops.NARROW, ops.FREEZE)


def stripped(value: Value) -> Value:
    """The value whose register this one shares."""
    while value.op in _ALIASES:
        value = value.args[0]
    return value


@final
class Cover:
    def __init__(self, function: Function, target: Target) -> None:
        self.chip = target.chip
        self.matcher = Matcher(target, SELECT)
        self.needed_until: list[int] = []  # by id: the last block that uses the value, or -1
        self.wanted: list[int] = []  # by id: the bits of a word that its users read
        self.permute = self.chip.find_opcode("v_perm_b32")
        self.has_dot_products = self.chip.find_opcode("v_dot4_u32_u8") is not None
        self.has_truth_tables = self.chip.find_opcode("v_bitop3_b32") is not None
        self.block = function.blocks[0]
        self.chosen: list[Value] = []
        joins: list[Block] = []
        for block in function.blocks:
            join_sums_of_pairs(block, self.chip)
            for value in block.phis:
                self._number(value)
            for value in block.values:
                self._number(value)
            if block.phis:
                joins.append(block)
        for block in joins:
            for phi in block.phis:
                for place, arg in enumerate(phi.args):
                    self._need(arg, block.preds[place].index)
        for block in reversed(function.blocks):
            self._cover_block(block)

    def _number(self, value: Value) -> None:
        value.id = len(self.needed_until)
        self.needed_until.append(-1)
        self.wanted.append(0)

    def _need(self, value: Value, index: int, bits: int = ALL_BITS) -> None:
        while value.op in _ALIASES:
            bits &= LOW_HALF if value.op == ops.NARROW else ALL_BITS
            value = value.args[0]
        if value.op in (ops.TUPLE, ops.WORD):
            for arg in value.args:
                self._need(arg, index)
        elif value.block is not None:
            self.wanted[value.id] = self.wanted[value.id] | bits  # mypyc makes slow code of |= here
            if index > self.needed_until[value.id]:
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
        if value.op == ops.PACK and value.level != SCALAR and self._choose_into_upper_half(value):
            return
        if value.level == SCALAR:
            match = self.matcher.find(value, self.block, True)
        elif value.type is I32 and self._choose_tree(value):
            self._take_sources(value)
            return
        elif self.wanted[value.id] <= LOW_HALF and value.type is I32:
            match = self._match_lower_half(value)
        else:
            match = None
        if match is None:
            if self.chip.reads_one_scalar:
                _keep_scalar_work_apart(value)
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

    def _match_lower_half(self, value: Value) -> Match | None:
        return self.matcher.find(Value(ops.NARROW, F16, [value], 0, 0, value.position), self.block)

    def _choose_tree(self, value: Value) -> bool:
        """Try the instructions that stand for too many trees to list as rules."""
        op, args = value.op, value.args
        if op == ops.ADD:
            has_product = args[0].op == ops.MUL or args[1].op == ops.MUL or args[0].op == args[1].op == ops.ADD
            return self.has_dot_products and has_product and choose_dot_product(value, self.wanted[value.id], self.chip)
        if (op == ops.OR or op == ops.PACK or args[0].op == ops.BSWAP) and self.permute is not None:
            sources = permutation(value, self.wanted[value.id])
            if sources:
                value.instruction, value.args = Instruction(self.permute, [], []), sources
                return True
        return self.has_truth_tables and ops.AND <= op <= ops.XOR and choose_truth_table(value, self.chip)

    def _choose_into_upper_half(self, pack: Value) -> bool:
        """Let the instruction that makes the upper half write it in place."""
        widened = pack.args[1]
        if ops.ADD <= widened.op <= ops.SMAX and self.chip.has_sdwa and not self.chip.has_packed_insts:
            return self._choose_into_upper_integer(pack)
        if widened.op != ops.WIDEN or not self._is_private(widened) or widened.args[0].type is not F16:
            return False
        half = widened.args[0]
        clamps = half.op == ops.CLAMP and self._is_private(half) and self._is_made_here(half.args[0])
        half = half.args[0] if clamps else half
        match = self.matcher.find(half, self.block) if self._is_made_here(half) else None
        if match is None or match.rule.result.kind != MACHINE:
            return False
        term = match.rule.result
        if any(arg.kind == MACHINE for arg in term.args):
            return False
        instruction = self._instruction(term)
        instruction.clamp = instruction.clamp or clamps
        args = [self._argument(arg, match, pack) for arg in term.args]
        if not write_upper_half(instruction, args, self.chip):
            return False
        pack.instruction, pack.args = instruction, [*args, pack.args[0]]
        self._take_sources(pack)
        return True

    def _choose_into_upper_integer(self, pack: Value) -> bool:
        low, high = pack.args[0], pack.args[1]
        match = self._match_lower_half(high) if self._is_private(high) and low.level != SCALAR else None
        if match is None or any(arg.kind != VARIABLE for arg in match.rule.result.args):
            return False
        instruction = self._instruction(match.rule.result)
        args = [match.values[arg.op] for arg in match.rule.result.args]
        if not write_upper_integer(instruction, args, self.chip):
            return False
        pack.instruction, pack.args = instruction, [*args, low]
        self._take_sources(pack)
        return True

    def _is_private(self, value: Value) -> bool:
        return value.uses == 1 and value.block is self.block and value.level != SCALAR

    def _is_made_here(self, half: Value) -> bool:
        return self._is_private(half) and (ops.FADD <= half.op <= ops.CLAMP or half.op == ops.FPTRUNC)

    def _instruction(self, term: Term) -> Instruction:
        chosen = find_opcode(self.chip, term.name)
        assert chosen is not None
        instruction = Instruction(chosen, [], [])
        if term.modifiers:
            _set_modifiers(instruction, term.modifiers)
        return instruction

    def _build(self, value: Value, term: Term, match: Match) -> None:
        value.instruction = self._instruction(term)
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
            self.wanted[inner.id] = ALL_BITS
            self.chosen.append(inner)
            self._build(inner, term, match)
            return inner
        args = [self._argument(arg, match, user) for arg in term.args]
        if term.op in (ops.TUPLE, ops.UNDEF) or type.count > 1 or any(arg.op != ops.CONST for arg in args):
            return Value(term.op, type, args, term.value)  # a modifier, a part or a pair
        numbers = [arg.imm for arg in args] + [0, 0]
        return constant(type, fold(term.op, type, args[0].type, numbers[0], numbers[1], numbers[2]))

    def _take_sources(self, value: Value) -> None:
        instruction, args = value.instruction, value.args
        # A sum has to stay like its carry, or they would not be one instruction.
        is_plain = value.op <= ops.SELECT and value.imm == 0 and not ops.ADDC <= value.op <= ops.BORROW
        wanted = self.wanted[value.id] if is_plain else ALL_BITS
        for index in range(len(args)):
            bits = ALL_BITS
            if instruction is not None and args[index].type is not I32:
                args[index] = fold_source(instruction, index, args, self.chip)
            elif instruction is not None and args[index].block is self.block:
                bits = self._trim_source(instruction, index, args, wanted, is_plain or value.op == ops.MACHINE)
            self._need(args[index], self.block.index, bits)

    def _trim_source(self, instruction: Instruction, index: int, args: list[Value], wanted: int, picks: bool) -> int:
        """Leave out what the instruction does not need done to a source. Returns the bits that it reads."""
        given = args[index]
        bits = bits_read(instruction, index, args, wanted)
        source = args[index] = given if bits == ALL_BITS else without_idle_steps(given, bits)
        if picks and source.op in (ops.AND, ops.LSHR, ops.ASHR, ops.SBFE):
            args[index] = pick_part(instruction, index, args, bits, self.chip)
        if args[index] is not given and given.uses > 1:
            args[index].uses += 1
        return bits if args[index] is source else ALL_BITS


def _keep_scalar_work_apart(value: Value) -> None:
    """Folding in an operation on two scalars would cost a vector move in place of a scalar instruction."""
    for arg in value.args:
        if arg.level == SCALAR and arg.uses == 1 and ops.ADD <= arg.op <= ops.SMAX and value.level != SCALAR:
            if not (_comes_free(arg.args[0], arg) or _comes_free(arg.args[1], arg)):
                arg.uses = 2


def _comes_free(source: Value, user: Value) -> bool:
    """To a vector instruction: an inline constant, or a factor's cut to 24 bits."""
    if source.op == ops.CONST:
        return -16 <= signed(source.imm, source.type.bits) <= 64
    return user.op == ops.MUL and (source.op == ops.AND or source.op == ops.SBFE)


def _set_modifiers(instruction: Instruction, modifiers: dict[str, int]) -> None:
    fields = modifiers.copy()
    instruction.neg, instruction.abs = fields.pop("neg", 0), fields.pop("abs", 0)
    instruction.op_sel, instruction.op_sel_hi = fields.pop("op_sel", 0), fields.pop("op_sel_hi", 0)
    instruction.clamp, instruction.omod = fields.pop("clamp", 0) != 0, fields.pop("omod", 0)
    instruction.fields = fields or None
