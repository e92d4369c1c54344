"""Conversions and the lesser float intrinsics, against the interpreter."""

import numpy as np
import pytest
from support import checked, opcodes

import wavec
from wavec.ir.types import integer
from wavec.verify.interpreter.formats import BFLOAT, DOUBLE, HALF
from wavec.verify.ulps import run_lanes

FLOATS = ["half", "bfloat", "float", "double"]
CHIPS = ["gfx600", "gfx950", "gfx1100"]
WIDTHS = ["i1", "i8", "i16", "i32", "i48", "i64", "i128"]


def module(cases):
    """A function for each result type, parameter list and instruction."""
    return "\n".join(
        f"define {result} @f{index}({params}) {{\n%r = {instruction}\nret {result} %r\n}}"
        for index, (result, params, instruction) in enumerate(cases)
    )


def cast(op, source, result):
    return result, f"{source} %x", f"{op} {source} %x to {result}"


def call(name, source, result, rest=""):
    return result, f"{source} %x, i32 %n, i8 %small, i64 %large", f"call {result} @llvm.{name}({source} %x{rest})"


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("real", FLOATS)
def test_integers_to_and_from_floats(real, mcpu):
    cases = [cast(op, width, real) for op in ("uitofp", "sitofp") for width in WIDTHS]
    cases += [cast(op, real, width) for op in ("fptoui", "fptosi") for width in WIDTHS]
    cases += [call(f"fpto{sign}i.sat", real, width) for sign in "us" for width in ("i1", "i16", "i32", "i64")]
    checked(module(cases), mcpu)


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("real", FLOATS)
def test_intrinsics(real, mcpu):
    pair = f"<2 x {real}>"
    cases = [call("ldexp", real, real, rest) for rest in (", i32 %n", ", i8 %small", ", i64 %large")]
    cases += [call("powi", real, real, f", i32 {count}") for count in ("%n", 0, 5, -2)]
    cases += [call(name, real, "i64") for name in ("llround", "llrint")]
    cases += [call(name, pair, f"{{ {pair}, {pair} }}") for name in ("modf", "sincos")]
    cases += [call("frexp", pair, f"{{ {pair}, <2 x i32> }}")]
    cases += [(pair, f"{pair} %x, {pair} %y", f"{op}") for op in (
        f"frem {pair} %x, %y", f"call {pair} @llvm.copysign({pair} %x, {pair} %y)",
        f"call {pair} @llvm.fmuladd({pair} %x, {pair} %y, {pair} %x)", f"fmul {pair} %x, %y",
    )]  # fmt: skip
    checked(module(cases), mcpu)


@pytest.mark.parametrize("mcpu", CHIPS)
def test_floats_to_floats(mcpu):
    pairs = [(wide, narrow) for wide in FLOATS[2:] for narrow in FLOATS[: FLOATS.index(wide)]]
    cases = [cast("fptrunc", *pair) for pair in pairs] + [cast("fpext", *reversed(pair)) for pair in pairs]
    for direction in ("towardzero", "upward", "downward"):
        cases += [call("fptrunc.round", *pair, f', metadata !"round.{direction}"') for pair in pairs]
    checked(module([*cases, call("convert.to.fp16", "double", "i16"), call("convert.from.fp16", "i16", "float")]), mcpu)


@pytest.mark.parametrize("format", [HALF, BFLOAT], ids=["half", "bfloat"])
def test_a_double_next_to_a_tie_rounds_once(format):
    bits = np.arange(0, format.infinity - 1, 7, np.uint64)
    ties = (format.decode(bits) + format.decode(bits + 1)) / 2
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    body = f"%r = fptrunc double %x to {format.type.name}"
    assert (run_lanes(body, [format.type, DOUBLE.type], [DOUBLE.encode(x)], "gfx900") == format.encode(x)).all()


@pytest.mark.parametrize("width", [32, 64])
def test_an_integer_next_to_a_tie_of_bfloats_rounds_once(width):
    ties = [tie << place for tie in (257, 259, -257, -259) for place in range(1, width - 9)]
    n = np.array([tie + step for tie in ties for step in (-1, 0, 1)], np.int64)
    found = run_lanes(f"%r = sitofp i{width} %x to bfloat", [BFLOAT.type, integer(width)], [n], "gfx900")
    assert (found == BFLOAT.encode(BFLOAT.from_integers(n, width))).all()


@pytest.mark.parametrize(
    "case, mcpu, wanted",
    [
        (cast("sitofp", "i16", "half"), "gfx900", {"v_cvt_f16_i16": 1}),
        (cast("fptoui", "half", "i16"), "gfx900", {"v_cvt_u16_f16": 1}),
        (cast("uitofp", "i8", "float"), "gfx900", {"v_cvt_f32_ubyte0": 1}),
        (cast("fptrunc", "<2 x float>", "<2 x bfloat>"), "gfx950", {"v_cvt_pk_bf16_f32": 1}),
    ],
)
def test_one_instruction(case, mcpu, wanted):
    assert opcodes(checked(module([case]), mcpu)) == wanted


def constrained(name, result, rest):
    return module([call(f"experimental.constrained.{name}", "float", result, rest + ', metadata !"fpexcept.strict"')])


def test_constrained_operations_are_plain_ones():
    product = constrained("fmul", "float", ', float %x, metadata !"round.tonearest"')
    assert opcodes(checked(product, "gfx900")) == {"v_mul_f32": 1}
    test = checked(constrained("fcmp", "i1", ', float 2.0, metadata !"ogt"'), "gfx900")
    assert "v_cmp_lt_f32_e32 vcc, 2.0, v0" in test.assembly() or opcodes(test)["v_cmp_gt_f32"]


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1201"])
@pytest.mark.parametrize("type", ["half", "double", "<3 x float>"])
def test_dynamic_rounding_is_neither_folded_nor_moved(mcpu, type):
    suffix = {"half": "f16", "double": "f64"}.get(type, "v3f32")
    modes = 'metadata !"round.dynamic", metadata !"fpexcept.strict"'
    step = f"call {type} @llvm.experimental.constrained.fsub.{suffix}({type} %x, {type} zeroinitializer, {modes})"
    alone = f"define {type} @f({type} %x) strictfp {{\n%r = {step}\nCHANGE\nret {type} %r\n}}"
    assert any(name.startswith("v_add_") for name in opcodes(checked(alone.replace("CHANGE", ""), mcpu)))
    text = wavec.compile(alone.replace("CHANGE", "call void @llvm.set.rounding(i32 0)"), mcpu).assembly()
    assert text.rindex("v_add_") < text.index("s_setreg")


def test_another_rounding_mode_is_refused():
    with pytest.raises(wavec.CompileError, match=r"constrained\.sqrt with round\.upward"):
        wavec.compile(constrained("sqrt", "float", ', metadata !"round.upward"'), mcpu="gfx900")
