"""Moves clamps and output modifiers into the instructions that make their sources. Runs on SSA form."""

from wavec.isa import opcode
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.operands import CONSTANT, VGPR, Operand, group
from wavec.mir.function import MachineBlock, MachineFunction
from wavec.mir.queries import count_uses, words_of
from wavec.native import Final, final

_MAXIMA: Final = ("v_max_f16", "v_max_f32", "v_max_f64", "v_pk_max_f16")
_PRODUCTS: Final = ("v_mul_f16", "v_mul_f32", "v_mul_f64")
# The bits of 2, 4 and 1/2 as halves, floats and doubles.
_OUTPUT_MODIFIERS: Final = {
    0x4000: 1, 0x4400: 2, 0x3800: 3, 0x40000000: 1, 0x40800000: 2, 0x3F000000: 3,
    0x4000000000000000: 1, 0x4010000000000000: 2, 0x3FE0000000000000: 3,
}  # fmt: skip
_KEEPS_RESULTS: Final = 2  # in a denormal mode
_BARRIERS: Final = opcode.WRITES_EXEC | opcode.SIDE_EFFECT  # the lanes or the float mode may change


def fold_clamp(function: MachineFunction) -> None:
    blocks = [block for block in function.blocks if _has_candidate(block)]
    if blocks:
        folder = _Folder(function)
        for block in blocks:
            folder.fold_block(block)


def _has_candidate(block: MachineBlock) -> bool:
    for instruction in block.instructions:
        if instruction.clamp or (instruction.fields is not None and "nsz" in instruction.fields):
            return True
    return False


@final
class _Folder:
    def __init__(self, function: MachineFunction) -> None:
        self.chip = function.chip
        self.mode = function.interface.mode
        self.uses = count_uses(function)
        self.producers: dict[int, Instruction] = {}  # by word, in the block at hand
        self.half_clamped: dict[Instruction, Instruction] = {}  # a pair of floats, and the clamp of one of them
        self.removed: set[Instruction] = set()

    def fold_block(self, block: MachineBlock) -> None:
        self.producers.clear()
        for instruction in block.instructions:
            if instruction.opcode.flags & _BARRIERS:
                self.producers.clear()
            producer: Instruction | None = None
            if _take_nsz(instruction):
                producer = self._fold_scaling(instruction)
            elif _is_clamp(instruction):
                producer = self._fold_clamp(instruction)
            if producer is not None:
                self.removed.add(instruction)
            if instruction.defs:
                for word in words_of(instruction.defs[0]):
                    self.producers[word.id] = producer or instruction
        block.instructions = [instruction for instruction in block.instructions if instruction not in self.removed]

    def _producer(self, source: Operand, uses: int) -> Instruction | None:
        """What makes the source, if its words are read just this often."""
        words = words_of(source)
        if source.bank != VGPR or not words or any(self.uses[word.id] != uses for word in words):
            return None
        producer = self.producers.get(words[0].id)
        if producer is None or producer.opcode.unit != opcode.VALU or producer.opcode.flags & opcode.MATRIX:
            return None
        return producer if not _leaves_part_unwritten(producer) else None

    def _fold_clamp(self, clamp: Instruction) -> Instruction | None:
        producer = self._producer(clamp.srcs[0], 2)
        if producer is None or not producer.opcode.flags & opcode.HAS_CLAMP:
            return None
        if producer.opcode.defs[0].type == opcode.PACKED_F32 and clamp.opcode.defs[0].type == opcode.F32:
            return self._fold_clamp_of_pair(producer, clamp)
        if not _feeds(producer, clamp) or not _try_modifiers(producer, True, producer.omod, self.chip):
            return None
        producer.defs[0] = clamp.defs[0]
        return producer

    def _fold_clamp_of_pair(self, producer: Instruction, clamp: Instruction) -> Instruction | None:
        """One clamp bit serves both floats, so the first clamp waits for the second."""
        other = self.half_clamped.setdefault(producer, clamp)
        if other is clamp or clamp.defs[0].id < 0 or other.defs[0].id < 0 or "_mov_" in producer.opcode.name:
            return None
        is_low = words_of(producer.defs[0])[0] is clamp.srcs[0]
        producer.clamp = True
        producer.defs[0] = group([clamp.defs[0], other.defs[0]] if is_low else [other.defs[0], clamp.defs[0]])
        self.removed.add(other)
        return producer

    def _fold_scaling(self, product: Instruction) -> Instruction | None:
        """An output modifier turns -0 into 0, and works only where results flush and NaNs need no quieting."""
        if product.opcode.name not in _PRODUCTS or not _is_plain(product) or product.srcs[1].bank != CONSTANT:
            return None
        is_float = product.opcode.defs[0].type == opcode.F32
        denormals = self.mode.f32_denormals if is_float else self.mode.f16_f64_denormals
        if denormals & _KEEPS_RESULTS or (self.mode.ieee and self.chip.has_ieee_mode):
            return None
        producer, omod = self._producer(product.srcs[0], 1), _OUTPUT_MODIFIERS.get(product.srcs[1].value, 0)
        if producer is None or not omod or producer.clamp or producer.omod or not _feeds(producer, product):
            return None
        if not _try_modifiers(producer, product.clamp, omod, self.chip):
            return None
        producer.defs[0] = product.defs[0]
        return producer


def _take_nsz(instruction: Instruction) -> bool:
    """Remove selection's mark that the sign of a zero result does not matter."""
    fields = instruction.fields
    if fields is None or "nsz" not in fields:
        return False
    del fields["nsz"]
    instruction.fields = fields or None
    return True


def _is_plain(instruction: Instruction) -> bool:
    """Whether it has no modifier but clamp."""
    whole = 3 if instruction.opcode.flags & opcode.PACKED else 0
    changes = instruction.neg | instruction.abs | instruction.omod | instruction.op_sel
    return changes == 0 and instruction.op_sel_hi == whole and instruction.fields is None


def _is_clamp(instruction: Instruction) -> bool:
    if not instruction.clamp or instruction.opcode.name not in _MAXIMA or not _is_plain(instruction):
        return False
    return words_of(instruction.srcs[0]) == words_of(instruction.srcs[1])


def _leaves_part_unwritten(instruction: Instruction) -> bool:
    chosen = instruction.opcode
    is_upper = instruction.op_sel & 8 != 0 or instruction.field("dst_sel", 6) != 6 or "mixhi" in chosen.name
    return is_upper or chosen.base != chosen.name


def _feeds(producer: Instruction, user: Instruction) -> bool:
    """Whether the producer's whole result is the first source, and both take it for the same type."""
    same_type = producer.opcode.defs[0].type == user.opcode.srcs[0].type
    return same_type and words_of(producer.defs[0]) == words_of(user.srcs[0])


def _try_modifiers(instruction: Instruction, clamp: bool, omod: int, chip: Chip) -> bool:
    """They need the long encoding, which may have no room for a literal."""
    before = instruction.clamp, instruction.omod
    instruction.clamp, instruction.omod = clamp, omod
    if operands_are_legal(instruction, chip):
        return True
    instruction.clamp, instruction.omod = before
    return False
