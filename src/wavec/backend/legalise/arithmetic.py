"""Intrinsics that name one of the chip's arithmetic instructions."""

from wavec.backend.legalise.lowering import Handler, Lowering
from wavec.backend.legalise.parts import composite, from_words, whole, words_of
from wavec.ir import ops
from wavec.ir.types import F32, F64, FLOAT, I1, I32, Type, integer
from wavec.ir.values import SCALAR, Value, constant
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import PACKED
from wavec.native import Final
from wavec.optimise.builder import word

# The opcodes take the intrinsic's arguments in order. `{}` is the width of the first. The first that the chip has wins.
_OPCODES: Final = {
    "alignbyte": "v_alignbyte_b32",
    "ashr.pk.i8.i32": "v_ashr_pk_i8_i32",
    "ashr.pk.u8.i32": "v_ashr_pk_u8_i32",
    "cos": "v_cos_f{}",
    "cubeid": "v_cubeid_f32",
    "cubema": "v_cubema_f32",
    "cubesc": "v_cubesc_f32",
    "cubetc": "v_cubetc_f32",
    "cvt.off.f32.i4": "v_cvt_off_f32_i4",
    "cvt.pk.i16": "v_cvt_pk_i16_i32",
    "cvt.pk.u16": "v_cvt_pk_u16_u32",
    "cvt.pk.u8.f32": "v_cvt_pk_u8_f32",
    "cvt.pknorm.i16": "v_cvt_pk_norm_i16_f32",
    "cvt.pknorm.u16": "v_cvt_pk_norm_u16_f32",
    "div.fixup": "v_div_fixup_f{}",
    "div.fmas": "v_div_fmas_f{}",
    "dot4.f32.bf8.bf8": "v_dot4_f32_bf8_bf8",
    "dot4.f32.bf8.fp8": "v_dot4_f32_bf8_fp8",
    "dot4.f32.fp8.bf8": "v_dot4_f32_fp8_bf8",
    "dot4.f32.fp8.fp8": "v_dot4_f32_fp8_fp8",
    "exp2": "v_exp_f{}",
    "fdot2.bf16.bf16": "v_dot2_bf16_bf16",
    "fdot2.f16.f16": "v_dot2_f16_f16",
    "fma.legacy": "v_fma_dx9_zero_f32",
    "fmad.ftz": "v_mad_f{}",
    "fmul.legacy": "v_mul_dx9_zero_f32",
    "fract": "v_fract_f{}",
    "frexp.exp": "v_frexp_exp_i32_f{} v_frexp_exp_i16_f{}",
    "frexp.mant": "v_frexp_mant_f{}",
    "lerp": "v_lerp_u8",
    "log": "v_log_f{}",
    "log.clamp": "v_log_clamp_f{}",
    "mqsad.pk.u16.u8": "v_mqsad_pk_u16_u8",
    "mqsad.u32.u8": "v_mqsad_u32_u8",
    "msad.u8": "v_msad_u8",
    "mulhi.i24": "v_mul_hi_i32_i24",
    "mulhi.u24": "v_mul_hi_u32_u24",
    "perm": "v_perm_b32",
    "prng.b32": "v_prng_b32",
    "qsad.pk.u16.u8": "v_qsad_pk_u16_u8",
    "rcp": "v_rcp_f{}",
    "rcp.legacy": "v_rcp_legacy_f32",
    "rsq": "v_rsq_f{}",
    "rsq.legacy": "v_rsq_legacy_f32",
    "sad.hi.u8": "v_sad_hi_u8",
    "sad.u16": "v_sad_u16",
    "sad.u8": "v_sad_u8",
    "sin": "v_sin_f{}",
    "sqrt": "v_sqrt_f{}",
    "trig.preop": "v_trig_preop_f{}",
}
# Two factors, an addend and the clamp bit. An `iu` opcode reads a factor as signed if its neg bit is set.
_DOT_PRODUCTS: Final = {
    "fdot2": "v_dot2_f32_f16",
    "fdot2.f32.bf16": "v_dot2_f32_bf16",
    "fdot2c.f32.bf16": "v_dot2_f32_bf16",
    "sdot2": "v_dot2_i32_i16",
    "sdot4": "v_dot4_i32_i8 v_dot4_i32_iu8",
    "sdot8": "v_dot8_i32_i4 v_dot8_i32_iu4",
    "sudot4": "v_dot4_i32_iu8",
    "sudot8": "v_dot8_i32_iu4",
    "udot2": "v_dot2_u32_u16",
    "udot4": "v_dot4_u32_u8",
    "udot8": "v_dot8_u32_u4",
}


def first_opcode(b: Lowering, call: Value, names: list[str]) -> str:
    for name in names:
        if b.has(name):
            return name
    return b.refuse(f"llvm.{call.text}")


def register_type(type: Type) -> Type:
    """The legal type of an instruction's result that holds a `type`."""
    return type if type.kind == FLOAT else integer(32 * type.words)


def as_type(b: Lowering, type: Type, result: Value) -> Value:
    return result if result.type is type else from_words(b, type, words_of(b, result))


def issue_as(b: Lowering, template: Instruction, type: Type, args: list[Value]) -> Value:
    """An instruction with modifiers, on values of any type."""
    return as_type(b, type, b.issue(template, register_type(type), [whole(b, arg) for arg in args]))


def _opcode_in(table: dict[str, str], b: Lowering, call: Value) -> str:
    type = call.args[0].type
    names = table.get(call.text.removeprefix("amdgcn."), "")
    if "{}" in names and (type.kind != FLOAT or type.name == "bfloat"):
        b.refuse(f"llvm.{call.text} of {type.name}")
    return first_opcode(b, call, names.replace("{}", str(type.bits)).split())


