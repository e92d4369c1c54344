"""Finds which values differ between lanes, and the route that a wave takes when its lanes part.

The two are found together. A wave visits blocks in order. Lanes that it leaves behind wait at a later block, and
it never jumps past a block where lanes may be waiting. So a join is divergent exactly where lanes may already be
waiting when more arrive, and a loop where some may leave while others are still inside.
"""

from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.types import FLOAT, Type
from wavec.ir.values import DIVERGENT, SCALAR, UNIFORM_VECTOR, Block, Loop, Value
from wavec.native import Final, final
from wavec.target import Target

_UNIFORM_RESULTS: Final = (
    "amdgcn.readfirstlane", "amdgcn.readlane", "amdgcn.ballot", "amdgcn.icmp", "amdgcn.fcmp", "amdgcn.wave.reduce",
    "amdgcn.s.wqm", "amdgcn.s.quadmask", "amdgcn.s.bitreplicate",
)  # fmt: skip
# Intrinsics of these families give the same result in all lanes if their arguments are the same. Others may not.
_LANE_BLIND: Final = (
    "amdgcn.workgroup.id", "amdgcn.s.", "amdgcn.dispatch.", "amdgcn.implicit", "amdgcn.kernarg.", "amdgcn.queue.",
    "amdgcn.make.buffer.rsrc", "amdgcn.groupstaticsize", "amdgcn.wavefrontsize", "amdgcn.is.", "amdgcn.lds.kernel.id",
    "amdgcn.ubfe", "amdgcn.sbfe", "amdgcn.sffbh", "amdgcn.mul", "amdgcn.rcp", "amdgcn.rsq", "amdgcn.cvt.",
    "amdgcn.fmed3", "amdgcn.wave.id", "amdgcn.sqrt", "amdgcn.exp2", "amdgcn.log", "amdgcn.sin", "amdgcn.cos",
    "amdgcn.fract", "amdgcn.frexp.", "amdgcn.class", "amdgcn.div.", "amdgcn.trig.preop", "amdgcn.alignbyte",
)  # fmt: skip


@final
class Route:
    """By block index. A set of blocks is an int whose bit n is for the nth block on, so that it stays short."""

    def __init__(self, count: int) -> None:
        self.waiting = [0] * count  # the later blocks where lanes may be waiting while this one runs
        self.gathers = [False] * count  # lanes may wait here, or the wave may come here with none
        self.mixes = [False] * count  # lanes may come here by different edges

    def next_stop(self, index: int, target: int = -1) -> int:
        """The first block after this one where lanes may be waiting, or `target` if that comes sooner; or -1."""
        stops = self.waiting[index] if target < 0 else self.waiting[index] | 1 << target - index
        return index + _first_of(stops) if stops else -1


def _first_of(blocks: int) -> int:
    return (blocks & -blocks).bit_length() - 1


def divergent_loop_left(source: Block, target: Block) -> Loop | None:
    """The outermost divergent loop that holds `source` and not `target`."""
    found: Loop | None = None
    loop = source.loop
    while loop is not None and not loop.contains(target):
        if loop.divergent:
            found = loop
        loop = loop.parent
    return found


def find_divergence(function: Function, target: Target) -> Route:
    """Sets each value's level, and puts a HOLD on values that are used after a divergent loop."""
    for index, argument in enumerate(function.arguments):
        argument.level = SCALAR if function.is_kernel or function.params[index].has("inreg") else DIVERGENT
    analysis = _Analysis(function, target)
    while analysis.walk():
        pass
    if any(loop.divergent for loop in function.loops):
        _hold_values_used_after_loops(function)
    return analysis.route


