"""Intrinsics that move data between lanes, or depend on which lanes are active.

All of them are issued, never made as pure values, so nothing shares them between blocks or moves them.
"""

from wavec.backend.expand.whole_wave import ADD_ALL_LANES, BROADCAST, SET_INACTIVE
from wavec.backend.legalise.lowering import Handler, Lowering, legal_type
from wavec.backend.legalise.parts import composite, flatten, from_words, unflatten, whole, words_of
from wavec.ir import ops
from wavec.ir.types import I1, I32, I64, integer
from wavec.ir.values import DIVERGENT, SCALAR, Value, constant, undef
from wavec.isa.instruction import Instruction
from wavec.mir.function import CALLABLE
from wavec.native import Final
from wavec.optimise.builder import word
from wavec.optimise.intrinsics import bound_lane_count

# The texts of values that selection writes out, since only it knows where a mask is and how it was made.
BALLOT: Final = "ballot"
LANES_OF: Final = "lanes.of"

_INTEGER_TESTS: Final = {
    ops.EQ: "eq_u",
    ops.NE: "ne_u",
    ops.ULT: "lt_u",
    ops.ULE: "le_u",
    ops.SLT: "lt_i",
    ops.SLE: "le_i",
}

# The DPP controls that gfx10 dropped (wave shifts and row broadcasts) and those that it added (row_share, row_xmask).
_WAVE_WIDE_CONTROLS: Final = (0x130, 0x134, 0x138, 0x13C, 0x142, 0x143)
_ROW_SHARE: Final = 0x150
_ROW_XMASK: Final = 0x160


def per_lane(b: Lowering, template: Instruction, args: list[Value]) -> Value:
    """A word that differs between lanes whatever its sources are."""
    result = b.issue(template, I32, args, ops.CONVERGENT)
    result.level = DIVERGENT
    return result


def _words(b: Lowering, value: Value) -> list[Value]:
    return [words_of(b, part)[0] for part in flatten(b, value)]


def _result(b: Lowering, call: Value, like: Value, words: list[Value]) -> Value:
    """The inverse of `_words`."""
    parts = flatten(b, like)
    return unflatten(b, legal_type(call.type), [from_words(b, parts[n].type, [words[n]]) for n in range(len(words))])


def ballot(b: Lowering, vote: Value) -> Value:
    """The active lanes in which `vote` holds, as an integer as wide as the wave."""
    type = integer(b.chip.wave_size)
    if vote.op <= ops.UNDEF and not vote.imm:
        return constant(type, 0)
    mask = Value(ops.INTRINSIC, type, [vote], 0, ops.CONVERGENT, b.position)
    mask.text = BALLOT
    return b.append(mask)


def lanes_of(b: Lowering, mask: Value) -> Value:
    """The inverse of `ballot`."""
    mask = _resized(b, mask, b.chip.wave_size)
    if mask.op == ops.CONST and mask.imm in (0, mask.type.mask):
        return constant(I1, mask.imm)
    vote = Value(ops.INTRINSIC, I1, [whole(b, mask)], 0, ops.CONVERGENT, b.position)
    vote.text, vote.level = LANES_OF, DIVERGENT
    return b.append(vote)


def _resized(b: Lowering, value: Value, bits: int) -> Value:
    return b.convert(ops.ZEXT if bits > value.type.bits else ops.TRUNC, integer(bits), value)


def _ballot(b: Lowering, call: Value, args: list[Value]) -> Value:
    return _resized(b, ballot(b, args[0]), call.type.bits)


def _inverse_ballot(b: Lowering, call: Value, args: list[Value]) -> Value:
    return lanes_of(b, args[0])


def _compare_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    op = ops.PREDICATES.get(args[2].imm, 0)
    if not op or (abs(op) <= ops.SLE) != (call.text == "amdgcn.icmp"):
        return undef(call.type)
    x, y = (args[0], args[1]) if op > 0 else (args[1], args[0])
    name = f"v_cmp_{_INTEGER_TESTS.get(abs(op), '')}{x.type.bits}"
    if x.level == y.level == SCALAR and b.has(name):  # one step, where the scalar unit takes two
        return _ballot(b, call, [b.machine(name, I1, [whole(b, x), whole(b, y)])])
    return _ballot(b, call, [b.compare(abs(op), x, y)])


