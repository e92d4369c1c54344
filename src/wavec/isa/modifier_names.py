"""How assembly spells the values of modifiers. The printer and the parser both read these lists."""

from wavec.isa.chips import Chip
from wavec.isa.formats import VOP3P
from wavec.isa.instruction import DLC, GLC, SC1, SLC
from wavec.isa.opcode import LOADS, PACKED, SMEM, STORES, Opcode
from wavec.native import Final

# In each list the index is the value of the field.
OUTPUT_MODIFIERS: Final = ["", "mul:2", "mul:4", "div:2"]
SELECTORS: Final = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]
UNUSED_BITS: Final = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]
SCOPES: Final = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]
PARAMETERS: Final = ["p10", "p20", "p0"]
CHANNELS: Final = "xyzw"
_LOAD_HINTS: Final = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", "RESERVED"]
_STORE_HINTS: Final = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]
_ATOMIC_HINTS: Final = [
    "RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "CASCADE_RETURN", "CASCADE_NT", "CASCADE_NT_RETURN",
]  # fmt: skip
BYPASS: Final = 3  # at system scope, this hint of a load or store goes by another name

# Modifiers that are one bit of the field with their name, in the order that assemblers want.
FLAGS_BEFORE_OFFSET: Final = ["idxen", "offen", "addr64", "unorm"]
FLAGS_AFTER_CACHE: Final = ["r128", "a16", "lds", "tfe", "lwe", "da", "d16", "gds", "done", "compr", "vm", "row_en"]
MATRIX_FIELDS: Final = ["cbsz", "abid", "blgp"]
WAIT_FIELDS: Final = ["wait_exp", "wait_vdst", "wait_va_vdst", "wait_vm_vsrc"]

# dpp_ctrl from 0x100 up: a name, its first value, the argument that stands for that value, and how many follow.
DPP_CONTROLS: Final = [
    ("row_shl", 0x101, 1, 15),
    ("row_shr", 0x111, 1, 15),
    ("row_ror", 0x121, 1, 15),
    ("wave_shl", 0x130, 1, 1),
    ("wave_rol", 0x134, 1, 1),
    ("wave_shr", 0x138, 1, 1),
    ("wave_ror", 0x13C, 1, 1),
    ("row_mirror", 0x140, -1, 1),
    ("row_half_mirror", 0x141, -1, 1),
    ("row_bcast", 0x142, 15, 1),
    ("row_bcast", 0x143, 31, 1),
    ("row_share", 0x150, 0, 16),
    ("row_xmask", 0x160, 0, 16),
]


def dpp_control_name(name: str, chip: Chip) -> str:
    return "row_newbcast" if name == "row_share" and chip.generation < 10 else name


def has_dpp_control(name: str, chip: Chip) -> bool:
    if name == "row_share" or name == "row_xmask":
        return chip.level >= (910 if name == "row_share" else 1000)
    return chip.generation < 10 or not name.startswith(("wave_", "row_bcast"))


def source_digits(opcode: Opcode) -> str:
    """For a list with an entry for each source, the digit of each entry's bit."""
    return "012"[: len(opcode.srcs) - (opcode.tied >= 0)]


def op_sel_digits(opcode: Opcode) -> str:
    return opcode.op_sel_bits or source_digits(opcode) + ("" if opcode.flags & PACKED else "3")


def negates_by_list(opcode: Opcode) -> bool:
    """Whether assembly has neg_lo and neg_hi for it, and op_sel_hi is all ones unless given."""
    return opcode.layout.format == VOP3P and "_mix" not in opcode.name


def cache_bit_names(opcode: Opcode, chip: Chip) -> list[tuple[str, str, int]]:
    """Before gfx12: each cache bit's word in assembly, its field, and its value in `Instruction.cache`."""
    if 940 <= chip.level < 1000 and opcode.unit != SMEM:
        return [("sc0", "glc", GLC), ("nt", "slc", SLC), ("sc1", "sc1", SC1)]
    return [("glc", "glc", GLC), ("slc", "slc", SLC), ("dlc", "dlc", DLC), ("scc", "sc1", SC1)]


def temporal_hint_name(opcode: Opcode, hint: int, scope: int) -> str:
    if opcode.flags & LOADS and opcode.flags & STORES:
        return "TH_ATOMIC_" + _ATOMIC_HINTS[hint]
    prefix, names = ("TH_STORE_", _STORE_HINTS) if opcode.flags & STORES else ("TH_LOAD_", _LOAD_HINTS)
    return prefix + ("BYPASS" if hint == BYPASS and scope == len(SCOPES) - 1 else names[hint])


def export_target_name(target: int) -> str:
    if target >= 32:
        return f"param{target - 32}"
    if target >= 20:
        return "prim" if target == 20 else f"dual_src_blend{target - 21}"
    return f"pos{target - 12}" if target >= 12 else f"mrt{target}" if target < 8 else "mrtz" if target == 8 else "null"


def reads_small_floats(opcode: Opcode) -> bool:
    """The SDWA form of such a conversion selects only its source."""
    return opcode.name.endswith(("_fp8", "_bf8"))


def uses_neg_for_blgp(opcode: Opcode, chip: Chip) -> bool:
    """From gfx942 on, the blgp bits of an f64 matrix product negate its sources."""
    return chip.level >= 940 and opcode.name.endswith("_f64")
