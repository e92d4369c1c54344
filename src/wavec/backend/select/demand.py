"""Which bits of its sources an instruction reads, given the bits of its result that are wanted.

This goes by the instruction that was chosen, so it holds whatever facts the choice leant on.
"""

from wavec.backend.select.sources import SDWA_UPPER_HALF
from wavec.ir import ops
from wavec.ir.values import Value
from wavec.isa import opcode
from wavec.isa.instruction import Instruction
from wavec.native import Final

ALL_BITS: Final = 0xFFFFFFFF
LOW_HALF: Final = 0xFFFF

# One letter for each source. `=`: the same bits. `<`: those and all below. `&`: those that the other source may let
# through. `l` and `r`: shifted left or right by the source `n`. `b`, `h` and `t`: the lowest one, two or three bytes,
# of which `p` is a factor. `*`: all.
_READS: Final = {
    name: letters
    for letters, names in {
        "&&": "s_and_b32 v_and_b32",
        "===": "s_or_b32 s_xor_b32 s_not_b32 s_xnor_b32 s_nand_b32 s_nor_b32 s_and_not1_b32 s_or_not1_b32 v_or_b32 "
        "v_xor_b32 v_not_b32 v_xnor_b32 v_or3_b32 v_xor3_b32 v_bfi_b32",
        "&&=": "v_and_or_b32",
        "==*": "s_cselect_b32 v_cndmask_b32",
        "<<<": "s_add_i32 s_sub_i32 s_mul_i32 v_add_nc_u32 v_sub_nc_u32 v_add_co_u32 v_sub_co_u32 v_add3_u32 "
        "v_mul_lo_u32 v_xad_u32",
        "pp<": "v_mul_u32_u24 v_mul_i32_i24 v_mad_u32_u24 v_mad_i32_i24",
        "tt": "v_mul_hi_u32_u24 v_mul_hi_i32_i24",
        "ln=": "s_lshl_b32 v_lshl_or_b32",
        "nl": "v_lshlrev_b32",
        "rn": "s_lshr_b32",
        "nr": "v_lshrrev_b32",
        "*n": "s_ashr_i32",
        "n*": "v_ashrrev_i32",
        "<n<": "v_lshl_add_u32",
        "hh": "s_pack_ll_b32_b16 s_sext_i32_i16",
        "b": "s_sext_i32_i8 v_cvt_f32_ubyte0",
    }.items()
    for name in names.split()
}
_FIXED: Final = {"b": 0xFF, "h": LOW_HALF, "t": 0xFFFFFF, "n": 31, "*": ALL_BITS}
_NOT_BY_HALVES: Final = opcode.PACKED | opcode.MATRIX | opcode.CROSS_LANE


def bits_read(instruction: Instruction, index: int, args: list[Value], wanted: int) -> int:
    chosen = instruction.opcode
    if chosen.unit > opcode.VALU:
        return _bits_stored(instruction, index)
    if index == chosen.tied:
        return LOW_HALF if instruction.field("dst_sel") == SDWA_UPPER_HALF else ALL_BITS
    if index >= len(chosen.srcs) or instruction.op_sel >> index & 1:
        return ALL_BITS
    if instruction.fields and (index > 1 or instruction.field("src1_sel" if index else "src0_sel", -1) >= 0):
        return ALL_BITS
    if opcode.I16 <= chosen.srcs[index].type <= opcode.BF16 and chosen.unit == opcode.VALU:
        return ALL_BITS if chosen.flags & _NOT_BY_HALVES else LOW_HALF
    letters = _READS.get(chosen.name)
    if letters is None and chosen.name == "v_perm_b32" and index < 2 and args[2].op == ops.CONST:
        return _bytes_permuted(args[2].imm, 4 - 4 * index)
    if letters is None or instruction.clamp or instruction.fields:
        return ALL_BITS
    letter = letters[index]
    if letter == "=":
        return wanted
    if letter == "&":
        return wanted & args[1 - index].imm if args[1 - index].op == ops.CONST else wanted
    up_to_top = (1 << wanted.bit_length()) - 1
    if letter == "<" or letter == "p":
        return up_to_top if letter == "<" else up_to_top & 0xFFFFFF
    if letter != "l" and letter != "r":
        return _FIXED[letter]
    amount = args[1 - index]
    if amount.op != ops.CONST:
        return up_to_top if letter == "l" else ALL_BITS
    return wanted >> (amount.imm & 31) if letter == "l" else wanted << (amount.imm & 31) & ALL_BITS


def _bytes_permuted(selectors: int, first: int) -> int:
    """Of the source whose lowest byte has the selector `first`. Selectors 8 to 11 spread a sign."""
    bits = 0
    for selector in selectors.to_bytes(4, "little"):
        if 8 <= selector < 12:
            return ALL_BITS
        if first <= selector < first + 4:
            bits |= 0xFF << 8 * (selector - first)
    return bits


def _bits_stored(instruction: Instruction, index: int) -> int:
    chosen = instruction.opcode
    if not chosen.flags & opcode.STORES or index != len(chosen.srcs) - 1:
        return ALL_BITS
    return 0xFF if chosen.name.endswith("_store_b8") else LOW_HALF if chosen.name.endswith("_store_b16") else ALL_BITS


def without_idle_steps(word: Value, bits: int) -> Value:
    """A word that agrees with this one in `bits`: it is from before the masks and extensions that leave them alone."""
    while _keeps(word, bits):
        word = word.args[0]
    return word


def _keeps(word: Value, bits: int) -> bool:
    op, args = word.op, word.args
    if word.instruction is not None:
        return False
    if op == ops.AND:
        return bits & ~args[1].ones == 0
    if op == ops.OR or op == ops.XOR:
        return bits & ~args[1].zeros == 0
    if op == ops.SBFE:
        return args[1].op == ops.CONST and args[1].imm == 0 and args[2].op == ops.CONST and bits >> args[2].imm == 0
    return op == ops.PACK and bits <= LOW_HALF