def _read_lane(b: Lowering, call: Value, args: list[Value]) -> Value:
    """Also readfirstlane, which has no lane number."""
    name = "v_readlane_b32" if len(args) > 1 else "v_readfirstlane_b32"
    lane = [_lane_number(b, number) for number in args[1:]]
    words: list[Value] = []
    for part in _words(b, args[0]):
        read = part if part.level == SCALAR else b.issue(b.instruction(name), I32, [part, *lane], ops.CONVERGENT)
        if not lane:  # a lane that is named may be inactive, and hold anything
            read.zeros, read.ones = part.zeros, part.ones
        words.append(read)
    return _result(b, call, args[0], words)


def _lane_number(b: Lowering, lane: Value) -> Value:
    return word(lane.imm & (b.chip.wave_size - 1)) if lane.op == ops.CONST else lane


def _write_lane(b: Lowering, call: Value, args: list[Value]) -> Value:
    lane, new, old = _lane_number(b, args[1]), _words(b, args[0]), _words(b, args[2])
    if lanes_may_have_parted(b):  # the lane may be elsewhere, with another value in the same register
        type = integer(b.chip.wave_size)
        number = b.convert(ops.ZEXT, type, b.with_constant(ops.AND, lane, type.bits - 1))
        chosen = lanes_of(b, b.binary(ops.SHL, constant(type, 1), number))
        return _result(b, call, args[0], [b.select(chosen, new[n], old[n]) for n in range(len(new))])
    words: list[Value] = []
    for index in range(len(new)):
        words.append(per_lane(b, b.instruction("v_writelane_b32"), [new[index], lane, old[index]]))
    return _result(b, call, args[0], words)


def lanes_may_have_parted(b: Lowering) -> bool:
    """Whether some of the lanes that the function started with may be waiting elsewhere."""
    if b.block.loop is None and b.block.dominates(b.function.blocks[-1]):
        return False
    if any(loop.divergent for loop in b.function.loops):
        return True
    return any(block.values[-1].level == DIVERGENT for block in b.function.blocks[: b.block.index])


def _count_lower_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    half = call.text[-2:]
    if half == "hi" and b.chip.wave_size == 32:
        return args[1]
    count = per_lane(b, b.instruction(f"v_mbcnt_{half}_u32_b32"), args)
    bound_lane_count(count, half, b.chip.wave_size)
    return count


def _dpp_move(b: Lowering, fields: dict[str, int], source: Value, old: Value) -> Value:
    template = b.instruction("v_mov_b32" if old.op == ops.UNDEF else "v_mov_b32_tied")
    template.fields = fields.copy()
    return per_lane(b, template, [source] if old.op == ops.UNDEF else [source, old])


def _has_control(b: Lowering, control: int) -> bool:
    if control in _WAVE_WIDE_CONTROLS:
        return b.chip.generation < 10
    if _ROW_SHARE <= control < _ROW_XMASK + 16:
        return b.chip.generation >= 10 or (control < _ROW_XMASK and b.chip.has_unified_registers)
    return control < 0x100 or control in (0x140, 0x141) or (control < 0x130 and control & 15 != 0)


def _update_dpp(b: Lowering, call: Value, args: list[Value]) -> Value:
    control, rows, banks, zero_fill = args[2].imm, args[3].imm & 15, args[4].imm & 15, args[5].imm
    if not b.chip.has_dpp or not _has_control(b, control):
        b.refuse(f"DPP control {control:#x}")
    sources, olds = _words(b, args[1]), _words(b, args[0])
    words: list[Value] = []
    for index in range(len(sources)):
        old = olds[index]
        # Where every lane is written, an old value of zero is what bound_ctrl gives for nothing.
        fills = rows & banks == 15 and (zero_fill != 0 or (old.op <= ops.UNDEF and old.imm == 0))
        fields = {"dpp_ctrl": control, "row_mask": rows, "bank_mask": banks, "bound_ctrl": 1 if fills else zero_fill}
        words.append(_dpp_move(b, fields, sources[index], undef(I32) if fills else old))
    return _result(b, call, args[1], words)


def _move_dpp(b: Lowering, call: Value, args: list[Value]) -> Value:
    return _update_dpp(b, call, [undef(args[0].type), *args])


def _move_dpp8(b: Lowering, call: Value, args: list[Value]) -> Value:
    if not b.chip.has_dpp8:
        b.refuse("DPP8")
    fields = {"dpp8": args[1].imm & 0xFFFFFF}
    return _result(b, call, args[0], [_dpp_move(b, fields, part, undef(I32)) for part in _words(b, args[0])])


