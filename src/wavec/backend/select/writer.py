"""Writes machine instructions for covered values, moving each source to where its slot can read it."""

from wavec.backend.abi.frame import stack_access
from wavec.backend.legalise.lanes import BALLOT, LANES_OF
from wavec.backend.select.cover import stripped
from wavec.backend.select.m0 import may_write_m0
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.types import VOID
from wavec.ir.values import DIVERGENT, Block, Value
from wavec.isa import opcode
from wavec.isa.constants import LITERAL_CODE, constant_code, constant_type, is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.opcode import Opcode, Slot
from wavec.isa.operands import (
    AGPR,
    ANY_VALUE,
    CONSTANT,
    EXEC,
    M0,
    OFF,
    SGPR,
    SYMBOL,
    UNDEFINED,
    VCC,
    VGPR,
    Operand,
    group,
    immediate,
    physical,
    symbol,
)
from wavec.mir import pseudo
from wavec.mir.function import KERNEL, MachineFunction
from wavec.native import Final, final
from wavec.optimise.builder import hash_of_args
from wavec.rules.matcher import have_same_args

_WORD_MASK: Final = 0xFFFFFFFF
_WIDEST_GROUP: Final = 32
_LOGIC_DEPTH: Final = 3
_MAX_HOISTED: Final = 12  # copies for one loop; each holds a register throughout it


def parts_of(operand: Operand) -> list[Operand]:
    """An operand word by word."""
    if operand.size == 1:
        return operand.words or [operand]
    if operand.bank == CONSTANT:
        return [immediate(operand.value >> 32 * index & _WORD_MASK) for index in range(operand.size)]
    return operand.words or [physical(operand.register + index) for index in range(operand.size)]


@final
class Preheader:
    """The finished block before a loop, and what has been copied there for the loop's sake."""

    def __init__(self, code: list[Instruction], word_count: int) -> None:
        self.code = code
        self.word_count = word_count  # words below this were made before the loop
        self.copies: dict[int, Operand] = {}


def _omits_inactive_lanes(vote: Value, block: Block | None, depth: int) -> bool:
    """A vector comparison clears the bits of the lanes that are inactive in its block."""
    instruction = vote.instruction
    if instruction is None or vote.block is not block or depth == 0:
        return False
    if instruction.opcode.unit == opcode.VALU:
        return instruction.opcode.flags & opcode.COMPARE != 0
    logic = instruction.opcode.name[:-4]
    omits = [_omits_inactive_lanes(stripped(arg), block, depth - 1) for arg in vote.args]
    return any(omits) if logic == "s_and" else logic in ("s_or", "s_xor") and all(omits)


