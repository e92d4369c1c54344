"""Values that are computed with every lane of the wave switched on.

Only an operation that looks across lanes can tell. Where there is one, all that leads to the value is computed afresh
between two changes of exec. The legaliser refuses that wherever inactive lanes may hold values of their own.
"""

from wavec.backend.expand.cursor import Cursor
from wavec.backend.expand.quads import KEEP_LANES
from wavec.backend.expand.wave_reduce import WAVE_REDUCE
from wavec.backend.forms.image_calls import IMAGE_FAMILY
from wavec.errors import CompileError
from wavec.ir import ops
from wavec.ir.edit import jump, new_block
from wavec.ir.types import I1, VOID
from wavec.ir.values import DIVERGENT, Value
from wavec.native import Final

WHOLE_WAVE: Final = ("amdgcn.strict.wwm", "amdgcn.wwm")
ADD_ALL_LANES: Final = "amdgcn.add.all.lanes"  # says which were active before
BROADCAST: Final = "amdgcn.broadcast"  # a copy that no earlier value can stand for
SET_INACTIVE: Final = "amdgcn.set.inactive"
_EFFECTS: Final = ops.READS | ops.WRITES


def expand_whole_wave(c: Cursor, call: Value) -> Value:
    steps = _ancestry(call.args[0])
    if not any(step.flags & ops.CONVERGENT and step.text != SET_INACTIVE for step in steps):
        return call.args[0]
    for step in steps:
        if step.op == ops.PHI or (step.op >= ops.HOLD and not _is_repeatable(step)):
            raise CompileError(
                f"{step.text if step.op == ops.INTRINSIC else ops.NAMES[step.op]} in whole-wave mode is not supported",
                step.position,
            )
    inside = set(steps)
    scalars = {
        arg: c.intrinsic("amdgcn.readfirstlane", arg.type, [arg], ops.CONVERGENT)
        for step in steps
        for arg in _inputs(step)
        if arg not in inside and arg.level != DIVERGENT and arg.op > ops.UNDEF
    }
    region = new_block(c.function)  # selection shares constants within a block
    jump(c.block, region, c.position)
    c.block = region
    active = c.intrinsic(ADD_ALL_LANES, I1, [], ops.WRITES | ops.CONVERGENT)
    copies = {arg: c.intrinsic(BROADCAST, arg.type, [scalar], ops.CONVERGENT) for arg, scalar in scalars.items()}
    for step in steps:
        args = [copies.get(arg, arg) for arg in step.args]
        copies[step] = c.select(active, step.args[0], args[1]) if step.text == SET_INACTIVE else c.repeat(step, args)
    c.intrinsic(KEEP_LANES, VOID, [active], ops.WRITES | ops.CONVERGENT)
    return copies[call.args[0]]


def _is_repeatable(call: Value) -> bool:
    """Those that have expansions of their own would not get them."""
    is_expanded = call.text.startswith((WAVE_REDUCE, IMAGE_FAMILY, "amdgcn.s.buffer", *WHOLE_WAVE))
    return call.op == ops.INTRINSIC and not call.flags & _EFFECTS and not is_expanded


def _inputs(step: Value) -> list[Value]:
    """The arguments whose inactive lanes count."""
    step.args = [arg.resolved() for arg in step.args]
    return step.args[1:] if step.text == SET_INACTIVE else step.args


def _ancestry(result: Value) -> list[Value]:
    """What has to run in all lanes to give `result`, each value after its arguments."""
    order: list[Value] = []
    seen: set[Value] = set()
    work = [(result, False)]
    while work:
        value, is_ready = work.pop()
        if is_ready:
            order.append(value)
        elif value not in seen and value.block is not None and _depends_on_lanes(value):
            seen.add(value)
            work.append((value, True))
            work.extend([(arg, False) for arg in _inputs(value)])
    return order


def _depends_on_lanes(value: Value) -> bool:
    """A uniform value does too if it comes of a vote or of reading a lane."""
    work, seen = [value], {value}
    while work:
        each = work.pop()
        if each.level == DIVERGENT or each.flags & ops.CONVERGENT:
            return True
        fresh = [arg.resolved() for arg in each.args if arg.resolved() not in seen]
        seen.update(fresh)
        work.extend(fresh)
    return False
