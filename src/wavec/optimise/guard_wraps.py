"""Tests once that the indices of an unrolled loop do not wrap, so that its addresses are evenly spaced.

An optimiser that reorders a 32-bit sum drops its `nsw`. Then `p[x + 1]` need not lie next to `p[x]`, and each
address has to be worked out alone. Where the test fails, the wave runs the trips as a loop that wraps as they did.
"""

from wavec.ir import ops
from wavec.ir.copy import copy_value, remap_args
from wavec.ir.dead import remove_dead_values
from wavec.ir.edit import add_phi, branch, jump, new_block, split_block
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.offsets import index_type
from wavec.ir.types import I1, I32, I64, POINTER, VOID, Type, integer
from wavec.ir.values import Block, Value, constant, intrinsic_call
from wavec.native import Final, final
from wavec.optimise.linear import is_exact
from wavec.optimise.repeats import Body, Operand, Trips, share_sums, uses_beside_loads
from wavec.optimise.unit import Unit

_MIN_TRIPS: Final = 8
_MAX_STREAMS: Final = 8  # accesses in one trip
_OVERHEAD: Final = 12  # addresses that must get cheaper to pay for the test and the loop's control


def guard_wraps(unit: Unit) -> bool:
    function = unit.function
    blocks = [block for block in function.blocks if _has_many_wrapping_indices(block)]
    if not blocks or unit.target.is_shader:  # helper lanes have no vote
        return False
    for block in blocks:
        share_sums(block)
    remove_dead_values(function)
    plans = [plan for block in blocks for plan in _plans_for_block(block)]
    for plan in reversed(plans):
        plan.carry_out(function, unit.target.chip.wave_size)
    if plans:
        analyse(function)
        remove_dead_values(function)
    return bool(plans)


def _has_many_wrapping_indices(block: Block) -> bool:
    count = 0
    if len(block.values) > 3 * _OVERHEAD:
        for value in block.values:
            if _index_may_wrap(value):
                count += 1
    return count >= _OVERHEAD


def _index_may_wrap(address: Value) -> bool:
    if address.op != ops.PTRADD:
        return False
    index, extension = address.args[1], ops.SEXT
    if index.op == ops.SEXT or index.op == ops.ZEXT:
        index, extension = index.args[0], index.op
    return index.op == ops.ADD and index.type is I32 and address.type.bits == 64 and not is_exact(index, extension)


def _plans_for_block(block: Block) -> list[_Plan]:
    """A vectoriser leaves the loads of all trips ahead of their uses, so that order is undone for a second try."""
    return _plans_for(Body(block, block.values)) or _plans_for(Body(block, uses_beside_loads(block.values)))


def _plans_for(body: Body) -> list[_Plan]:
    marks = [place for place, value in enumerate(body.values) if _index_may_wrap(value)]
    plans: list[_Plan] = []
    floor = 0  # what lies before it has been looked at
    for rank, mark in enumerate(marks):
        reached = floor
        for following in marks[rank + 1 : rank + 1 + _MAX_STREAMS] if mark >= floor else []:
            period = following - mark
            start, end = body.stretch(mark, period, floor)
            if end - start >= _MIN_TRIPS * period:
                reached = max(reached, end)
                plan = _plan_within(body, start, end, period)
                if plan is not None:
                    plans.append(plan)
                    break
        floor = reached
    if plans:
        body.block.values = body.order
    return plans


