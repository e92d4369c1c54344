"""Orders the moves of a p_copy so that none overwrites what another still has to read."""

from __future__ import annotations

from wavec.backend.lowering import Lowering
from wavec.backend.spare import CYCLE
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
        for target in ready:
            if target in pending:
                source = pending.pop(target)
                if target + 1 in pending and target + 1 not in read:
                    if _move_pair(lowering, target, source, pending[target + 1]):
                        del pending[target + 1]
                        continue
                lowering.move(location(target), source)


def _move_pair(lowering: Lowering, target: int, low: Operand, high: Operand) -> bool:
    """Moves two words with one instruction, if there is one for them."""
    bank = location(target).bank
    if target & 1 or not (bank == VGPR or (bank == SGPR and (target < M0 or target == EXEC))):
        return False
    name = "s_mov_b64" if bank == SGPR else "v_mov_b64"
    source = _pair(low, high)
    if source is None or lowering.chip.find_opcode(name) is None:
        return False
    lowering.emit(name, [physical(target, 2)], [source])
    return True


def _pair(low: Operand, high: Operand) -> Operand | None:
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