@final
class _Analysis:
    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.route = Route(len(function.blocks))
        self.exits: dict[Loop, int] = {}  # of divergent loops, counted from the header
        self.again = False

    def walk(self) -> bool:
        """Raise levels in one pass over the blocks. Says whether what was found can affect an earlier block."""
        self.again = False
        self.route = Route(len(self.function.blocks))
        for block in self.function.blocks:
            for phi in block.phis:
                phi.level = DIVERGENT if self.route.mixes[block.index] else self._level_of_args(phi, block)
            for value in block.values:
                level = self._level_of_args(value, block)
                value.level = level if level == DIVERGENT and value.op < ops.INTRINSIC else self._level(value, level)
            self._leave(block)
        for loop in self.function.loops:
            for phi in loop.header.phis:
                self.again = self.again or self._level_of_args(phi, loop.header) > phi.level
        return self.again

    def _level_of_args(self, value: Value, block: Block) -> int:
        level = SCALAR
        for arg in value.args:
            if arg.level > level:
                level = arg.level
            home = arg.block
            if home is not None and home.loop is not block.loop and divergent_loop_left(home, block) is not None:
                return DIVERGENT
        return level

    def _level(self, value: Value, level: int) -> int:
        op = value.op
        if op < ops.LOAD:
            is_float = ops.FOEQ <= op <= ops.CLAMP or ops.FPTRUNC <= op <= ops.SITOFP
            return max(level, UNIFORM_VECTOR) if is_float and not self._has_scalar_floats(value.type) else level
        if op == ops.LOAD:
            space = value.args[0].type.space
            if space in (types.PRIVATE, types.FLAT):
                return DIVERGENT
            return level if is_read_only(value) else UNIFORM_VECTOR
        if op == ops.INTRINSIC:
            name = value.text
            if name.startswith(_UNIFORM_RESULTS):
                return SCALAR
            return level if not name.startswith("amdgcn.") or name.startswith(_LANE_BLIND) else DIVERGENT
        if op == ops.ASM and _has_only_scalar_outputs(value):
            return SCALAR
        return level if op >= ops.JUMP else DIVERGENT

    def _has_scalar_floats(self, type: Type) -> bool:
        return self.target.chip.has_scalar_floats and not (type.kind == FLOAT and type.bits == 64)

    def _leave(self, block: Block) -> None:
        route, loop = self.route, block.loop
        if loop is not None and loop.header is block:
            route.waiting[block.index] |= self.exits.get(loop, 0)
        waiting = route.waiting[block.index]
        if len(block.succs) == 2:
            self._leave_by_branch(block, waiting)
        elif block.succs and block.succs[0].index > block.index:
            succ = block.succs[0].index
            if waiting >> succ - block.index & 1:
                route.mixes[succ] = True
            if 0 <= route.next_stop(block.index) <= succ:
                route.gathers[succ] = True
            self._go_on(block, waiting | 1 << succ - block.index)
        elif waiting:
            self._go_on(block, waiting)

    def _leave_by_branch(self, block: Block, waiting: int) -> None:
        near, far = min(block.succs[0].index, block.succs[1].index), max(block.succs[0].index, block.succs[1].index)
        target = self.function.blocks[far]
        splits = block.values[-1].level == DIVERGENT
        loop = block.loop
        parted = False
        while loop is not None and not loop.contains(target):
            parted = parted or splits or loop.divergent or 0 <= self.route.next_stop(block.index) < loop.end
            if parted and not loop.divergent:
                loop.divergent = self.again = True
            loop = loop.parent
        left = divergent_loop_left(block, target)
        if left is not None:
            known, exit = self.exits.get(left, 0), 1 << far - left.header.index
            self.again = self.again or not known & exit
            self.exits[left] = known | exit
        to_near, to_far = 1 << near - block.index, 1 << far - block.index
        if splits or left is not None:
            self.route.gathers[far] = True
        else:
            self._go_on(block, waiting | to_far)
        self._go_on(block, waiting | to_near | (to_far if splits and left is None else 0))

    def _go_on(self, block: Block, stops: int) -> None:
        first = _first_of(stops)
        self.route.waiting[block.index + first] |= stops >> first ^ 1


def _has_only_scalar_outputs(assembly: Value) -> bool:
    """A boolean in SGPRs is a lane mask."""
    assert assembly.site is not None
    if assembly.type is types.I1 or types.I1 in assembly.type.members:
        return False
    outputs = [each.lstrip("=&") for each in assembly.site.constraints.split(",") if each.startswith("=")]
    return all(each.startswith(("s", "r", "{s", "{m0", "{vcc", "{exec")) for each in outputs)


def is_read_only(load: Value) -> bool:
    """Whether nothing writes what the load reads before it, so that the scalar cache may serve it."""
    if load.flags & (ops.VOLATILE | ops.MONOTONIC):
        return False
    space = load.args[0].type.space
    if space == types.GLOBAL:
        return load.flags & (ops.INVARIANT | ops.NOCLOBBER) != 0
    return space in (types.CONSTANT, types.CONSTANT_32BIT)


def _hold_values_used_after_loops(function: Function) -> None:
    holds: dict[Value, Value] = {}
    for block in function.blocks:
        for value in block.phis + block.values:
            for index, arg in enumerate(value.args):
                home = arg.block
                if home is not None and divergent_loop_left(home, block) is not None:
                    if arg not in holds:
                        holds[arg] = Value(ops.HOLD, arg.type, [arg], 0, 0, arg.position)
                    value.args[index] = holds[arg]
    for held, hold in holds.items():
        home = hold.block = held.block
        assert home is not None
        hold.level = DIVERGENT
        home.values.insert(0 if held.op == ops.PHI else len(home.values) - 1, hold)
