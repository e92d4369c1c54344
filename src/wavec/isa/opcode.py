"""What the compiler, encoder and emulator know of one opcode on one chip.

An opcode has one `name` on all chips: its gfx11 mnemonic if gfx11 has it. `mnemonic` is this chip's spelling.

Operands are those of the widest encoding, in assembly order: carries and compare results are explicit, and so is
an accumulator, as the last source. SCC, EXEC, M0, and the VCC of v_div_fmas and s_cbranch_vcc*, are implicit.
Memory sources have one order on all chips, with OFF for an address part that is left out:

    scalar                  base, soffset, [data]
    flat, global, scratch   vaddr, saddr, [data], [tied]
    buffer                  vaddr, resource, soffset, [data], [tied]
    LDS                     [address], [data0], [data1], [tied]
    image                   address, resource, sampler, [data]

An atomic that returns its result is an opcode of its own: `ds_add_rtn_u32`, `global_atomic_add_u32_rtn`. So is
a load into LDS: `buffer_load_lds_b32`. An opcode that exchanges two registers has both as results and as sources.

Any VALU or image opcode with one result also exists as NAME_tied. It encodes the same, and has the result's old value
as a last, tied source: for DPP that skips lanes, results that fill only part of a register, and missing texels.
"""

from wavec.isa.formats import NO_FIELD, NO_FORMAT, NO_LAYOUT, Words
from wavec.native import Final, final

# Units.
PSEUDO: Final = 0
SALU: Final = 1
CONTROL: Final = 2  # branches, waits, barriers and messages
VALU: Final = 3
SMEM: Final = 4
LDS: Final = 5
FLAT: Final = 6
GLOBAL: Final = 7
SCRATCH: Final = 8
BUFFER: Final = 9
IMAGE: Final = 10
EXPORT: Final = 11

# Slot types. They decide which constants are inline and how a literal widens.
BITS: Final = 0  # an integer or raw data of the slot's size
I16: Final = 1
F16: Final = 2
BF16: Final = 3
F32: Final = 4
F64: Final = 5
PACKED_I16: Final = 6
PACKED_F16: Final = 7
PACKED_BF16: Final = 8
PACKED_F32: Final = 9
LANE_MASK: Final = 10  # one or two words, by wave size
FIELD: Final = 11  # a constant that is part of the encoding: simm16, or the K of v_fmaak

# Flags.
READS_SCC: Final = 1 << 0
WRITES_SCC: Final = 1 << 1
READS_EXEC: Final = 1 << 2
WRITES_EXEC: Final = 1 << 3
READS_VCC: Final = 1 << 4
READS_M0: Final = 1 << 5
LOADS: Final = 1 << 6
STORES: Final = 1 << 7  # an atomic has both
SIDE_EFFECT: Final = 1 << 8  # neither removed nor moved across memory accesses or other side effects
BRANCH: Final = 1 << 9  # goes to `target`
ENDS_FLOW: Final = 1 << 10  # never falls through
HAS_SHORT: Final = 1 << 11  # has a VOP1, VOP2 or VOPC encoding
HAS_LONG: Final = 1 << 12  # has a VOP3 or VOP3P encoding
HAS_CLAMP: Final = 1 << 13
HAS_OMOD: Final = 1 << 14
HAS_OP_SEL: Final = 1 << 15
HAS_DPP: Final = 1 << 16
HAS_SDWA: Final = 1 << 17
PACKED: Final = 1 << 18  # VOP3P with op_sel_hi
TRANSCENDENTAL: Final = 1 << 19
MATRIX: Final = 1 << 20
CROSS_LANE: Final = 1 << 21
EARLY_CLOBBER: Final = 1 << 22  # the result may not overlap a source, except an identical accumulator
COMPARE: Final = 1 << 23
HAS_BYTE_SEL: Final = 1 << 24  # two bits of op_sel number a byte: 0 and 1 of the source, or 2 and 3 of the result
ONLY_HALVES: Final = 1 << 25  # assembly must name the halves of its VGPRs


@final
class Slot:
    def __init__(self, type: int, size: int, banks: int, modifiers: bool = False) -> None:
        self.type = type
        self.size = size  # in words; 0 if it depends on other operands
        self.banks = banks  # what the widest encoding takes here
        self.modifiers = modifiers  # takes neg and abs (neg and neg_hi if packed)
        self.half = False  # from gfx11 on, half a VGPR: op_sel says which, and a short encoding reaches only v127
        self.role = ""  # the name of its field, or "literal" or "tied"
        self.field = NO_FIELD  # in the widest encoding


@final
class Opcode:
    def __init__(self, name: str, unit: int, flags: int, defs: list[Slot], srcs: list[Slot]) -> None:
        self.name = name
        self.mnemonic = name
        self.unit = unit
        self.flags = flags
        self.defs = defs
        self.srcs = srcs
        self.tied = -1  # the source that shares the registers of defs[0]
        self.swapped = ""  # the opcode that means the same with sources 0 and 1 exchanged
        self.cost = 1  # issue slots; for a matrix instruction, its passes
        self.base = name  # the name without `_tied`
        self.layout = NO_LAYOUT  # of the widest encoding
        self.number = -1
        self.words = Words()  # that encoding with no operands filled in
        self.short_format = NO_FORMAT  # VOP1, VOP2 or VOPC
        self.short_number = -1
        self.short_word = 0
        self.dual_number = -1  # as half of a dual-issue pair; those from 16 up can only be the Y half
        self.op_sel_bits = ""  # for each entry of the op_sel list in assembly, the digit of its bit, or "-"
        self.has_halves = False  # some slot is `half`

    def __repr__(self) -> str:
        return self.name
