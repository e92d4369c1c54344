"""Helper lanes and discarded lanes in shaders.

A shader that compares the lanes of a quad starts with whole quads active. Until the last such comparison, whatever
writes memory is put under a test for the live lanes; after it, the helpers are switched off for good. A lane that is
killed goes straight to the exit, where it is switched off too.
"""

from wavec.backend.expand.cursor import Cursor
from wavec.backend.flow.normalise import normalise
from wavec.backend.forms.buffer_calls import BUFFER_FAMILIES
from wavec.backend.forms.image_calls import IMAGE_FAMILY, ImageCall
from wavec.ir import ops, types
from wavec.ir.edit import add_phi, branch, jump, new_block, split_block
from wavec.ir.graph import analyse
from wavec.ir.ssa import Variable, resolve_variables
from wavec.ir.types import I1, I32, VOID, integer
from wavec.ir.values import Block, Value, constant, undef
from wavec.native import Final, final

LIVE_AT_START: Final = "amdgcn.live.at.start"  # also asks for whole quads
KEEP_LANES: Final = "amdgcn.keep.lanes"

_KILL: Final = "amdgcn.kill"
_DEMOTE: Final = "amdgcn.wqm.demote"
_QUERIES: Final = ("amdgcn.ps.live", "amdgcn.live.mask")
_ACROSS_QUADS: Final = ("amdgcn.interp.inreg", "amdgcn.interp.p10", "amdgcn.interp.p2.rtz", "amdgcn.lds.param.load")
_LANE_WRITERS: Final = (
    *BUFFER_FAMILIES, IMAGE_FAMILY, "amdgcn.exp", "amdgcn.ds.", "amdgcn.global.", "amdgcn.flat.", "amdgcn.load.to.lds",
)  # fmt: skip
NULL_TARGET: Final = 9
_EFFECT: Final = ops.WRITES | ops.CONVERGENT


def expand_quads(c: Cursor) -> None:
    is_pixel = c.function.convention == "amdgpu_ps"
    calls = [value for block in c.function.blocks for value in block.values if value.op == ops.INTRINSIC]
    has_helpers = any(_needs_quad(call, is_pixel) for call in calls)
    discards = any(call.text in (_KILL, _DEMOTE) for call in calls)
    if has_helpers or discards or any(call.text in _QUERIES for call in calls):
        normalise(c.function)
        _Rewriter(c, has_helpers, discards).run()


def _needs_quad(value: Value, is_pixel: bool) -> bool:
    if value.op != ops.INTRINSIC:
        return False
    if value.text.startswith(IMAGE_FAMILY):
        return is_pixel and ImageCall(value).takes_derivatives()
    return value.text == "amdgcn.wqm" or (is_pixel and value.text.startswith(_ACROSS_QUADS))


def _writes_memory(value: Value) -> bool:
    if value.op == ops.STORE:
        return value.args[0].type.space != types.PRIVATE
    if value.op == ops.INTRINSIC:
        return value.flags & ops.WRITES != 0 and value.text.startswith(_LANE_WRITERS)
    return value.op in (ops.ATOMIC, ops.CMPXCHG) or (value.op == ops.CALL and value.flags & ops.WRITES != 0)


