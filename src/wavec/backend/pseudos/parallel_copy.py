"""Orders the moves of a p_copy so that none overwrites what another still has to read."""

from wavec.backend.pseudos.lowering import Lowering
from wavec.backend.registers.spare import CYCLE
from wavec.isa.instruction import Instruction
from wavec.isa.operands import CONSTANT, EXEC, M0, NULL, SGPR, UNDEFINED, VGPR, Operand, immediate, physical
from wavec.mir.slots import LANE_BANKS, location


def lower_copy(lowering: Lowering, copy: Instruction) -> None:
    vector: dict[int, Operand] = {}
    scalar: dict[int, Operand] = {}
    for target, source in zip(copy.defs, copy.srcs):
        if target.register != NULL and target.register != source.register and source.bank != UNDEFINED:
            (vector if target.bank & LANE_BANKS else scalar)[target.register] = source
    # Vector moves go first: they may read SGPRs, exec among them, and scalar moves read nothing of theirs.
    _sequence(lowering, vector)
    _sequence(lowering, scalar)


def _sequence(lowering: Lowering, pending: dict[int, Operand]) -> None:
    """`pending` holds the source of each target register."""
    while pending:
        read = {source.register for source in pending.values()}
        ready = sorted([target for target in pending if target not in read])
        if not ready:
            _break_cycle(lowering, pending)
        index = 0
        while index < len(ready):
            target = ready[index]
            run = 1  # of neighbours among the targets
            while (
                run < 4
                and index + run < len(ready)
                and _follows(location(ready[index + run - 1]), location(ready[index + run]))
            ):
                run += 1
            count = _move_some(lowering, target, [pending[target + word] for word in range(run)])
            for word in range(count):
                del pending[target + word]
            index += count


def _move_some(lowering: Lowering, target: int, sources: list[Operand]) -> int:
    """Moves as many of the first sources as one instruction can, and says how many."""
    if len(sources) > 1 and _move_pair(lowering, target, sources[0], sources[1]):
        return 2
    count = 1
    while count < len(sources) and _follows(sources[count - 1], sources[count]):
        count += 1
    if count > 1 and lowering.move_to_or_from_stack(location(target), sources[0], count):
        return count
    lowering.move(location(target), sources[0])
    return 1


def _follows(one: Operand, other: Operand) -> bool:
    return one.bank == other.bank and other.register == one.register + 1


def _move_pair(lowering: Lowering, target: int, low: Operand, high: Operand) -> bool:
    """Moves two words with one instruction, if there is one for them."""
    bank = location(target).bank
    if target & 1 or not (bank == VGPR or (bank == SGPR and (target < M0 or target == EXEC))):
        return False
    name = "s_mov_b64" if bank == SGPR else "v_mov_b64"
    source = pair_of(low, high)
    if source is None or lowering.chip.find_opcode(name) is None:
        return False
    lowering.emit(name, [physical(target, 2)], [source])
    return True


def pair_of(low: Operand, high: Operand) -> Operand | None:
    if low.bank == CONSTANT and high.bank == CONSTANT:
        small = low.value <= 64 if high.value == 0 else high.value == 0xFFFFFFFF and low.value >= 0xFFFFFFF0
        return immediate(high.value << 32 | low.value, 2) if small else None
    if low.bank & (SGPR | VGPR) and low.register & 1 == 0 and high.register == low.register + 1:
        return physical(low.register, 2) if low.bank == VGPR or low.register < M0 or low.register == EXEC else None
    return None


def _break_cycle(lowering: Lowering, pending: dict[int, Operand]) -> None:
    """Every target is still to be read. Moves the value of one out of the way."""
    target = location(min(pending))
    source = pending[target.register]
    if target.bank == VGPR and source.bank == VGPR:
        _swap_vgprs(lowering, target, source)
        del pending[target.register]
        refuge = source
    else:
        refuge = lowering.spare.vgpr(CYCLE) if target.bank & LANE_BANKS else lowering.spare.sgpr(CYCLE)
        lowering.move(refuge, target)
    for reader, value in list(pending.items()):
        if value.register == target.register:
            if reader == refuge.register:
                del pending[reader]
            else:
                pending[reader] = refuge


def _swap_vgprs(lowering: Lowering, first: Operand, second: Operand) -> None:
    if lowering.chip.find_opcode("v_swap_b32") is not None:
        lowering.emit("v_swap_b32", [first, second], [second, first])
    else:
        for target in (first, second, first):
            lowering.emit("v_xor_b32", [target], [first, second])
