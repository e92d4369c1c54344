"""Exports, the interpolation of a pixel's attributes, and the lanes that a shader runs."""

from wavec.backend.expand.quads import KEEP_LANES, LIVE_AT_START, NULL_TARGET
from wavec.backend.legalise.arithmetic import as_type, first_opcode, register_type
from wavec.backend.legalise.lanes import lanes_may_have_parted, lanes_of
from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering
from wavec.backend.legalise.parts import joined, whole
from wavec.ir import ops
from wavec.ir.types import VOID
from wavec.ir.values import DIVERGENT, SCALAR, Value
from wavec.isa.instruction import Instruction
from wavec.mir.function import SHADER
from wavec.native import Final
from wavec.optimise.builder import word

_NO_WAIT: Final = 7  # in wait_exp


def _has_target(b: Lowering, target: int) -> bool:
    generation = b.chip.generation
    if target >= 32:  # parameters
        return target < 64 and generation < 11
    return target <= 9 or 12 <= target <= 15 or generation >= {16: 10, 20: 10, 21: 11, 22: 11}.get(target, 99)


def _export(b: Lowering, call: Value, args: list[Value]) -> Value:
    template, target, enabled = b.instruction(first_opcode(b, call, ["exp"])), args[0].imm, args[1].imm
    is_compressed, is_for_row = call.text.endswith(".compr"), call.text.endswith(".row")
    if not _has_target(b, target):
        b.refuse(f"export target {target}")
    if (is_compressed and b.chip.generation >= 11) or (is_for_row and b.chip.generation < 11):
        b.refuse(f"llvm.{call.text}")
    if target == NULL_TARGET and b.chip.generation >= 11:  # an empty export of the first colour took its place
        target = enabled = 0
    template.fields = {"target": target, "done": args[-2].imm, "compr": int(is_compressed), "row_en": int(is_for_row)}
    template.fields["vm"] = args[-1].imm if b.chip.generation < 11 else 0
    masks = [3, 12, 0, 0] if is_compressed else [1, 2, 4, 8]
    sources = [whole(b, args[2 + index]) if enabled & mask else NO_OPERAND for index, mask in enumerate(masks)]
    return b.issue(template, VOID, sources + ([args[-1]] if is_for_row else []), ops.WRITES)


def _attribute(b: Lowering, channel: Value, number: Value, is_high: int = 0) -> Value:
    if number.imm > 32:
        b.refuse(f"attribute {number.imm}")
    return word(number.imm | (channel.imm & 3) << 6 | is_high << 8)


def _for_each_pixel(b: Lowering, call: Value, template: Instruction, sources: list[Value]) -> Value:
    result = b.issue(template, register_type(call.type), sources, call.flags)
    result.level = DIVERGENT
    return as_type(b, call.type, result)


def _interpolate(b: Lowering, call: Value, args: list[Value]) -> Value:
    """Up to gfx10. The last argument is for M0, and says where the attributes are in LDS."""
    step = call.text.removeprefix("amdgcn.interp.")
    if step == "mov":
        if args[0].imm > 2:
            b.refuse(f"interpolation parameter {args[0].imm}")
        name, sources = "v_interp_mov_f32", [args[0], _attribute(b, args[1], args[2])]
    elif step == "p1":
        name, sources = "v_interp_p1_f32", [args[0], _attribute(b, args[1], args[2])]
        if b.chip.has_16_lds_banks:  # it runs in two steps there, so its result must not take its source's register
            name, sources = name + "_tied", [*sources, word(0)]
    elif step == "p2":
        name, sources = "v_interp_p2_f32", [args[1], _attribute(b, args[2], args[3]), args[0]]
    elif step == "p2.f16":
        name, sources = "v_interp_p2_f16", [_attribute(b, args[2], args[3], args[4].imm), args[1], args[0]]
    else:
        name, sources = "v_interp_p1ll_f16", [_attribute(b, args[1], args[2], args[3].imm), args[0]]
        if b.chip.has_16_lds_banks:
            first = [word(2), _attribute(b, args[1], args[2]), args[-1]]
            name, sources = (
                "v_interp_p1lv_f16",
                [*sources, _for_each_pixel(b, call, b.instruction("v_interp_mov_f32"), first)],
            )
    return _for_each_pixel(b, call, b.instruction(first_opcode(b, call, [name])), [*sources, args[-1]])


def _interpolate_in_registers(b: Lowering, call: Value, args: list[Value]) -> Value:
    step = call.text.removeprefix("amdgcn.interp.").removeprefix("inreg.")
    if b.chip.generation < 11:
        b.refuse(f"llvm.{call.text}")
    template = b.instruction(f"v_interp_{step.replace('.', '_')}_f32")
    template.fields = {"wait_exp": _NO_WAIT}
    if len(args) > 3 and args[3].imm:
        if "rtz" in step and not b.chip.has_true16_syntax:  # llvm-mc rejects our spelling of it
            b.refuse(f"llvm.{call.text} of an upper half")
        template.op_sel = 5 if step.startswith("p10") else 1
    return _for_each_pixel(b, call, template, args[:3])


def _load_parameter(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, [call.text.removeprefix("amdgcn.").replace(".", "_")]))
    if lanes_may_have_parted(b):  # it writes whole quads, and so might overwrite the values of lanes that wait
        b.refuse(f"llvm.{call.text} after a divergent branch")
    if call.type.bits != 32:
        b.refuse(f"llvm.{call.text} of {call.type.name}")
    return _for_each_pixel(b, call, template, args if len(args) == 1 else [_attribute(b, args[0], args[1]), args[2]])


def _live_at_start(b: Lowering, call: Value, args: list[Value]) -> Value:
    first = b.interface.live_lanes = b.interface.first_free_sgpr()
    return lanes_of(b, joined(b, [b.register_input(first + index) for index in range(b.chip.mask_words)]))


def _keep_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.effect(f"s_and_saveexec_b{b.chip.wave_size}", args)


def _start_with_lanes(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.output.kind != SHADER or lanes_may_have_parted(b):
        b.refuse(f"llvm.{call.text} other than at the start of a shader")
    if len(args) == 1:
        b.interface.initial_lanes = args[0].imm
    elif args[0].op == ops.INPUT and args[0].level == SCALAR:
        b.interface.lane_count_input, b.interface.lane_count_shift = args[0].imm, args[1].imm & 31
    else:
        b.refuse("a number of lanes that is no scalar argument")
    return NO_OPERAND


def _in_quads(b: Lowering, call: Value, args: list[Value]) -> Value:
    if call.text != "amdgcn.softwqm" and b.output.kind != SHADER:
        b.refuse(f"llvm.{call.text} outside a shader")
    return args[0]


HANDLERS: Final[dict[str, Handler]] = {
    KEEP_LANES: _keep_lanes,
    LIVE_AT_START: _live_at_start,
    "amdgcn.init.exec": _start_with_lanes,
    "amdgcn.softwqm": _in_quads,
    "amdgcn.wqm": _in_quads,
    "amdgcn.exp": _export,
    "amdgcn.interp": _interpolate,
    "amdgcn.interp.inreg": _interpolate_in_registers,
    "amdgcn.interp.p10.rtz": _interpolate_in_registers,
    "amdgcn.interp.p2.rtz": _interpolate_in_registers,
    "amdgcn.lds.direct.load": _load_parameter,
    "amdgcn.lds.param.load": _load_parameter,
}
