"""One machine instruction, as the back end, assembler, encoder and decoder all hold it."""

from __future__ import annotations

from typing import Final, final

from wavec.isa.opcode import Opcode
from wavec.isa.operands import Operand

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

    def field(self, name: str, default: int = 0) -> int:
        return default if self.fields is None else self.fields.get(name, default)
