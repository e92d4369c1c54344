"""Pseudo-instructions. None is left by the time code is emitted."""

from wavec.isa.opcode import BITS, EARLY_CLOBBER, ENDS_FLOW, PSEUDO, SIDE_EFFECT, WRITES_SCC, Opcode, Slot
from wavec.isa.operands import SGPR
from wavec.native import Final

# First in the entry block. Its defs are pinned groups: what the hardware or the caller supplies.
ENTRY: Final = Opcode("p_entry", PSEUDO, SIDE_EFFECT, [], [])
# An SGPR word, with one source for each of `block.preds`. Sources are SGPR words, constants or ANY_VALUE.
PHI: Final = Opcode("p_phi", PSEUDO, 0, [], [])
# A vector word, with one source for each of `block.lane_preds`. Sources are vector words, constants or ANY_VALUE.
LANE_PHI: Final = Opcode("p_lane_phi", PSEUDO, 0, [], [])
# Copies word srcs[n] to word defs[n], all at once. Never from a vector bank to an SGPR. Keeps SCC.
COPY: Final = Opcode("p_copy", PSEUDO, 0, [], [])
# srcs: the callee's address, then pinned arguments. defs: pinned results. Clobbers the caller-saved registers.
CALL: Final = Opcode("p_call", PSEUDO, SIDE_EFFECT | WRITES_SCC, [], [])
# srcs: pinned results, and in a callable function that makes no calls the return address last. A shader runs off its
# end. With the field tail_call, it goes to the address in that SGPR pair, and the sources are the arguments.
RETURN: Final = Opcode("p_return", PSEUDO, SIDE_EFFECT | ENDS_FLOW, [], [])
# defs: an SGPR pair. srcs: a symbol, whose relocation is "rel32", "gotpcrel32" or "abs32".
ADDRESS: Final = Opcode("p_address", PSEUDO, WRITES_SCC, [Slot(BITS, 2, SGPR)], [])
# Inline assembly. Its last source is a symbol whose name is the text; there ${n} is operand n of defs and srcs.
# The field tieN names the source that result N starts as.
ASSEMBLY: Final = Opcode("p_asm", PSEUDO, SIDE_EFFECT | WRITES_SCC, [], [])
ASSEMBLY_EARLY: Final = Opcode("p_asm_early", PSEUDO, ASSEMBLY.flags | EARLY_CLOBBER, [], [])
ASSEMBLY_TIED: Final = Opcode("p_asm_tied", PSEUDO, ASSEMBLY.flags, [], [])  # a tie makes all results early
ASSEMBLY_TIED.tied = 0
ASSEMBLIES: Final = (ASSEMBLY, ASSEMBLY_EARLY, ASSEMBLY_TIED)
# Nothing is scheduled across it.
SCHEDULE_BARRIER: Final = Opcode("p_schedule_barrier", PSEUDO, SIDE_EFFECT, [], [])
# Waits until earlier accesses are complete. `offset` says which: the WAIT_ bits.
WAIT: Final = Opcode("p_wait", PSEUDO, SIDE_EFFECT, [], [])

WAIT_LOADS: Final = 1
WAIT_STORES: Final = 2
WAIT_LDS: Final = 4
WAIT_SCALAR: Final = 8  # scalar loads of memory that is not READ_ONLY
WAIT_UNLESS_LAST: Final = 16  # only later accesses need the wait, so the end of the program makes it needless
WAIT_LDS_FILLS: Final = 32  # loads straight into LDS; WAIT_LDS includes them

ALL: Final = (ENTRY, PHI, LANE_PHI, COPY, CALL, RETURN, ADDRESS, *ASSEMBLIES, SCHEDULE_BARRIER, WAIT)
