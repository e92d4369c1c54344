"""The classes of instructions that hazards are stated in."""

from wavec.isa import opcode as op
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import Opcode
from wavec.native import Final

VALU: Final = 1 << 0  # all of the vector unit but MFMA
SALU: Final = 1 << 1
SMEM: Final = 1 << 2
VMEM: Final = 1 << 3  # buffer, image, flat, global and scratch
LDS: Final = 1 << 4
EXPORT: Final = 1 << 5
TRANSCENDENTAL: Final = 1 << 6
DOT: Final = 1 << 7
XDL: Final = 1 << 8  # MFMA on the matrix core proper
SGEMM: Final = 1 << 9  # from gfx942 on, MFMA with f32 inputs
DGEMM: Final = 1 << 10  # MFMA with f64 inputs
WMMA: Final = 1 << 11
ACC_READ: Final = 1 << 12
ACC_WRITE: Final = 1 << 13
READ_LANE: Final = 1 << 14
WRITE_LANE: Final = 1 << 15
PERMUTE: Final = 1 << 16
DPP: Final = 1 << 17
HIGH_PART: Final = 1 << 18  # moves its result within the register
CARRY_IN: Final = 1 << 19
SELECT: Final = 1 << 20
DIV_FMAS: Final = 1 << 21
FMA_F64: Final = 1 << 22
GET_REGISTER: Final = 1 << 23
SET_REGISTER: Final = 1 << 24
SENDS_M0: Final = 1 << 25
INDEXES_BY_M0: Final = 1 << 26
SCALAR_BUFFER: Final = 1 << 27
JUMP: Final = 1 << 28  # a call or a return
NOP: Final = 1 << 29
V_NOP: Final = 1 << 30
DEPENDENCY_WAIT: Final = 1 << 31
COUNTER_WAIT: Final = 1 << 32
FLOAT_ATOMIC: Final = 1 << 33
DENORMAL_MODE: Final = 1 << 34
INTERPOLATE: Final = 1 << 35
GET_PC: Final = 1 << 36
PACKS_BYTES: Final = 1 << 37  # converts to 8-bit floats in a part of its result
TRAP_RETURN: Final = 1 << 38

MFMA: Final = XDL | SGEMM | DGEMM
MEMORY: Final = VMEM | LDS | EXPORT

_BY_UNIT: Final = {op.SALU: SALU, op.VALU: VALU, op.SMEM: SMEM, op.LDS: LDS, op.EXPORT: EXPORT, op.CONTROL: 0}
_BY_PREFIX: Final = (
    ("v_dot", DOT),
    ("v_wmma v_swmmac", WMMA),
    ("v_accvgpr_read", ACC_READ),
    ("v_accvgpr_write", ACC_WRITE),
    ("v_readlane v_readfirstlane", READ_LANE),
    ("v_writelane", WRITE_LANE),
    ("v_permlane", PERMUTE),
    ("v_fma_mixhi v_mad_mixhi v_cvt_scale", HIGH_PART),
    ("v_cvt_pk_fp8 v_cvt_pk_bf8 v_cvt_sr_fp8 v_cvt_sr_bf8", PACKS_BYTES),
    ("v_add_co_ci v_sub_co_ci v_subrev_co_ci", CARRY_IN),
    ("v_cndmask", SELECT),
    ("v_div_fmas", DIV_FMAS),
    ("v_fma_f64 v_fmac_f64", FMA_F64),
    ("s_getreg", GET_REGISTER),
    ("s_setreg", SET_REGISTER),
    ("s_sendmsg s_ttracedata ds_gws ds_ordered", SENDS_M0),
    ("s_sendmsg_rtn", SALU),
    ("s_movrel ds_load_addtid ds_store_addtid", INDEXES_BY_M0),
    ("global_load_lds scratch_load_lds buffer_load_lds buffer_store_lds", INDEXES_BY_M0),
    ("v_interp_p1_f32 v_interp_p2_f32 v_interp_mov", INDEXES_BY_M0),
    ("v_interp", INTERPOLATE),
    ("s_buffer", SCALAR_BUFFER),
    ("s_setpc s_swappc s_call", JUMP),
    ("s_rfe", TRAP_RETURN),
    ("s_getpc", GET_PC),
    ("s_nop", NOP),
    ("v_nop", V_NOP),
    ("s_denorm_mode", DENORMAL_MODE),
)
_WHOLE_WORD: Final = 6  # of SDWA's dst_sel
_RESULT_SELECT: Final = 8  # of op_sel


def opcode_traits(opcode: Opcode, chip: Chip) -> int:
    name = opcode.name
    if opcode.flags & op.MATRIX and chip.has_mfma:
        if name.endswith("f64"):
            return DGEMM
        return SGEMM if chip.level >= 940 and name.endswith("_f32") else XDL
    if name.startswith("s_wait"):
        return DEPENDENCY_WAIT if name == "s_waitcnt_depctr" else COUNTER_WAIT
    traits = _BY_UNIT.get(opcode.unit, VMEM)
    for prefixes, trait in _BY_PREFIX:
        if name.startswith(tuple(prefixes.split())):
            traits |= trait
    if opcode.flags & op.TRANSCENDENTAL:
        traits |= TRANSCENDENTAL
    if traits & VMEM and "atomic" in name and ("_f32" in name or "_f64" in name):
        traits |= FLOAT_ATOMIC
    return traits


def modifier_traits(instruction: Instruction) -> int:
    """The traits that the opcode alone does not tell."""
    traits = 0
    if instruction.op_sel and not instruction.opcode.flags & op.PACKED:
        byte_select = instruction.op_sel & 4 and instruction.opcode.name.startswith("v_cvt_sr")
        if instruction.op_sel & _RESULT_SELECT or byte_select:
            traits |= HIGH_PART
    fields = instruction.fields
    if fields is not None:
        if "dpp_ctrl" in fields or "dpp8" in fields:
            traits |= DPP
        if fields.get("dst_sel", _WHOLE_WORD) != _WHOLE_WORD:
            traits |= HIGH_PART
        if fields.get("gds"):
            traits |= SENDS_M0
    return traits
