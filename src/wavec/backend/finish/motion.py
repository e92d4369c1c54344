"""What keeps allocated instructions in their order."""

from wavec.isa import opcode as op
from wavec.isa.instruction import Instruction
from wavec.isa.operands import SCC
from wavec.isa.queries import overlap, writes_exec


def blocks_motion(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode.unit <= op.VALU and (opcode.flags & op.SIDE_EFFECT or opcode.unit in (op.CONTROL, op.PSEUDO)):
        return True
    return writes_exec(instruction) or opcode.name.startswith("v_movrel")


def depends_on(later: Instruction, earlier: Instruction) -> bool:
    """Through the registers that they name."""
    if _reads_scc_of(later, earlier) or _reads_scc_of(earlier, later):
        return True
    return overlap(earlier.defs, later.srcs) or overlap(later.defs, earlier.srcs) or overlap(later.defs, earlier.defs)


def _reads_scc_of(reader: Instruction, writer: Instruction) -> bool:
    return writer.opcode.flags & op.WRITES_SCC != 0 and len(reader.srcs) == 1 and reader.srcs[0].register == SCC