def _plan_within(body: Body, start: int, end: int, period: int) -> _Plan | None:
    """What stands next to a loop may look like more of it, so the trips need not fill the stretch."""
    most, spare = divmod(end - start, period)
    for count in range(most, most - 3, -1):
        margin = (most - count) * period
        for first in dict.fromkeys([start + spare + margin, start, start + margin // 2, start + margin]):
            trips = Trips(body, first, period, count)
            if trips.find_operands() and trips.only_last_is_used():
                plan = _Plan(trips)
                if len(plan.streams) * count >= period + _OVERHEAD:
                    return plan
    return None


@final
class _Stream:
    """An address that is a fixed pointer plus an extended index, which each trip adds the same to."""

    def __init__(self, slot: int, pointer: Operand, index: Operand, extension: int) -> None:
        self.slot = slot
        self.pointer = pointer
        self.index = index
        self.extension = extension


@final
class _Plan:
    def __init__(self, trips: Trips) -> None:
        self.trips = trips
        self.block = trips.block  # new values go at its end
        self.position = trips.values[0].position
        self.is_linear: list[bool] = []  # by slot: it is a linear function of the trip's number
        for slot in range(trips.period):
            self.is_linear.append(self._slot_is_linear(slot))
        accessed = {trips.operands[slot][0].slot: None for slot in range(trips.period) if self._is_access(slot)}
        self.streams = [stream for stream in [self._stream_at(slot) for slot in accessed] if stream is not None]

    def _is_access(self, slot: int) -> bool:
        return self.trips.values[slot].op >= ops.LOAD and _is_from_same_trip(self.trips.operands[slot][0])

    def _varies_linearly(self, operand: Operand) -> bool:
        return operand.slot < 0 or (operand.first is None and operand.growth == 0 and self.is_linear[operand.slot])

    def _slot_is_linear(self, slot: int) -> bool:
        value, operands = self.trips.values[slot], self.trips.operands[slot]
        if value.type is not I32 or not all(self._varies_linearly(operand) for operand in operands):
            return False
        if value.op == ops.MUL or value.op == ops.SHL:
            return operands[1].is_invariant() or (value.op == ops.MUL and operands[0].is_invariant())
        return value.op == ops.ADD or value.op == ops.SUB

    def _stream_at(self, slot: int) -> _Stream | None:
        address, operands = self.trips.values[slot], self.trips.operands[slot]
        if address.op != ops.PTRADD or address.type.bits != 64 or not operands[0].is_invariant():
            return None
        index, extension = operands[1], ops.SEXT
        if index.type is I64 and _is_from_same_trip(index) and index.is_plain():
            extension = self.trips.values[index.slot].op
            if extension != ops.SEXT and extension != ops.ZEXT:
                return None
            index = self.trips.operands[index.slot][0]
        is_stream = index.type is I32 and self._varies_linearly(index)
        return _Stream(slot, operands[0], index, extension) if is_stream else None

    def carry_out(self, function: Function, wave_size: int) -> None:
        trips, head = self.trips, self.trips.block
        join = split_block(function, head, trips.end)
        head.values[trips.start :] = [value for value in head.values[trips.start :] if value not in trips.numbers]
        starts, strides, wraps = self._measure_streams()
        voters = head.append(
            intrinsic_call("amdgcn.ballot", integer(wave_size), [wraps], ops.CONVERGENT, self.position)
        )
        straight, entry = new_block(function), new_block(function)
        branch(head, self._emit(ops.EQ, I1, [voters, constant(voters.type, 0)]), straight, entry)
        self.block = straight
        copies = self._write_straight(starts, strides)
        jump(straight, join, self.position)
        self.block = entry
        looped = self._write_loop(new_block(function), join)
        for slot, value in enumerate(trips.values[-trips.period :]):
            if value.type is not VOID:
                value.forward = add_phi(join, value.type, [copies[value], looped[slot]], value.position)
        rest, join.values = join.values, []
        for value in [value for value in trips.region if trips.numbers[value] < 0] + rest:
            join.append(value)

    def _emit(self, op: int, type: Type, args: list[Value], imm: int = 0) -> Value:
        return self.block.append(Value(op, type, args, imm, 0, self.position))

    def _plus(self, type: Type, base: Value, amount: Value) -> Value:
        if type.kind == POINTER:
            return self._emit(ops.PTRADD, type, [base, amount], 1)
        return self._emit(ops.ADD, type, [base, amount])

    def _affine(self, type: Type, base: Value | None, scale: int, offset: int) -> Value:
        if base is None or scale == 0:
            return _amount(type, offset)
        if scale != 1:
            base = self._emit(ops.MUL, type, [base, constant(type, scale)])
        return self._plus(type, base, _amount(type, offset)) if offset else base

    def _in_first_trip(self, operand: Operand, slots: dict[int, Value]) -> Value:
        return self._affine(operand.type, operand.base or slots.get(operand.slot), operand.scale, operand.offset)

    def _step_of(self, operand: Operand, steps: dict[int, Value]) -> Value:
        if operand.slot < 0:
            return self._affine(I32, operand.base, operand.growth, operand.step)
        return self._affine(I32, steps[operand.slot], operand.scale, operand.step)

    def _measure_streams(self) -> tuple[list[Value], list[Value], Value]:
        """Each stream's first address and stride in bytes, and whether any index wraps in this lane."""
        firsts, steps = self._linear_slots()
        starts: list[Value] = []
        strides: list[Value] = []
        wraps = constant(I1, 0)
        for stream in self.streams:
            address = self.trips.values[stream.slot]
            first = self._emit(stream.extension, I64, [self._in_first_trip(stream.index, firsts)])
            step = self._emit(ops.SEXT, I64, [self._step_of(stream.index, steps)])
            pointer = self._in_first_trip(stream.pointer, firsts)
            starts.append(self._emit(ops.PTRADD, address.type, [pointer, first], address.imm))
            strides.append(self._emit(ops.MUL, I64, [step, constant(I64, address.imm)]))
            # If the last index fits in 32 bits, so do all between it and the first.
            span = self._emit(ops.MUL, I64, [step, constant(I64, self.trips.count - 1)])
            bias = constant(I64, 1 << 31 if stream.extension == ops.SEXT else 0)
            last = self._emit(ops.ADD, I64, [first, self._emit(ops.ADD, I64, [span, bias])])
            excess = self._emit(ops.TRUNC, I32, [self._emit(ops.LSHR, I64, [last, constant(I64, 32)])])
            wraps = self._emit(ops.OR, I1, [wraps, self._emit(ops.NE, I1, [excess, constant(I32, 0)])])
        return starts, strides, wraps

    def _linear_slots(self) -> tuple[dict[int, Value], dict[int, Value]]:
        """Their values in the first trip, and what each trip adds to them."""
        firsts: dict[int, Value] = {}
        steps: dict[int, Value] = {}
        for slot, operands in enumerate(self.trips.operands):
            if self.is_linear[slot]:
                op = self.trips.values[slot].op
                args = [self._in_first_trip(operand, firsts) for operand in operands]
                changes = [self._step_of(operand, steps) for operand in operands]
                if op == ops.MUL or op == ops.SHL:
                    fixed = 1 if operands[1].is_invariant() else 0
                    changes[fixed] = args[fixed]
                firsts[slot], steps[slot] = self._emit(op, I32, args), self._emit(op, I32, changes)
        return firsts, steps

    def _write_straight(self, starts: list[Value], strides: list[Value]) -> dict[Value, Value]:
        trips = self.trips
        ranks = {stream.slot: rank for rank, stream in enumerate(self.streams)}
        addresses = starts.copy()
        copies: dict[Value, Value] = {}
        for value in trips.region:
            number = trips.numbers[value]
            rank = -1 if number < 0 else ranks.get(number % trips.period, -1)
            if rank < 0:
                copies[value] = self.block.append(copy_value(value))
                remap_args(copies[value], copies)
            else:
                if number >= trips.period:
                    addresses[rank] = self._emit(ops.PTRADD, value.type, [addresses[rank], strides[rank]], 1)
                copies[value] = addresses[rank]
        return copies

    def _write_loop(self, loop: Block, join: Block) -> dict[int, Value]:
        trips = self.trips
        carried: dict[Operand, Value] = {}
        for operands in trips.operands:
            for operand in operands:
                if operand.first is not None:
                    carried[operand] = add_phi(loop, operand.type, [self._in_first_trip(operand.first, {})])
        jump(self.block, loop, self.position)
        self.block = loop
        counter = add_phi(loop, I32, [constant(I32, 0)])
        slots: dict[int, Value] = {}
        for slot, operands in enumerate(trips.operands):
            args = [carried.get(operand) or self._in_trip(operand, slots, counter) for operand in operands]
            slots[slot] = loop.append(_common_to(trips.values[slot :: trips.period], args))
        for operand, phi in carried.items():
            phi.args.append(self._in_first_trip(operand, slots))
        counter.args.append(self._emit(ops.ADD, I32, [counter, constant(I32, 1)]))
        branch(loop, self._emit(ops.NE, I1, [counter.args[1], constant(I32, trips.count)]), loop, join)
        return slots

    def _in_trip(self, operand: Operand, slots: dict[int, Value], counter: Value) -> Value:
        value = self._in_first_trip(operand, slots)
        if operand.step == 0 and operand.growth == 0:
            return value
        step = self._affine(operand.type, operand.base or slots.get(operand.slot), operand.growth, operand.step)
        if step.type is not I32:
            counter = self._emit(ops.TRUNC if step.type.bits < 32 else ops.ZEXT, step.type, [counter])
        return self._plus(operand.type, value, self._emit(ops.MUL, step.type, [counter, step]))


def _is_from_same_trip(operand: Operand) -> bool:
    return operand.slot >= 0 and operand.first is None


def _amount(type: Type, number: int) -> Value:
    return constant(index_type(type) if type.kind == POINTER else type, number)


def _common_to(versions: list[Value], args: list[Value]) -> Value:
    """Their operation on other arguments, promising only what all of them do."""
    common = copy_value(versions[0])
    common.args, common.zeros, common.ones = args, 0, 0
    for version in versions:
        common.flags &= version.flags
        common.imm = min(common.imm, version.imm)  # alignments may differ
    return common