@final
class Writer:
    def __init__(self, function: MachineFunction, value_count: int) -> None:
        self.function = function
        self.chip = chip = function.chip
        self.exec = physical(EXEC, chip.mask_words)
        self.code: list[Instruction] = []  # of the current block
        self.position = function.position
        self.results = [OFF] * value_count  # by id
        self.preheader: Preheader | None = None  # of the innermost loop
        self.variables: dict[int, Operand] = {}  # what `flow` carries from block to block
        self.junk: set[int] = set()  # words that nothing defines
        self.m0_writers: list[Instruction] = []
        self.mask_opcodes: dict[str, Opcode] = {}
        # A scalar boolean is made in SCC, and becomes a mask only if some use needs that.
        self.scc_source: Instruction | None = None  # what last wrote SCC in this block
        self.producers: dict[int, Instruction] = {}  # what last put each boolean in SCC
        self.comparisons: dict[int, Instruction] = {}  # written out afresh wherever they are wanted
        self.saves: dict[Instruction, list[Instruction]] = {}  # to insert after an earlier producer
        self.saved_masks: dict[Instruction, Operand] = {}
        # These last for one block.
        self.moved: dict[int, Operand] = {}
        self.compared_masks: dict[int, Operand] = {}
        self.twins: dict[int, Value] = {}

    def start(self, code: list[Instruction]) -> None:
        self.code, self.scc_source = code, None
        self.moved.clear()
        self.compared_masks.clear()
        self.twins.clear()

    def put(self, instruction: Instruction) -> None:
        instruction.position = self.position
        self.code.append(instruction)
        if instruction.opcode.flags & opcode.WRITES_SCC:
            self.scc_source = instruction
        if may_write_m0(instruction):
            self.m0_writers.append(instruction)

    def fresh(self, bank: int, size: int) -> Operand:
        if size == 1:
            return self.function.new_word(bank)
        return group([self.function.new_word(bank) for _ in range(size)])

    def on_masks(self, name: str, sources: list[Operand], result: Operand | None = None) -> Operand:
        """A scalar instruction as wide as a lane mask, such as "s_and"."""
        result = result or self.fresh(SGPR, self.chip.mask_words)
        chosen = self.mask_opcodes.get(name)
        if chosen is None:
            chosen = self.mask_opcodes[name] = self.chip.opcode(f"{name}_b{self.chip.wave_size}")
        self.put(Instruction(chosen, [result], sources))
        return result

    def write(self, value: Value) -> None:
        self.position = value.position
        instruction = value.instruction
        if instruction is not None:
            self._write_instruction(value, instruction)
        elif value.op == ops.ALLOCA:
            is_known = self.function.kind == KERNEL and value.text == "frame"
            self.results[value.id] = immediate(value.imm) if is_known else symbol("", value.text, value.imm)
        elif value.op == ops.HOLD:
            self.results[value.id] = self.in_bank(self.operand(value.args[0]), VGPR)
        elif value.op == ops.INTRINSIC and value.text == BALLOT:
            self.results[value.id] = self._ballot(stripped(value.args[0]), value.block)
        elif value.op == ops.INTRINSIC and value.text == LANES_OF:
            self.results[value.id] = self._gathered(self._parts(value.args[0]), SGPR)
        else:
            self._write_stack_access(value)

    def _ballot(self, vote: Value, block: Block | None) -> Operand:
        if vote.op == ops.CONST and vote.imm:
            return self.on_masks("s_mov", [self.exec])
        if vote.id in self.comparisons:
            self.into_scc(vote)
            return self.on_masks("s_cselect", [self.exec, self._mask_of(False)])
        mask = self.mask(vote)
        return mask if _omits_inactive_lanes(vote, block, _LOGIC_DEPTH) else self.on_masks("s_and", [mask, self.exec])

    def _write_stack_access(self, value: Value) -> None:
        address = self.operand(value.args[0])
        if address.bank == CONSTANT and self.function.kind == KERNEL and address.value < self.function.frame_size:
            address = symbol("", "frame", address.value)
        elif address.bank != SYMBOL:
            scalar = address.bank == SGPR and self.chip.has_architected_flat_scratch
            address = self.in_bank(address, SGPR if scalar else VGPR)
        data = [self._gathered(self._parts(value.args[1]), VGPR)] if value.op == ops.STORE else []
        defs = [] if data else [self.fresh(VGPR, value.type.words)]
        access = stack_access(self.function, value.text, address, value.imm, defs, data)
        access.cache, access.alias = value.indices[0], value.indices[1]
        self.put(access)
        self.results[value.id] = defs[0] if defs else OFF

    def _write_instruction(self, value: Value, instruction: Instruction) -> None:
        twin = self._twin_of(value, instruction)
        if twin is not None:
            self._take_result(value, twin)
            return
        slots, args = instruction.opcode.srcs, value.args
        is_vector = True
        for index in range(len(slots)):
            source = self._source(args[index], slots[index], instruction)
            is_vector = is_vector and source.bank == VGPR
            instruction.srcs.append(source)
        for slot in instruction.opcode.defs:
            bank = VGPR if slot.banks & VGPR else SGPR if slot.banks & SGPR else AGPR
            instruction.defs.append(self.fresh(bank, slot.size or value.type.words))
        is_vector = is_vector and (instruction.fields is None or len(instruction.defs) < 2)
        if not is_vector and instruction.opcode.unit in (opcode.SALU, opcode.VALU):
            self._make_legal(instruction)
        if instruction.opcode.unit == opcode.IMAGE:  # the rest of its address
            instruction.srcs += [self._gathered(self._parts(arg), VGPR) for arg in args[len(slots) :]]
        elif len(args) > len(slots):
            if self._select_at_producer(value, instruction):
                return
            self._set_implicit_source(instruction, args[-1])
        if value.op <= ops.SELECT and not instruction.defs:
            self.comparisons[value.id] = instruction
            return
        self.put(instruction)
        if value.type is not VOID:
            self._take_result(value, instruction)

    def _select_at_producer(self, value: Value, instruction: Instruction) -> bool:
        """A choice between constants needs only SCC, so it can stand where that was set, and spare a mask."""
        if value.op != ops.SELECT or value.args[0].op != ops.CONST or value.args[1].op != ops.CONST:
            return False
        condition = stripped(value.args[-1])
        producer = self.producers.get(condition.id) if condition.block is value.block else None
        if producer is None or producer is self.scc_source or condition.id in self.comparisons:
            return False
        if not instruction.opcode.flags & opcode.READS_SCC or any(each.bank != CONSTANT for each in instruction.srcs):
            return False
        self.put(instruction)
        self._move_last_after(producer)
        self._take_result(value, instruction)
        return True

    def _twin_of(self, value: Value, instruction: Instruction) -> Instruction | None:
        """An earlier instruction that is the same, but was written for its other result."""
        if not (ops.ADDC <= value.op <= ops.BORROW or (len(instruction.opcode.defs) > 1 and value.op <= ops.MACHINE)):
            return None
        key = hash_of_args(len(instruction.opcode.name), value.args)
        earlier = self.twins.get(key)
        other = earlier.instruction if earlier is not None else None
        if earlier is not None and other is not None and other.opcode is instruction.opcode:
            same_modifiers = other.neg == instruction.neg and other.clamp == instruction.clamp
            same_modifiers = same_modifiers and other.fields == instruction.fields
            if same_modifiers and have_same_args(earlier.args, value.args):
                return other
        self.twins[key] = value
        return None

    def _take_result(self, value: Value, instruction: Instruction) -> None:
        if value.imm == len(instruction.defs):
            self.producers[value.id] = instruction
            return
        result = instruction.defs[value.imm]
        self.results[value.id] = group(result.words) if result.register >= 0 else result
        if ops.AND <= value.op <= ops.SELECT and value.type.bits == 1 and self._tells_in_scc(value, instruction):
            self.producers[value.id] = instruction

    def _tells_in_scc(self, value: Value, instruction: Instruction) -> bool:
        """Logic on masks that are all ones or all zeros leaves its result in SCC too."""
        if not instruction.opcode.flags & opcode.WRITES_SCC:
            return False
        return all(arg.op == ops.CONST or self._is_scalar_boolean(stripped(arg)) for arg in value.args)

    def _is_scalar_boolean(self, value: Value) -> bool:
        return value.id in self.comparisons or value.id in self.producers

    def _set_implicit_source(self, instruction: Instruction, value: Value) -> None:
        flags = instruction.opcode.flags
        if flags & opcode.READS_SCC:
            self.into_scc(value)
        elif flags & opcode.READS_VCC:
            words = parts_of(self.mask(value))
            self.put(Instruction(pseudo.COPY, [physical(VCC + index) for index in range(len(words))], words))
        else:
            source = self.operand(value)
            source = source if source.bank == CONSTANT else self.in_bank(source, SGPR)
            self.put(Instruction(self.chip.opcode("s_mov_b32"), [physical(M0)], [source]))

    def into_scc(self, value: Value) -> None:
        """For a boolean that is the same in all active lanes."""
        value = stripped(value)
        if self.scc_source is not None and self.producers.get(value.id) is self.scc_source:
            return
        comparison = self.comparisons.get(value.id)
        if comparison is not None:
            self.put(Instruction(comparison.opcode, [], comparison.srcs.copy()))
        else:
            self.on_masks("s_and", [self.mask(value), self.exec])
        if comparison is not None or value.id in self.producers:
            self.producers[value.id] = self.code[-1]

    def mask(self, value: Value) -> Operand:
        """A boolean as a lane mask. The bits of inactive lanes may hold anything."""
        value = stripped(value)
        if value.op <= ops.UNDEF:
            return self._mask_of(value.imm != 0)
        if value.op == ops.HOLD:
            return self.variables[value.id]
        if value.id in self.comparisons:
            if value.id not in self.compared_masks:
                self.into_scc(value)
                self.compared_masks[value.id] = self.on_masks("s_cselect", [self._mask_of(True), self._mask_of(False)])
            return self.compared_masks[value.id]
        if self.results[value.id] is OFF:
            producer = self.producers[value.id]
            if producer not in self.saved_masks:
                self.saved_masks[producer] = self.on_masks("s_cselect", [self._mask_of(True), self._mask_of(False)])
                self._move_last_after(producer)
            self.results[value.id] = self.saved_masks[producer]
        return self.results[value.id]

    def _move_last_after(self, producer: Instruction) -> None:
        self.saves.setdefault(producer, []).append(self.code.pop())

    def _mask_of(self, truth: bool) -> Operand:
        return immediate((1 << self.chip.wave_size) - 1 if truth else 0, self.chip.mask_words)

    def operand(self, value: Value) -> Operand:
        """Wherever the value is now. Not for a TUPLE, whose words may be in different places."""
        value = stripped(value)
        op = value.op
        if op == ops.CONST:
            return immediate(value.imm, value.type.words)
        if op == ops.WORD:
            return self._parts(value.args[0])[value.imm]
        if value.block is not None:
            return self.results[value.id]
        return physical(value.imm, value.type.words) if op == ops.INPUT else ANY_VALUE

    def _parts(self, value: Value) -> list[Operand]:
        value = stripped(value)
        if value.op == ops.TUPLE:
            return [self.operand(arg) for arg in value.args]
        return [ANY_VALUE] * value.type.words if value.op == ops.UNDEF else parts_of(self.operand(value))

    def _source(self, value: Value, slot: Slot, user: Instruction) -> Operand:
        if value.type is VOID:
            return OFF
        banks = slot.banks
        if value.type.bits == 1:
            mask = self.mask(value)
            return mask if mask.bank & banks else self._gathered(parts_of(mask), SGPR)
        inner = stripped(value)
        if inner.op != ops.TUPLE:
            operand = self.operand(inner)
            if operand.bank == UNDEFINED and banks & CONSTANT:
                return immediate(0, slot.size)
            if operand.bank == CONSTANT and opcode.I16 <= constant_type(user, len(user.srcs)) <= opcode.BF16:
                operand = immediate(operand.value & 0xFFFF)
            if operand.bank & banks & ~SYMBOL:
                return operand
        parts = self._parts(inner)
        if len(parts) > 2 and banks & CONSTANT and self._is_inline_accumulator(parts, slot):
            return immediate(parts[0].value, len(parts))
        if user.opcode.flags & opcode.MATRIX and banks & VGPR and all(part.bank == CONSTANT for part in parts):
            return group([self.in_bank(part, VGPR, place) for place, part in enumerate(parts)])
        if banks & SGPR and not (banks & VGPR and any(part.bank & (VGPR | AGPR) for part in parts)):
            if value.level == DIVERGENT and user.opcode.unit >= opcode.SMEM:
                raise CompileError(f"a divergent scalar operand of {user.opcode.name} is not supported", self.position)
            return self._gathered(parts, SGPR)
        return self._gathered(parts, VGPR if banks & VGPR else AGPR)

    def _is_inline_accumulator(self, parts: list[Operand], slot: Slot) -> bool:
        """LLVM gives gfx11's WMMA no constant, and tinygrad's emulator takes one for a register."""
        first = parts[0].value
        if self.chip.generation == 11 or any(part.bank != CONSTANT or part.value != first for part in parts):
            return False
        return first == 0 or (slot.type == opcode.F32 and is_inline(first, Slot(opcode.F32, 1, CONSTANT), self.chip))

    def _gathered(self, parts: list[Operand], bank: int) -> Operand:
        return group([self.in_bank(part, bank) for part in parts])

    def in_bank(self, word: Operand, bank: int, place: int = 0) -> Operand:
        """A virtual word of that bank with the same value. Each `place` in a group may have a copy of its own."""
        if word.bank == bank and word.id >= 0:
            return word
        if word.bank == UNDEFINED or word.id in self.junk:
            word = self.function.new_word(bank)
            self.junk.add(word.id)
            return word
        if word.id < 0 and word.bank != CONSTANT:
            return self.copied(word, bank)
        key = ((word.value if word.id < 0 else ~word.id) * _WIDEST_GROUP + place) * 8 + bank
        found = self.moved.get(key)
        if found is None:
            found = self.moved[key] = self._hoisted(key, word, bank) or self.copied(word, bank)
        return found

    def _hoisted(self, key: int, word: Operand, bank: int) -> Operand | None:
        """A copy made once before the loop, of a constant or an SGPR that the loop does not change."""
        before = self.preheader
        if before is None or word.bank & (VGPR | AGPR) or bank == AGPR or word.id >= before.word_count:
            return None
        if key not in before.copies and len(before.copies) < _MAX_HOISTED:
            before.copies[key] = self.copied(word, bank)
            before.code.insert(len(before.code) - 1, self.code.pop())
        return before.copies.get(key)

    def copied(self, word: Operand, bank: int) -> Operand:
        """A new word."""
        if word.bank == AGPR or bank == AGPR:
            word = word if VGPR in (bank, word.bank) else self.in_bank(word, VGPR)
        if word.bank == AGPR or bank == AGPR:
            mover = pseudo.COPY
        else:
            name = "v_mov_b32" if bank == VGPR else "v_readfirstlane_b32" if word.bank == VGPR else "s_mov_b32"
            mover = self.chip.opcode(name)
        result = self.function.new_word(bank)
        self.put(Instruction(mover, [result], [word]))
        return result

    def _make_legal(self, instruction: Instruction) -> None:
        """Move literals, and then SGPRs, out of the way until the chip can encode the instruction."""
        if operands_are_legal(instruction, self.chip) or self._is_legal_in_vcc(instruction):
            return
        sources, slots = instruction.srcs, instruction.opcode.srcs
        if instruction.opcode.name == "v_writelane_b32" and sources[1].bank == SGPR:  # M0 is not on its bus
            self.put(Instruction(self.chip.opcode("s_mov_b32"), [physical(M0)], [sources[1]]))
            sources[1] = physical(M0)
        order = range(len(sources) - 1, -1, -1)
        literals = [n for n in order if sources[n].bank == CONSTANT and not self._is_free(instruction, n)]
        scalars = [n for n in order if sources[n].bank == SGPR and slots[n].banks & VGPR]
        inlines = [n for n in order if sources[n].bank == CONSTANT and n not in literals and slots[n].banks & VGPR]
        for index in literals + scalars + inlines:
            source = sources[index]
            bank = VGPR if slots[index].banks & VGPR else SGPR
            if source.bank == CONSTANT and bank == VGPR and slots[index].banks & SGPR:
                sources[index] = physical(0, source.size)
                bank = SGPR if operands_are_legal(instruction, self.chip) else VGPR
            sources[index] = self._gathered(parts_of(source), bank)
            if operands_are_legal(instruction, self.chip):
                return

    def _is_legal_in_vcc(self, instruction: Instruction) -> bool:
        """SDWA and a literal need the short encoding, whose mask goes to VCC. A loop does better to hoist a literal."""
        slots, defs = instruction.opcode.defs, instruction.defs
        if not slots or slots[-1].type != opcode.LANE_MASK:
            return False
        if instruction.fields is None and (self.chip.has_vop3_literal or self.preheader is not None):
            return False
        mask = defs[-1]
        defs[-1] = group(parts_of(mask), VCC)
        if operands_are_legal(instruction, self.chip):
            return True
        defs[-1] = mask
        return False

    def _is_free(self, instruction: Instruction, index: int) -> bool:
        type, size = constant_type(instruction, index), instruction.opcode.srcs[index].size
        return (
            type == opcode.FIELD or constant_code(instruction.srcs[index].value, type, size, self.chip) != LITERAL_CODE
        )