def _one_opcode(b: Lowering, call: Value, args: list[Value]) -> Value:
    name = _opcode_in(_OPCODES, b, call)
    if b.opcode(name).flags & PACKED:
        template = b.instruction(name)
        template.op_sel_hi = 7
        return issue_as(b, template, call.type, args)
    result = b.machine(name, register_type(call.type), [whole(b, arg) for arg in args])
    if name == "v_frexp_exp_i16_f16":
        result = b.make(ops.SBFE, I32, [result, word(0), word(16)])
    return as_type(b, call.type, result)


def _dot_product(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(_opcode_in(_DOT_PRODUCTS, b, call))
    template.clamp = args[-1].imm != 0
    template.op_sel_hi = 7 if template.opcode.flags & PACKED else 0
    if len(args) == 6:
        template.neg = args[0].imm | args[2].imm << 1
        return issue_as(b, template, call.type, [args[1], args[3], args[4]])
    template.neg = 3 if "_iu" in template.opcode.name else 0
    return issue_as(b, template, call.type, args[:3])


def _classify(b: Lowering, call: Value, args: list[Value]) -> Value:
    if args[1].op == ops.CONST:
        return b.make(ops.FCLASS, I1, [args[0], word(args[1].imm & 0x3FF)])
    return b.machine(first_opcode(b, call, [f"v_cmp_class_f{args[0].type.bits}"]), I1, args)


def _scale_for_division(b: Lowering, call: Value, args: list[Value]) -> Value:
    type = args[0].type
    name = first_opcode(b, call, [f"v_div_scale_f{type.bits}"])
    sources = [args[0] if args[2].imm else args[1], args[1], args[0]]
    results = [b.machine(name, type, sources.copy()), b.machine(name, I1, sources, 1)]
    return composite(ops.AGGREGATE, call.type, results)


def _clamped_rsq(b: Lowering, call: Value, args: list[Value]) -> Value:
    type = call.type
    if b.has(f"v_rsq_clamp_f{type.bits}"):
        return b.machine(f"v_rsq_clamp_f{type.bits}", type, args)
    if type is not F32 and type is not F64:
        b.refuse(f"llvm.{call.text} of {type.name}")
    largest = 0x7F7FFFFF if type is F32 else 0x7FEFFFFFFFFFFFFF
    below = b.binary(ops.MINNUM, b.machine(f"v_rsq_f{type.bits}", type, args), constant(type, largest))
    return b.binary(ops.MAXNUM, below, constant(type, largest | 1 << (type.bits - 1)))


def _fast_division(b: Lowering, call: Value, args: list[Value]) -> Value:
    """A huge divisor is scaled down, as its reciprocal would be flushed."""
    is_huge = b.compare(ops.FOLT, constant(F32, 0x6F800000), b.unary(ops.FABS, args[1]))  # 2**96
    scale = b.select(is_huge, constant(F32, 0x2F800000), constant(F32, 0x3F800000))  # 2**-32 or 1
    inverse = b.machine("v_rcp_f32", F32, [b.binary(ops.FMUL, args[1], scale)])
    return b.binary(ops.FMUL, scale, b.binary(ops.FMUL, args[0], inverse))


def _bit_field(b: Lowering, call: Value, args: list[Value]) -> Value:
    is_signed = call.text == "amdgcn.sbfe"
    if call.type is not I32:
        b.refuse(f"llvm.{call.text} of {call.type.name}")
    start, width = args[1].imm & 31, args[2].imm & 31
    if args[2].op == ops.CONST and width == 0:
        return word(0)
    if args[1].op != ops.CONST or args[2].op != ops.CONST:
        return b.machine("v_bfe_i32" if is_signed else "v_bfe_u32", I32, args)
    return b.make(ops.SBFE if is_signed else ops.UBFE, I32, [args[0], word(start), word(min(width, 32 - start))])


def _multiply_24(b: Lowering, call: Value, args: list[Value]) -> Value:
    sign = call.text[-3]
    names = [f"v_mul_{sign}32_{sign}24", f"v_mul_hi_{sign}32_{sign}24"]
    if call.type.bits not in (32, 64):
        b.refuse(f"llvm.{call.text} of {call.type.name}")
    return from_words(b, call.type, [b.machine(name, I32, args.copy()) for name in names[: call.type.words]])


def _leading_sign_bits(b: Lowering, call: Value, args: list[Value]) -> Value:
    if call.type is not I32:
        b.refuse(f"llvm.{call.text} of {call.type.name}")
    return b.machine("s_cls_i32" if args[0].level == SCALAR else "v_cls_i32", I32, args)


def _three_way_logic(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, ["v_bitop3_b32"]))
    template.fields = {"bitop3": args[3].imm & 0xFF}
    return issue_as(b, template, call.type, args[:3])


HANDLERS: Final[dict[str, Handler]] = {
    **{"amdgcn." + name: _one_opcode for name in _OPCODES},
    **{"amdgcn." + name: _dot_product for name in _DOT_PRODUCTS},
    "amdgcn.bitop3": _three_way_logic,
    "amdgcn.class": _classify,
    "amdgcn.div.scale": _scale_for_division,
    "amdgcn.fdiv.fast": _fast_division,
    "amdgcn.mul": _multiply_24,
    "amdgcn.rsq.clamp": _clamped_rsq,
    "amdgcn.sbfe": _bit_field,
    "amdgcn.sffbh": _leading_sign_bits,
    "amdgcn.ubfe": _bit_field,
}
