"""Switches instructions to shorter forms that their registers and constants turn out to allow."""

from wavec.isa.chips import Chip
from wavec.isa.constants import is_inline
from wavec.isa.instruction import Instruction
from wavec.isa.legality import operands_are_legal
from wavec.isa.opcode import HAS_SHORT, SALU
from wavec.isa.operands import CONSTANT, VGPR, Operand, immediate
from wavec.native import Final

# The form whose result overwrites the addend.
_ACCUMULATING: Final = {"v_fma_f32": "v_fmac_f32", "v_mad_f32": "v_mac_f32", "v_fma_f64": "v_fmac_f64"}
# The form that holds a signed 16-bit constant. Those with two sources overwrite the other one.
_WITH_CONSTANT: Final = {"s_mov_b32": "s_movk_i32", "s_add_i32": "s_addk_i32", "s_mul_i32": "s_mulk_i32"}


def reusable_source(instruction: Instruction) -> Operand | None:
    """The source that allows a shorter form if the result has its register."""
    name, sources = instruction.opcode.name, instruction.srcs
    if len(sources) == 3:
        return sources[2] if name in _ACCUMULATING else None
    if len(sources) == 2 and _is_short_literal(sources[1]) and name in _WITH_CONSTANT:
        return sources[0]
    return None


def shorten(instruction: Instruction, chip: Chip) -> None:
    if len(instruction.srcs) == 3:
        if instruction.opcode.name in _ACCUMULATING:
            _accumulate_in_place(instruction, chip)
            _hold_float_literal(instruction, chip)
    elif instruction.opcode.unit == SALU and instruction.opcode.name in _WITH_CONSTANT:
        _hold_constant(instruction, chip)


def _is_short_literal(operand: Operand) -> bool:
    return operand.bank == CONSTANT and (64 < operand.value < 0x8000 or 0xFFFF8000 <= operand.value < 0xFFFFFFF0)


def _accumulate_in_place(instruction: Instruction, chip: Chip) -> None:
    first, second, addend = instruction.srcs
    if addend.register != instruction.defs[0].register or instruction.clamp or instruction.fields is not None:
        return
    if instruction.neg | instruction.abs | instruction.omod or not (first.bank | second.bank) & VGPR:
        return
    opcode = chip.find_opcode(_ACCUMULATING[instruction.opcode.name])
    if opcode is not None and opcode.flags & HAS_SHORT:
        instruction.opcode = opcode
        if second.bank != VGPR:
            instruction.srcs = [second, first, addend]


def _hold_float_literal(instruction: Instruction, chip: Chip) -> None:
    """The forms ending in `ak` take a literal addend, and those in `mk` a literal factor."""
    if instruction.neg | instruction.abs | instruction.omod or instruction.clamp or instruction.fields is not None:
        return
    first, second, addend = instruction.srcs
    slot = instruction.opcode.srcs[0]
    if addend.bank == CONSTANT and not is_inline(addend.value, slot, chip):
        form, sources = "ak", [first, second, addend] if second.bank == VGPR else [second, first, addend]
    elif second.bank == CONSTANT and not is_inline(second.value, slot, chip):
        form, sources = "mk", [first, second, addend]
    else:
        return
    opcode = chip.find_opcode(instruction.opcode.name.replace("_f32", form + "_f32"))
    if opcode is not None and opcode is not instruction.opcode:
        if operands_are_legal(Instruction(opcode, instruction.defs, sources), chip):
            instruction.opcode, instruction.srcs = opcode, sources


def _hold_constant(instruction: Instruction, chip: Chip) -> None:
    result, sources = instruction.defs[0], instruction.srcs
    if not _is_short_literal(sources[-1]) or (len(sources) == 2 and sources[0].register != result.register):
        return
    opcode = chip.find_opcode(_WITH_CONSTANT[instruction.opcode.name])
    if opcode is not None:
        instruction.opcode = opcode
        instruction.srcs = [immediate(sources[-1].value & 0xFFFF), *sources[:-1]]
