"""The expansions that have to know which values differ between lanes: atomics, and waterfall loops."""

from wavec.backend.expand.atomics import expand_atomic, is_one_instruction
from wavec.backend.expand.cursor import Cursor, Expansion, replace_all
from wavec.backend.expand.fat_pointers import expand_fat_access, hides_its_resource
from wavec.backend.expand.waterfall import with_uniform_arguments
from wavec.backend.expand.wave_atomics import combine_in_wave, is_worth_combining
from wavec.backend.expand.wave_reduce import WAVE_REDUCE, expand_wave_reduce
from wavec.backend.expand.whole_wave import WHOLE_WAVE, expand_whole_wave
from wavec.backend.forms.buffer_calls import BUFFER_FAMILIES, BufferCall
from wavec.backend.forms.image_calls import IMAGE_FAMILY, ImageCall
from wavec.ir import ops, types
from wavec.ir.dead import remove_dead_values
from wavec.ir.module import Function, Module
from wavec.ir.values import DIVERGENT, SCALAR, Block, Value, constant
from wavec.native import Final
from wavec.target import Target

_OTHER_CALLS: Final = ("amdgcn.load.to.lds", WAVE_REDUCE, *WHOLE_WAVE)


def expand_by_divergence(module: Module, function: Function, target: Target) -> bool:
    """Says whether it changed the function, which then has to be normalised and analysed again."""
    candidates = [
        (value, block)
        for block in function.blocks
        for value in block.values
        if ops.ALLOCA <= value.op <= ops.INTRINSIC and _is_candidate(value)
    ]
    if not candidates:
        return False
    remove_dead_values(function)  # an atomic whose result is not used has more forms
    cursor = Cursor(module, function, target)
    wanted: dict[Value, Expansion] = {}
    for value, block in candidates:
        expansion = _expansion_of(cursor, value, block)
        if expansion is not None:
            wanted[value] = expansion
    if wanted:
        replace_all(cursor, wanted)
        _forget_divergence(function)
    return bool(wanted)


def _is_candidate(value: Value) -> bool:
    if value.op == ops.ALLOCA or value.op == ops.CALL:
        return value.args[0].level == DIVERGENT
    if value.op <= ops.STORE:
        return value.args[0].type.space >= types.BUFFER_POINTER
    return value.op <= ops.CMPXCHG or bool(_scalar_arguments(value)) or value.text.startswith(_OTHER_CALLS)


def _scalar_arguments(call: Value) -> list[int]:
    """The places of the arguments that the hardware takes only from scalar registers."""
    if call.op != ops.INTRINSIC:
        return [0] if call.op == ops.CALL else []
    if call.text.startswith(BUFFER_FAMILIES):
        form = BufferCall(call)
        return [form.resource, form.scalar_offset]
    if call.text.startswith(IMAGE_FAMILY):
        return ImageCall(call).scalar_arguments()
    return [0] if call.text == "amdgcn.s.buffer.load" else []


def _expansion_of(c: Cursor, value: Value, block: Block) -> Expansion | None:
    if value.op == ops.ALLOCA:
        return _for_the_greediest_lane
    if value.op == ops.INTRINSIC and value.text.startswith(WAVE_REDUCE):
        return expand_wave_reduce
    if value.op == ops.INTRINSIC and value.text in WHOLE_WAVE:
        return expand_whole_wave
    if any(value.args[place].level == DIVERGENT for place in _scalar_arguments(value)):
        return _in_waterfall
    if hides_its_resource(value.args[0]) and not value.text.startswith(BUFFER_FAMILIES):
        return expand_fat_access
    is_atomic = value.op in (ops.ATOMIC, ops.CMPXCHG)
    if (is_atomic or value.text.startswith(BUFFER_FAMILIES)) and is_worth_combining(c, value, block):
        return combine_in_wave
    return expand_atomic if is_atomic and not is_one_instruction(c, value) else None


def _for_the_greediest_lane(c: Cursor, alloca: Value) -> Value:
    """All lanes share the stack pointer. Each round raises the size to that of a lane which wants more."""
    wanted, mask = alloca.args[0], types.integer(c.chip.wave_size)
    first = c.intrinsic("amdgcn.readfirstlane", types.I32, [wanted], ops.CONVERGENT)
    header = c.begin_loop()
    size = c.phi([first])
    greedier = c.intrinsic("amdgcn.ballot", mask, [c.compare(ops.ULT, size, wanted)], ops.CONVERGENT)
    lane = c.resize(c.emit(ops.CTTZ, mask, [greedier]), types.I32)
    size.args.append(c.intrinsic("amdgcn.readlane", types.I32, [wanted, lane], ops.CONVERGENT))
    c.end_loop(header, c.compare(ops.EQ, greedier, constant(mask, 0)))
    return c.emit(ops.ALLOCA, alloca.type, [size], alloca.imm)


def _in_waterfall(c: Cursor, call: Value) -> Value:
    return with_uniform_arguments(c, call, _scalar_arguments(call))


def _forget_divergence(function: Function) -> None:
    for block in function.blocks:
        for value in block.phis + block.values:
            value.level = SCALAR
            if value.op == ops.HOLD:
                value.forward = value.args[0]
    function.apply_forwards()
