"""After allocation: drops the moves of what a register holds already, and makes one move of two."""

from wavec.backend.pseudos.parallel_copy import pair_of
from wavec.backend.tidying.dead_scalars import SCC_BIT, scalar_reads
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH, CONTROL, ENDS_FLOW, READS_M0, SALU, SIDE_EFFECT, WRITES_SCC
from wavec.isa.operands import CONSTANT, SGPR, VCC, Operand, physical
from wavec.isa.queries import overlap
from wavec.mir import pseudo
from wavec.mir.function import MachineBlock
from wavec.native import Final

_LOGIC: Final = {
    f"s_{name}_b32" for name in ("and", "or", "xor", "not", "nand", "nor", "xnor", "and_not1", "or_not1", "cselect")
}
_REACH: Final = 24  # instructions in which SCC has to be seen to die


def merge_moves(block: MachineBlock, chip: Chip) -> None:
    """Joins neighbouring moves, and steps of scalar logic, that fill the two words of an aligned pair."""
    scalar, vector = chip.opcode("s_mov_b32"), chip.opcode("v_mov_b32")
    merged: list[Instruction] = []
    code = block.instructions
    for index, move in enumerate(code):
        is_move = move.opcode is scalar or move.opcode is vector
        if merged and merged[-1].opcode is move.opcode:
            if is_move and _join(merged[-1], move, chip):
                continue
            if move.opcode.name in _LOGIC and _scc_dies(code, index) and _join_logic(merged[-1], move, chip):
                continue
        merged.append(move)
    block.instructions = merged


def _scc_dies(code: list[Instruction], index: int) -> bool:
    """Whether nothing needs what the instruction leaves in SCC."""
    if not code[index].opcode.flags & WRITES_SCC:
        return True
    for later in code[index + 1 : index + _REACH]:
        if scalar_reads(later, 0) & SCC_BIT:
            return False
        if later.opcode.flags & (WRITES_SCC | ENDS_FLOW):
            return not later.opcode.flags & BRANCH
    return False


def _join_logic(first: Instruction, second: Instruction, chip: Chip) -> bool:
    low, high = (second, first) if first.defs[0].register & 1 else (first, second)
    target = pair_of(low.defs[0], high.defs[0])
    pairs = [pair_of(low.srcs[index], high.srcs[index]) for index in range(len(low.srcs))]
    sources = [pair for pair in pairs if pair is not None]
    if target is None or target.register >= VCC or len(sources) < len(pairs) or overlap(first.defs, second.srcs):
        return False
    first.opcode, first.defs, first.srcs = chip.opcode(first.opcode.name[:-2] + "64"), [target], sources
    return True


def _is_plain(move: Instruction) -> bool:
    return move.fields is None and (move.defs[0].bank != SGPR or move.defs[0].register < VCC)


def _join(first: Instruction, second: Instruction, chip: Chip) -> bool:
    """Make `first` do the work of both, if it can."""
    if not (_is_plain(first) and _is_plain(second)):
        return False
    if second.srcs[0].register == first.defs[0].register:
        if first.srcs[0].bank == CONSTANT and first.srcs[0].value > 64:  # a literal would make it longer
            return False
        if first.srcs[0].bank & (CONSTANT | first.defs[0].bank):
            second.srcs = [first.srcs[0]]
        else:
            return False
    low, high = (second, first) if first.defs[0].register & 1 else (first, second)
    target = low.defs[0].register
    if target & 1 or high.defs[0].register != target + 1 or not _move_both(first, low.srcs[0], high.srcs[0], chip):
        return False
    first.defs = [physical(target, 2)]
    return True


def _move_both(move: Instruction, low: Operand, high: Operand, chip: Chip) -> bool:
    is_scalar, straight = move.opcode.unit == SALU, pair_of(low, high)
    wide = chip.find_opcode("s_mov_b64" if is_scalar else "v_mov_b64")
    if wide is not None and straight is not None:
        move.opcode, move.srcs = wide, [straight]
        return True
    packed, source = chip.find_opcode("v_pk_mov_b32"), straight or pair_of(high, low)
    if is_scalar or packed is None or source is None or (source.bank == CONSTANT and source.value):
        return False
    move.opcode, move.srcs = packed, [source, source]  # op_sel names one word of each
    move.op_sel, move.op_sel_hi = 0 if source.bank == CONSTANT else 2 if source is straight else 1, 3
    return True


def repeats_a_move(block: MachineBlock, chip: Chip) -> bool:
    """A quick test of whether `reuse_scalars` may find anything."""
    move = chip.opcode("s_mov_b32")
    latest: dict[int, Operand] = {}
    for instruction in block.instructions:
        if instruction.opcode is move:
            target = instruction.defs[0].register
            if _holds(latest, target, instruction.srcs):
                return True
            latest[target] = instruction.srcs[0]
    return False


def reuse_scalars(block: MachineBlock, chip: Chip) -> None:
    """A group such as a buffer resource is put together for each use, mostly where the last one was or much like it."""
    held: dict[int, Operand] = {}  # for an SGPR, a constant or another SGPR that has the same value
    kept: list[Instruction] = []
    for instruction in block.instructions:
        name = instruction.opcode.name
        sources = _moved_words(instruction) if name == "s_mov_b32" or name == "s_mov_b64" else []
        if sources:
            target = instruction.defs[0].register
            if _holds(held, target, sources):
                continue
            _forget(held, instruction.defs[0])
            for index, source in enumerate(sources):
                if not target <= source.register < target + len(sources):
                    held[target + index] = source
            if kept and _copy_constant_pair(held, kept[-1], instruction, chip):
                continue
        elif _may_write_anything(instruction):
            held.clear()
        elif held:
            for result in instruction.defs:
                if result.bank == SGPR:
                    _forget(held, result)
        kept.append(instruction)
    block.instructions = kept


def _may_write_anything(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode.unit == SALU:
        return opcode.flags & (SIDE_EFFECT | READS_M0) != 0 or "pc_" in opcode.name
    return opcode.unit <= CONTROL and opcode is not pseudo.WAIT


def _moved_words(move: Instruction) -> list[Operand]:
    """The sources of a move between numbered SGPRs, or of a constant word."""
    result, source = move.defs[0], move.srcs[0]
    if result.register >= VCC:
        return []
    if source.bank == SGPR and source.register < VCC:
        return [physical(source.register + index) for index in range(result.size)]
    return [source] if source.bank == CONSTANT and result.size == 1 else []


def _holds(held: dict[int, Operand], register: int, words: list[Operand]) -> bool:
    for index, word in enumerate(words):
        known = held.get(register + index)
        if known is None or known.register != word.register or known.value != word.value:
            return False
    return True


def _forget(held: dict[int, Operand], written: Operand) -> None:
    start, end = written.register, written.register + written.size
    for register, source in list(held.items()):
        if start <= register < end or start <= source.register < end:
            del held[register]


def _copy_constant_pair(held: dict[int, Operand], first: Instruction, second: Instruction, chip: Chip) -> bool:
    """Make `first` copy both constants from a pair that has them, if there is one."""
    target = second.defs[0].register & ~1
    if first.opcode is not second.opcode or first.defs[0].register != second.defs[0].register ^ 1:
        return False
    if first.srcs[0].bank != CONSTANT or second.srcs[0].bank != CONSTANT:
        return False
    for register in held:
        if register & 1 == 0 and register != target and _holds(held, register, [held[target], held[target + 1]]):
            first.opcode, first.defs, first.srcs = (
                chip.opcode("s_mov_b64"),
                [physical(target, 2)],
                [physical(register, 2)],
            )
            return True
    return False