def _permute_rows(b: Lowering, call: Value, args: list[Value]) -> Value:
    """permlane16, permlanex16 and their `.var` forms."""
    sources, olds = _words(b, args[1]), _words(b, args[0])
    words: list[Value] = []
    for index in range(len(sources)):
        template = b.instruction("v_" + call.text.removeprefix("amdgcn.").replace(".", "_") + "_b32")
        template.op_sel = args[-2].imm | args[-1].imm << 1
        old = undef(I32) if template.op_sel else olds[index]  # either bit makes every lane take a new value
        words.append(per_lane(b, template, [sources[index], *args[2:-2], old]))
    return _result(b, call, args[1], words)


def _swap_halves(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.chip.wave_size == 32:
        return args[0]
    words = [per_lane(b, b.instruction("v_permlane64_b32"), [part]) for part in _words(b, args[0])]
    return _result(b, call, args[0], words)


def _exchange_rows(b: Lowering, call: Value, args: list[Value]) -> Value:
    """The first value's odd groups of 16 or 32 lanes change places with the second's even ones.

    The chip's own instruction ties two results to two sources, which the allocator cannot express.
    """
    distance = 16 if "16" in call.text else 32
    if not b.has(f"v_permlane{distance}_swap_b32") or args[2].imm or args[3].imm:
        b.refuse(f"this form of llvm.{call.text}")
    is_odd = lanes_of(b, constant(I64, 0xFFFF0000FFFF0000 if distance == 16 else 0xFFFFFFFF00000000))
    lane = word(0)
    for half in ("lo", "hi"):
        lane = per_lane(b, b.instruction(f"v_mbcnt_{half}_u32_b32"), [word(-1), lane])
    address = b.with_constant(ops.SHL, b.with_constant(ops.XOR, lane, distance), 2)
    moved = per_lane(b, b.instruction("ds_bpermute_b32"), [address, b.select(is_odd, args[0], args[1])])
    return composite(ops.AGGREGATE, call.type, [b.select(is_odd, moved, args[0]), b.select(is_odd, args[1], moved)])


def _add_all_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.output.kind == CALLABLE or b.block.loop is not None or lanes_may_have_parted(b):
        b.refuse("whole-wave mode in a loop, under a divergent branch or in a callable function")
    size = b.chip.wave_size
    active = b.issue(b.instruction(f"s_or_saveexec_b{size}"), I1, [constant(integer(size), -1)], call.flags)
    active.level = DIVERGENT
    return active


def _broadcast(b: Lowering, call: Value, args: list[Value]) -> Value:
    words = [b.issue(b.instruction("v_mov_b32"), I32, [part], call.flags) for part in _words(b, args[0])]
    return _result(b, call, args[0], words)


def _in_active_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    return args[0]  # outside whole-wave mode, nothing sees the others


def _swizzle(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction("ds_swizzle_b32")
    template.offset = args[1].imm & 0xFFFF
    return per_lane(b, template, args[:1])


def _permute(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(call.text.removeprefix("amdgcn.").removesuffix(".b32").replace(".", "_") + "_b32")
    address = args[0]
    if address.op == ops.ADD and address.args[1].op == ops.CONST and address.args[1].imm <= 0xFFFF:
        template.offset, address = address.args[1].imm, address.args[0]
    return per_lane(b, template, [address, args[1]])


def _vote_in_quads(b: Lowering, call: Value, args: list[Value]) -> Value:
    votes = whole(b, ballot(b, args[0]))
    return lanes_of(b, b.machine(f"s_wqm_b{b.chip.wave_size}", votes.type, [votes]))


HANDLERS: Final[dict[str, Handler]] = {
    ADD_ALL_LANES: _add_all_lanes,
    BROADCAST: _broadcast,
    SET_INACTIVE: _in_active_lanes,
    "amdgcn.ballot": _ballot,
    "amdgcn.permlane16.swap": _exchange_rows,
    "amdgcn.permlane32.swap": _exchange_rows,
    "amdgcn.inverse.ballot": _inverse_ballot,
    "amdgcn.icmp": _compare_lanes,
    "amdgcn.fcmp": _compare_lanes,
    "amdgcn.readfirstlane": _read_lane,
    "amdgcn.readlane": _read_lane,
    "amdgcn.writelane": _write_lane,
    "amdgcn.mbcnt": _count_lower_lanes,
    "amdgcn.update.dpp": _update_dpp,
    "amdgcn.mov.dpp": _move_dpp,
    "amdgcn.mov.dpp8": _move_dpp8,
    "amdgcn.permlane16": _permute_rows,
    "amdgcn.permlanex16": _permute_rows,
    "amdgcn.permlane64": _swap_halves,
    "amdgcn.ds.swizzle": _swizzle,
    "amdgcn.ds.permute": _permute,
    "amdgcn.ds.bpermute": _permute,
    "amdgcn.wqm.vote": _vote_in_quads,
}
