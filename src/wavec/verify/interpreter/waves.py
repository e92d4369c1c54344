"""Operations that know about lanes: their numbers, barriers, and exchanges between them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.values import Value
from wavec.verify.interpreter.context import Context, Handler, immediate
from wavec.verify.interpreter.data import Array, Data, Held, Unsupported, chosen, filled, wrapped
from wavec.verify.interpreter.launch import Launch
from wavec.verify.interpreter.shapes import ARITHMETIC


def _number(of_lanes: Callable[[Launch], Array]) -> Handler:
    return lambda context, _value: Data(wrapped(of_lanes(context.launch)[None], 32))


def _item_id(axis: int) -> Handler:
    return _number(lambda launch: launch.item_id(axis))


def _group_id(axis: int) -> Handler:
    def handle(context: Context, value: Value) -> Held:
        _kernel_input(context, "amdgcn.dispatch.ptr", value)
        return Data(wrapped(context.launch.group_id(axis)[None], 32))

    return handle


def _kernel_input(context: Context, segment: str, value: Value) -> int:
    if segment not in context.segments:
        raise Unsupported(f"llvm.{value.text} outside a kernel")
    return context.segments[segment]


def _segment(context: Context, value: Value) -> Data:
    return filled(value.type, _kernel_input(context, value.text, value), context.launch.lanes)


def _barrier(context: Context, _value: Value, *_args: Held) -> Held:
    context.memory.log.pass_barrier(context.active)
    return []


def _wave_barrier(context: Context, _value: Value, *_args: Held) -> Held:
    context.memory.log.pass_wave_barrier(context.active)
    return []


def _assume(context: Context, _value: Value, condition: Data, *_bundles: Held) -> Held:
    context.forbid((condition.bits == 0) & ~condition.poison_array(), "an assumption is false")
    return []


def _stop(context: Context, _value: Value) -> Held:
    context.forbid(context.active[None], "it traps or reaches `unreachable`")
    return []


def _inline_assembly(_context: Context, value: Value, *args: Held) -> Held:
    """Only assembly that is empty or a comment, and passes its argument through, has a meaning here."""
    constraints = value.site.constraints.split(",") if value.site else []
    if all(line.strip()[:1] in ("", ";") for line in value.text.splitlines()):
        if value.type is types.VOID:
            return []
        if len(args) == 1 and "0" in constraints and value.args[0].type is value.type:
            return args[0]
    raise Unsupported("inline assembly")


def _from_lanes(context: Context, data: Data, lanes: Array) -> tuple[Data, Array]:
    """What each lane finds in the given lane of its wave, and whether that lane is active."""
    launch = context.launch
    sources = launch.index - launch.lane + lanes.astype(np.int64) % launch.wave_size
    return data.moved(lambda array: array[:, sources]), context.active[sources]


def _or_poison(context: Context, data: Data, lanes: Array) -> Data:
    found, is_active = _from_lanes(context, data, lanes)
    return found.poisoned(~is_active[None])


def _or_zero(context: Context, data: Data, lanes: Array) -> Data:
    found, is_active = _from_lanes(context, data, lanes)
    return chosen(is_active, found, Data(np.zeros_like(data.bits)))


def uniform(context: Context, data: Data, what: str) -> Array:
    bits = context.known(data, what)
    context.forbid((bits != bits[context.launch.first_active(context.active)])[None], f"{what} differs between lanes")
    return bits


def _on_uniform(compute: Handler) -> Handler:
    def handle(context: Context, value: Value, data: Data) -> Held:
        uniform(context, data, f"the argument of llvm.{value.text}")
        return compute(context, value, data)

    return handle


def _read_first_lane(context: Context, _value: Value, data: Data) -> Data:
    return _or_poison(context, data, context.launch.first_active(context.active))


def _read_lane(context: Context, _value: Value, data: Data, lane: Data) -> Data:
    return _or_poison(context, data, uniform(context, lane, "a lane number"))


def _write_lane(context: Context, _value: Value, data: Data, lane: Data, old: Data) -> Data:
    uniform(context, data, "the value for one lane")
    return chosen(uniform(context, lane, "a lane number") % context.launch.wave_size == context.launch.lane, data, old)


def _ballot(context: Context, value: Value, votes: Data) -> Data:
    launch = context.launch
    weights = wrapped((votes.bits[0] != 0) & context.active, 1) << launch.lane.astype(np.uint64)
    mask = wrapped(launch.by_wave(weights).sum(axis=1)[launch.wave][None], value.type.bits)
    return Data(mask).poisoned(launch.anywhere_in_wave(votes.poison_array()[0] & context.active)[None])


def _inverse_ballot(context: Context, _value: Value, mask: Data) -> Data:
    return Data(uniform(context, mask, "a lane mask")[None] >> context.launch.lane.astype(np.uint64) & np.uint64(1))


def _read_register(context: Context, value: Value, *_name: Held) -> Data:
    if value.args[0].text not in ("exec", "exec_lo"):
        raise Unsupported(f"reading {value.args[0].text}")
    return _ballot(context, value, filled(types.I1, 1, context.launch.lanes))


def _vote_in_quads(context: Context, _value: Value, votes: Data) -> Data:
    held = (context.known(votes, "a vote") != 0) & context.active
    return Data(wrapped(np.repeat(held.reshape(-1, 4).any(axis=1), 4)[None], 1))


def _compare_lanes(context: Context, value: Value, a: Data, b: Data, predicate: Data) -> Data:
    op = ops.PREDICATES.get(immediate(predicate), 0)
    if not op or (immediate(predicate) >= 32) != (value.text == "amdgcn.icmp"):
        raise Unsupported(f"predicate {immediate(predicate)} of llvm.{value.text}")
    comparison = Value(abs(op), types.I1, value.args[:2])
    votes: Any = ARITHMETIC[abs(op)](context, comparison, *((a, b) if op > 0 else (b, a)))
    return _ballot(context, value, votes)


def _count_lower_lanes(first_lane: int) -> Handler:
    def handle(context: Context, _value: Value, mask: Data, start: Data) -> Data:
        below = wrapped((1 << np.clip(context.launch.lane - first_lane, 0, 32)) - 1, 32)
        total = Data(wrapped(np.bitwise_count(mask.bits & below) + start.bits, 32))
        return total.poisoned(mask.unsure()).poisoned(start.unsure())

    return handle


def _reduce_wave(op: int) -> Handler:
    def handle(context: Context, value: Value, data: Data, _strategy: Data) -> Data:
        step = Value(op, value.type, [value.args[0], value.args[0]])
        first = context.launch.first_active(context.active) % context.launch.wave_size
        total = _or_poison(context, data, first)
        for lane in range(context.launch.wave_size):
            found, is_active = _from_lanes(context, data, np.full(context.launch.lanes, lane))
            more: Any = ARITHMETIC[op](context, step, total, found)
            total = chosen(is_active & (first != lane), more, total)
        return total

    return handle


def _dpp_sources(lane: Array, control: int) -> Array:
    """The lane that each lane reads, or -1."""
    column, amount = lane % 16, control & 15
    row = lane - column
    if control < 0x100:
        return np.asarray(lane - lane % 4 + (control >> 2 * (lane % 4) & 3))
    in_row = {0x100: column + amount, 0x110: column - amount, 0x120: (column - amount) % 16}
    in_row |= {0x150: np.full_like(lane, amount), 0x160: column ^ amount}
    if control - amount in in_row:
        source = in_row[control - amount]
        return np.asarray(np.where((source >= 0) & (source < 16), row + source, -1))
    in_wave = {
        0x130: np.where(lane < 63, lane + 1, -1),
        0x134: (lane + 1) % 64,
        0x138: lane - 1,
        0x13C: (lane - 1) % 64,
    }
    in_wave |= {0x140: lane ^ 15, 0x141: lane ^ 7, 0x142: row - 1, 0x143: np.where(lane >= 32, 31, -1)}
    if control not in in_wave:
        raise Unsupported(f"DPP control {control:#x}")
    return np.asarray(in_wave[control])


def _update_dpp(context: Context, _value: Value, old: Data, data: Data, *controls: Data) -> Data:
    control, rows, banks, zero_fill = map(immediate, controls)
    lane = context.launch.lane
    sources = _dpp_sources(lane, control)
    found, is_active = _from_lanes(context, data, sources)
    result = chosen(is_active & (sources >= 0), found, Data(np.zeros_like(old.bits)) if zero_fill else old)
    return chosen((rows >> lane // 16) & (banks >> lane // 4 % 4) & 1 != 0, result, old)


def _move_dpp(context: Context, value: Value, data: Data, *controls: Data) -> Data:
    return _update_dpp(context, value, data.poisoned(np.ones((1, 1), bool)), data, *controls)


def _move_dpp8(context: Context, _value: Value, data: Data, selectors: Data) -> Data:
    lane = context.launch.lane
    return _or_poison(context, data, lane - lane % 8 + (immediate(selectors) >> 3 * (lane % 8) & 7))


def _permute_rows(other_row: int) -> Handler:
    def handle(context: Context, _value: Value, _old: Data, data: Data, *controls: Data) -> Data:
        lane = context.launch.lane
        if len(controls) == 3:
            columns = context.known(controls[0], "a lane number")
        else:
            low, high = (uniform(context, word, "a lane number") for word in controls[:2])
            columns = (high << np.uint64(32) | low) >> (4 * (lane % 16)).astype(np.uint64)
        return _or_poison(context, data, ((lane - lane % 16) ^ other_row) + (columns % 16).astype(np.int64))

    return handle


def _swap_halves(context: Context, _value: Value, data: Data) -> Data:
    return _or_poison(context, data, context.launch.lane ^ 32)


def _swizzle(context: Context, _value: Value, data: Data, control: Data) -> Data:
    pattern, lane = immediate(control), context.launch.lane
    if pattern >= 0xC000:
        raise Unsupported("rotating and FFT swizzles")
    if pattern & 0x8000:
        return _or_zero(context, data, _dpp_sources(lane, pattern & 0xFF))
    return _or_zero(context, data, (lane & 32) | (((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31))


def _permute_target(context: Context, address: Data) -> Array:
    lanes = (address.bits[0] >> np.uint64(2)).astype(np.int64) % context.launch.wave_size
    if context.options.chip.generation in (10, 11):  # each half of a wave64 keeps to itself
        return np.asarray(lanes % 32 + (context.launch.lane & 32))
    return np.asarray(lanes)


def _backward_permute(context: Context, _value: Value, address: Data, data: Data) -> Data:
    return _or_zero(context, data, _permute_target(context, address)).poisoned(address.unsure())


def _forward_permute(context: Context, _value: Value, address: Data, data: Data) -> Data:
    launch = context.launch
    context.known(address, "a lane number")
    targets = (launch.index - launch.lane + _permute_target(context, address))[context.active]
    senders = np.zeros(launch.lanes, np.int64)
    senders[targets] = launch.lane[context.active]
    arrivals = np.bincount(targets, minlength=launch.lanes)
    result = chosen(arrivals > 0, _from_lanes(context, data, senders)[0], Data(np.zeros_like(data.bits)))
    return result.poisoned(arrivals[None] > 1)


_WITHOUT_EFFECT = (
    "lifetime.start lifetime.end experimental.noalias.scope.decl donothing sideeffect prefetch invariant.end "
    "amdgcn.sched.barrier amdgcn.sched.group.barrier amdgcn.iglp.opt amdgcn.s.setprio amdgcn.s.sleep amdgcn.s.nop "
    "amdgcn.s.waitcnt amdgcn.s.barrier.signal amdgcn.s.wait.dscnt amdgcn.s.wait.loadcnt amdgcn.s.wait.storecnt "
    "amdgcn.s.incperflevel amdgcn.s.decperflevel amdgcn.s.sleep.var amdgcn.s.dcache.inv amdgcn.s.dcache.wb "
    "experimental.convergence.entry experimental.convergence.loop experimental.convergence.anchor"
)
_WAVE_REDUCTIONS = {
    "umin": ops.UMIN, "umax": ops.UMAX, "min": ops.SMIN, "max": ops.SMAX, "add": ops.ADD, "and": ops.AND,
    "or": ops.OR, "xor": ops.XOR,
}  # fmt: skip

OPERATIONS: dict[int | str, Handler] = {
    ops.FENCE: _wave_barrier,
    ops.ASM: _inline_assembly,
    ops.UNREACHABLE: _stop,
    "trap": _stop,
    "assume": _assume,
    **{name: lambda *_: [] for name in _WITHOUT_EFFECT.split()},
    **{f"amdgcn.workitem.id.{name}": _item_id(axis) for axis, name in enumerate("xyz")},
    **{f"amdgcn.workgroup.id.{name}": _group_id(axis) for axis, name in enumerate("xyz")},
    **{f"amdgcn.wave.reduce.{name}": _reduce_wave(op) for name, op in _WAVE_REDUCTIONS.items()},
    "amdgcn.wavefrontsize": _number(lambda launch: np.full(launch.lanes, launch.wave_size)),
    "amdgcn.wave.id": _number(lambda launch: launch.wave % launch.group_waves),
    "amdgcn.dispatch.ptr": _segment,
    "amdgcn.implicitarg.ptr": _segment,
    "amdgcn.kernarg.segment.ptr": _segment,
    "amdgcn.s.barrier": _barrier,
    "amdgcn.s.barrier.wait": _barrier,
    "amdgcn.wave.barrier": _wave_barrier,
    **{f"amdgcn.s.{name}": _on_uniform(ARITHMETIC[f"amdgcn.s.{name}"]) for name in ("wqm", "quadmask", "bitreplicate")},
    "amdgcn.readfirstlane": _read_first_lane,
    "amdgcn.readlane": _read_lane,
    "amdgcn.writelane": _write_lane,
    "amdgcn.ballot": _ballot,
    "amdgcn.inverse.ballot": _inverse_ballot,
    "read_register": _read_register,
    "amdgcn.wqm.vote": _vote_in_quads,
    "amdgcn.icmp": _compare_lanes,
    "amdgcn.fcmp": _compare_lanes,
    "amdgcn.mbcnt.lo": _count_lower_lanes(0),
    "amdgcn.mbcnt.hi": _count_lower_lanes(32),
    "amdgcn.update.dpp": _update_dpp,
    "amdgcn.mov.dpp": _move_dpp,
    "amdgcn.mov.dpp8": _move_dpp8,
    "amdgcn.permlane16": _permute_rows(0),
    "amdgcn.permlanex16": _permute_rows(16),
    "amdgcn.permlane16.var": _permute_rows(0),
    "amdgcn.permlanex16.var": _permute_rows(16),
    "amdgcn.permlane64": _swap_halves,
    "amdgcn.ds.swizzle": _swizzle,
    "amdgcn.ds.bpermute": _backward_permute,
    "amdgcn.ds.permute": _forward_permute,
}
