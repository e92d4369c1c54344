"""One machine instruction, as the back end, assembler, encoder and decoder all hold it.

The keys of `fields`. One that is left out is 0 unless a default is given; one that the format lacks is ignored.

    DPP      dpp_ctrl, row_mask (15), bank_mask (15), bound_ctrl, fi; or dpp8 (three bits a lane), fi
    SDWA     dst_sel (6), src0_sel (6), src1_sel (6), of which one must be there; dst_unused, sext (bit n for source n)
    matrix   cbsz, abid, blgp
    VALU     bitop3, wait_exp
    LDS      gds, wait_vdst, wait_va_vdst, wait_vm_vsrc
    buffer   offen, idxen, addr64, tfe, format
    image    dmask, dim, unorm, da, a16, d16, r128, tfe, lwe
    export   target, done, vm, row_en, compr (then sources 0 and 1 hold two halves each)
    branch   simm16, if the assembly gave a number for the target

An image address that is spread over several operands has its first part as source 0 and the rest after the last slot.
Other operands after the last slot are neither printed nor encoded.
"""

from wavec.isa.opcode import Opcode
from wavec.isa.operands import Operand
from wavec.native import Final, final

# Cache bits. On gfx12 `cache` is instead th | scope << 3. An atomic's "return" bit follows from its opcode.
GLC: Final = 1  # sc0 on gfx942 and gfx950
SLC: Final = 2  # nt
DLC: Final = 4
SC1: Final = 16

# Values of `Instruction.alias` that are no alias class.
MAY_ALIAS: Final = 0
READ_ONLY: Final = -1  # nothing writes this memory while the kernel runs
ORDERED: Final = -2  # volatile or atomic: keeps its place among all memory accesses


@final
class Instruction:
    def __init__(self, opcode: Opcode, defs: list[Operand], srcs: list[Operand], position: int = 0) -> None:
        self.opcode = opcode
        self.defs = defs
        self.srcs = srcs
        self.position = position  # byte offset in the source; for a decoded instruction, its address
        # Bit n is for source n. Bit 3 of op_sel is for the result.
        self.neg = 0
        self.abs = 0  # neg_hi if packed, but abs for the mix instructions
        self.op_sel = 0
        self.op_sel_hi = 0
        self.clamp = False
        self.omod = 0  # 1 is *2, 2 is *4, 3 is /2
        self.offset = 0  # in bytes; for two-address LDS opcodes, offset0 | offset1 << 8 in elements
        self.cache = 0
        self.alias = MAY_ALIAS  # accesses in different positive classes never overlap
        self.target = -1  # of a branch: a block's label; if decoded, an address
        self.fields: dict[str, int] | None = None  # rarer modifiers by their assembly names: offen, dpp_ctrl, cbsz
        self.dual: Instruction | None = None  # the Y half of a dual-issue pair
        self.keep_long = False  # written or found as _e64 although a short encoding would do

    def field(self, name: str, default: int = 0) -> int:
        return default if self.fields is None else self.fields.get(name, default)

    def set_field(self, name: str, value: int) -> None:
        if self.fields is None:
            self.fields = {}
        self.fields[name] = value

    def copy(self) -> Instruction:
        """It shares its lists and fields with the original."""
        twin = Instruction(self.opcode, self.defs, self.srcs, self.position)
        twin.neg, twin.abs, twin.op_sel, twin.op_sel_hi = self.neg, self.abs, self.op_sel, self.op_sel_hi
        twin.clamp, twin.omod, twin.keep_long = self.clamp, self.omod, self.keep_long
        twin.offset, twin.cache, twin.alias, twin.target = self.offset, self.cache, self.alias, self.target
        twin.fields, twin.dual = self.fields, self.dual
        return twin