@final
class _Rewriter:
    def __init__(self, c: Cursor, has_helpers: bool, discards: bool) -> None:
        self.c = c
        self.function = c.function
        self.is_pixel = c.function.convention == "amdgpu_ps"
        self.has_helpers = has_helpers  # at the value being rewritten
        self.discards = discards
        self.live = Variable(I1)
        self.at_start = constant(I1, 1)
        self.exit = Block("")  # for killed lanes

    def run(self) -> None:
        c, function = self.c, self.function
        blocks = function.blocks.copy()
        first_exact = self._first_without_helpers() if self.has_helpers else None
        if self.has_helpers:
            self.at_start = c.intrinsic(LIVE_AT_START, I1, [], ops.CONVERGENT)
            blocks[0].values.insert(0, blocks[0].values.pop())
        self.live.write(blocks[0], self.at_start)
        for block in blocks:
            self._rewrite(block, first_exact)
        if self.discards:
            self._leave()
        analyse(function)
        resolve_variables(function, [self.live])
        function.apply_forwards()

    def _first_without_helpers(self) -> Value:
        """The first value after the last that needs a quad which all lanes reach, and reach once."""
        blocks = self.function.blocks
        found = blocks[-1].values[-1]
        for block in reversed(blocks):
            is_on_trunk = block.loop is None and block.dominates(blocks[-1])
            for value in reversed(block.values):
                if _needs_quad(value, self.is_pixel):
                    return found
                found = value if is_on_trunk else found
        return found

    def _rewrite(self, block: Block, first_exact: Value | None) -> None:
        c = self.c
        rest = split_block(self.function, block, 0)
        values, rest.values, c.block = rest.values, [], block
        for value in values[:-1]:
            self._prepare(value, first_exact)
            self._rewrite_value(value)
        self._prepare(values[-1], first_exact)
        jump(c.block, rest, c.position)
        c.block = rest
        rest.append(values[-1])

    def _prepare(self, value: Value, first_exact: Value | None) -> None:
        c = self.c
        c.position = value.position
        if value is not first_exact:
            return
        self.has_helpers = False
        if self.discards:
            self._kill_unless(self.live.read(c.block))
            return
        narrowed = new_block(self.function)  # a join shares its mask with an earlier block, which keeps its helpers
        jump(c.block, narrowed, c.position)
        c.block = narrowed
        c.intrinsic(KEEP_LANES, VOID, [self.at_start], _EFFECT)

    def _rewrite_value(self, value: Value) -> None:
        c, name = self.c, value.text if value.op == ops.INTRINSIC else ""
        if name in _QUERIES:
            live = self.at_start if name == _QUERIES[0] else self.live.read(c.block)
            value.forward = live if self.has_helpers else constant(I1, 1)
        elif name == _DEMOTE and self.has_helpers:
            self.live.write(c.block, c.binary(ops.AND, self.live.read(c.block), value.args[0]))
        elif name in (_KILL, _DEMOTE):
            self._kill_unless(value.args[0])
        elif self.has_helpers and _writes_memory(value) and not _needs_quad(value, self.is_pixel):
            helpers = c.begin_if(self.live.read(c.block) if self.discards else self.at_start)
            result = c.repeat(value, value.args)
            c.end_if(helpers)
            if value.type is not VOID:
                value.forward = c.phi([result, undef(value.type)])
        else:
            c.block.append(value)

    def _kill_unless(self, condition: Value) -> None:
        if condition.op != ops.CONST or not condition.imm:
            survivors = new_block(self.function)
            branch(self.c.block, condition, survivors, self.exit)
            self.c.block = survivors

    def _leave(self) -> None:
        """The cursor is in the block that returns. A pixel shader has to export even if no lane is left."""
        c, killed = self.c, len(self.exit.preds)
        last = c.block.values.pop()
        self.function.blocks.append(self.exit)
        jump(c.block, self.exit, c.position)
        c.block = self.exit
        last.args = [add_phi(self.exit, arg.type, [undef(arg.type)] * killed + [arg]) for arg in last.args]
        survives = c.phi([constant(I1, 0)] * killed + [constant(I1, 1)])
        survivors = c.intrinsic("amdgcn.ballot", integer(c.chip.wave_size), [survives], ops.CONVERGENT)
        c.intrinsic(KEEP_LANES, VOID, [survives], _EFFECT)
        some = c.begin_if(c.compare(ops.EQ, survivors, constant(survivors.type, 0)))
        if self.is_pixel:
            nothing = [constant(I32, NULL_TARGET), constant(I32, 0), *[undef(I32)] * 4]
            c.intrinsic("amdgcn.exp", VOID, [*nothing, constant(I1, 1), constant(I1, 1)], _EFFECT)
        c.intrinsic("amdgcn.endpgm", VOID, [], _EFFECT)
        c.end_if(some)
        c.block.append(last)
