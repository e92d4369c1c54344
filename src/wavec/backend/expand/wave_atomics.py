"""The atomic optimiser: where all lanes name one address, one lane does the operation for the whole wave.

Each lane's result is then rebuilt as if the lanes had gone in order. Floats are left alone, because a sum formed first
rounds differently from any order of the lanes.
"""

from wavec.backend.expand.atomics import BINARY_OPS, expand_atomic
from wavec.backend.expand.cursor import Cursor
from wavec.backend.expand.wave_reduce import repeated, scan
from wavec.backend.forms.buffer_calls import BufferCall
from wavec.backend.forms.memory_forms import kind_of
from wavec.ir import ops, types
from wavec.ir.types import I1, I32, I64
from wavec.ir.values import DIVERGENT, Block, Value, constant, undef
from wavec.native import Final

_KINDS: Final = ("add", "sub", "and", "or", "xor", "max", "min", "umax", "umin")
_GUARDS_SEARCHED: Final = 8


def _kind_and_data(atomic: Value) -> tuple[str, int]:
    return (BufferCall(atomic).atomic_kind, 0) if atomic.op == ops.INTRINSIC else (kind_of(atomic), 1)


def is_worth_combining(c: Cursor, atomic: Value, block: Block) -> bool:
    """Takes an atomic operation or a buffer intrinsic."""
    kind, place = _kind_and_data(atomic)
    if kind not in _KINDS or atomic.type not in (I32, I64) or atomic.flags & ops.VOLATILE:
        return False
    # The first lane of a pixel shader may be a helper, which writes nothing.
    if not c.target.options.opt_level or c.target.max_workgroup_size == 1 or c.function.convention == "amdgpu_ps":
        return False
    if any(arg.level == DIVERGENT for index, arg in enumerate(atomic.args) if index != place):
        return False
    if atomic.op == ops.ATOMIC:
        space = atomic.args[0].type.space
        # LDS serves the lanes one after another, in fewer steps than a scan takes.
        if space != types.GLOBAL and (space != types.LOCAL or atomic.args[1].level == DIVERGENT):
            return False
    return not _seems_to_run_in_one_lane(block)


def _seems_to_run_in_one_lane(block: Block) -> bool:
    """Whether the block lies under a test such as `lane == 0`."""
    for _ in range(_GUARDS_SEARCHED):
        parent = block.dominator
        if parent is None:
            break
        if len(parent.succs) == 2 and len(block.preds) == 1:
            if _picks_a_lane(parent.values[-1].args[0], parent.succs[0] is block):
                return True
        block = parent
    return False


def _picks_a_lane(test: Value, truth: bool) -> bool:
    if test.op != (ops.EQ if truth else ops.NE):
        return False
    lane, other = test.args if test.args[0].level == DIVERGENT else test.args[::-1]
    is_lane_number = lane.op == ops.INTRINSIC and lane.text.startswith(("amdgcn.workitem.id.x", "amdgcn.mbcnt"))
    return is_lane_number and other.level != DIVERGENT


def combine_in_wave(c: Cursor, atomic: Value) -> Value:
    kind, place = _kind_and_data(atomic)
    op, data, type = BINARY_OPS[kind], atomic.args[place], atomic.type
    active = c.intrinsic("amdgcn.ballot", types.integer(c.chip.wave_size), [constant(I1, 1)], ops.CONVERGENT)
    rank = _lanes_below(c, active)
    is_first = c.compare(ops.EQ, rank, constant(I32, 0))
    if data.level == DIVERGENT:
        total, below = scan(c, ops.ADD if op == ops.SUB else op, data, active)
    else:
        total, below = repeated(c, op, data, c.resize(c.emit(ops.CTPOP, active.type, [active]), I32)), None
    others = c.begin_if(is_first)
    atomic.args[place] = total
    old = expand_atomic(c, atomic) if atomic.op == ops.ATOMIC else c.repeat(atomic, atomic.args)
    c.end_if(others)
    if not atomic.uses:
        return undef(type)
    old = c.intrinsic("amdgcn.readfirstlane", type, [c.phi([old, undef(type)])], ops.CONVERGENT)
    if below is None and op not in (ops.ADD, ops.SUB, ops.XOR):
        return c.select(is_first, old, c.binary(op, old, data))
    return c.binary(op, old, repeated(c, op, data, rank) if below is None else below)


def _lanes_below(c: Cursor, active: Value) -> Value:
    rank = c.intrinsic("amdgcn.mbcnt.lo", I32, [c.resize(active, I32), constant(I32, 0)])
    if active.type is I64:
        rank = c.intrinsic("amdgcn.mbcnt.hi", I32, [c.resize(c.with_constant(ops.LSHR, active, 32), I32), rank])
    return rank
