"""Fusing and regrouping: what is chosen, what needs permission, and that the code gives the right result."""

import pytest
from float_cases import FLUSH, chosen, function
from support import GENERATIONS, checked, instructions

from wavec.cli.main import run_command

SUM = "%p = fmul {0} T %a, %b; %r = fadd {0} T %p, %c"
FREE = "reassoc contract"
HALVES = "half %a, half %b, half %c, half %d, float %e, float %f, float %g"
APART = ["v_add_f32", "v_mul_f32"]


@pytest.mark.parametrize("mcpu", GENERATIONS)
def test_contract_fuses_where_fma_is_fast(mcpu):
    slow = mcpu in ("gfx700", "gfx803")
    assert chosen(mcpu, "float", SUM.format("contract")) == (APART if slow else ["v_fma_f32"])
    assert chosen(mcpu, "double", SUM.format("contract")) == ["v_fma_f64"]


@pytest.mark.parametrize("mcpu", GENERATIONS)
def test_mad_needs_no_flag_but_flushed_denormals(mcpu):
    has_mad = mcpu not in ("gfx942", "gfx1030", "gfx1100", "gfx1201")
    assert chosen(mcpu, "float", SUM.format("")) == APART
    assert chosen(mcpu, "float", SUM.format(""), FLUSH) == (["v_mad_f32"] if has_mad else APART)


def test_permission_from_attributes_and_the_command_line():
    assert chosen("gfx1030", "float", SUM.format(""), '"unsafe-fp-math"="true"') == ["v_fma_f32"]
    assert chosen("gfx1030", "float", SUM.format(""), fp_contract="fast") == ["v_fma_f32"]
    either = "%r = call @fmuladd(T %a, T %b, T %c)"
    assert chosen("gfx1030", "float", either) == ["v_fma_f32"]
    assert chosen("gfx1030", "float", either, fp_contract="off") == APART
    assert chosen("gfx1030", "float", "%p = fmul T %a, %b; %r = fadd contract T %p, %c") == APART


@pytest.mark.parametrize(("mcpu", "kind"), [("gfx803", "v_mad_f32"), ("gfx900", "v_mad_f32"), ("gfx1010", "v_fma_f32")])
@pytest.mark.parametrize("inner", ["fma", "fmuladd"])
@pytest.mark.parametrize("last", ["fadd {} T %s, %e", "fadd {} T %e, %s", "fsub {} T %s, %e", "fsub nsz {} T %e, %s"])
def test_regrouping(mcpu, kind, inner, last):
    body = f"%p = fmul contract T %c, %d; %s = call {FREE} @{inner}(T %a, T %b, T %p); %r = {last.format(FREE)}"
    assert chosen(mcpu, "float", body, FLUSH) == [kind, kind]


def test_regrouping_takes_a_mad_that_was_formed_first():
    body = f"%p = fmul contract T %c, %d; %q = fmul T %a, %b; %s = fadd T %q, %p; %r = fadd {FREE} T %s, %e"
    assert chosen("gfx900", "float", body, FLUSH) == ["v_mad_f32"] * 2


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("%r = fadd contract T %s, %e", "needs reassoc"),
        ("%r = fadd reassoc T %s, %e", "needs contract"),
        (f"%r = fsub {FREE} T %e, %s", "needs nsz"),
        (f"%t = fadd {FREE} T %s, %e; %r = fmul T %t, %p", "the product has two users"),
        (f"%t = fadd {FREE} T %s, %e; %r = fmul T %t, %s", "has two users"),
    ],
)
def test_regrouping_is_refused_with_a_reason(rest, reason, tmp_path, capsys):
    body = f"%p = fmul contract T %c, %d; %s = call @fma(T %a, T %b, T %p); {rest}"
    assert chosen("gfx1030", "float", body).count("v_fma_f32") == 1
    source = tmp_path / "k.ll"
    source.write_text(function("float", body))
    run_command(["compile", str(source), "-mcpu=gfx1030", "--remarks", "-o", str(tmp_path / "k.s")])
    assert reason in capsys.readouterr().err


def test_a_shared_product_fuses_only_if_it_then_goes():
    shared = "%p = fmul contract T %a, %b; %s = fadd contract T %p, %c; %t = {}; %r = fmul T %s, %t"
    assert chosen("gfx1030", "float", shared.format("fsub contract T %d, %p")) == ["v_fma_f32"] * 2 + ["v_mul_f32"]
    assert "v_fma_f32" not in chosen("gfx1030", "float", shared.format("fadd T %d, %p"))


@pytest.mark.parametrize(
    ("mcpu", "mix"), [("gfx900", "v_mad_mix_f32"), ("gfx90a", "v_fma_mix_f32"), ("gfx1201", "v_fma_mix_f32")]
)
@pytest.mark.parametrize("last", ["fadd {} T %s, %e", "fsub {} T %s, %e", "fsub nsz {} T %e, %s"])
def test_regrouping_through_extensions(mcpu, mix, last):
    start, end = "%p = fmul contract half %c, %d", "%r = " + last.format(FREE)
    attribute = FLUSH if mcpu == "gfx900" else '"denormal-fp-math-f32"="preserve-sign"'
    around_product = f"{start}; %x = fpext half %p to T; %s = call {FREE} @fma(T %f, T %g, T %x); {end}"
    assert chosen(mcpu, "float", around_product, attribute, HALVES) == [mix.replace("_mix", ""), mix]
    inner = f"%x = call {FREE} half @llvm.fma.f16 (half %a, half %b, half %p)"
    assert chosen(mcpu, "float", f"{start}; {inner}; %s = fpext half %x to T; {end}", attribute, HALVES) == [mix, mix]


def test_extended_forms_are_not_regrouped_without_flags():
    body = "%p = fmul half %c, %d; %x = fpext half %p to T; %s = call @fma(T %f, T %g, T %x); %r = fadd T %s, %e"
    assert chosen("gfx1030", "float", body, params=HALVES) == ["v_add_f32", "v_fma_mix_f32", "v_mul_f16"]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1030", "gfx1100"])
@pytest.mark.parametrize("operation", ["fmul", "fsub", "fadd"])
def test_plain_arithmetic_on_extended_upper_halves(mcpu, operation):
    body = "%h = extractelement <2 x half> %a, i32 1; %x = fpext half %h to T; %y = fpext half %b to T"
    attribute = FLUSH if mcpu == "gfx900" else ""
    names = chosen(mcpu, "float", f"{body}; %r = {operation} T %x, %y", attribute, "<2 x half> %a, half %b")
    assert names == ["v_mad_mix_f32" if mcpu == "gfx900" else "v_fma_mix_f32"]


@pytest.mark.parametrize("attribute", ["", '"denormal-fp-math-f32"="preserve-sign"'])
def test_mad_mix_is_not_used_where_denormal_halves_count(attribute):
    body = "%x = fpext half %a to T; %y = fpext half %b to T; %r = fmul T %x, %y"
    assert "v_mad_mix_f32" not in chosen("gfx900", "float", body, attribute, "half %a, half %b")


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_mix_instructions_take_inline_constants_only_as_halves(mcpu):
    def code(addend):
        body = f"%x = fpext half %a to T; %y = fpext half %b to T; %r = call @fma(T %x, T %y, T {addend})"
        return instructions(checked(function("float", body, params="half %a, half %b"), mcpu))

    [line] = code("2.0")
    assert line.endswith("2.0 op_sel_hi:[1,1,1]")
    move, _ = code("0x3FC45F3060000000")  # 1/(2 pi) is inline, but another number as a half
    assert "_mov_b32" in move


@pytest.mark.parametrize("mcpu", ["gfx1030", "gfx1100", "gfx1201"])
def test_results_go_straight_into_both_halves(mcpu):
    wide = "<2 x float>"
    body = f"%s = call {wide} @llvm.fma.v2f32 ({wide} %a, {wide} %b, {wide} %c); %r = fptrunc {wide} %s to T"
    names = chosen(mcpu, "<2 x half>", body, params=f"{wide} %a, {wide} %b, {wide} %c")
    assert names == ["v_fma_mixhi_f16", "v_fma_mixlo_f16"]


@pytest.mark.parametrize(("mcpu", "stem"), [("gfx700", "v_mad"), ("gfx942", "v_fma"), ("gfx1030", "v_fma")])
def test_a_literal_needs_no_move(mcpu, stem):
    for arguments, form in (("T %a, T %b, T 10.0", "ak"), ("T %a, T 10.0, T %b", "mk")):
        [line] = instructions(checked(function("float", f"%r = call @fmuladd({arguments})", FLUSH), mcpu))
        assert line.startswith(stem + form)


def test_uniform_floats_stay_scalar_where_the_chip_allows():
    body = SUM.format("contract").replace("%r", "%s") + "; %r = call @maxnum(T %s, T 3.0)"
    params = "T inreg %a, T inreg %b, T inreg %c"
    assert chosen("gfx1150", "float", body, params=params) == chosen("gfx1201", "half", body, params=params) == []


@pytest.mark.parametrize(("type", "bits"), [("half", 16), ("float", 32), ("double", 64)])
def test_a_sum_scaled_by_a_power_of_two_fuses_without_flags(type, bits):
    body = "%s = fadd T %a, {}; %r = fmul T %s, {}"
    assert chosen("gfx900", type, body.format("1.0", "0.5")) == [f"v_fma_f{bits}"]
    for offset, factor in (("1.0", "3.0"), ("1.0", "-2.0"), ("32768.0", "0.5")):
        assert f"v_fma_f{bits}" not in chosen("gfx900", type, body.format(offset, factor))


@pytest.mark.parametrize("type", ["half", "float", "double"])
def test_an_arithmetic_fence_stops_fusing(type):
    body = "%p = fmul fast T %a, %b; %q = call @arithmetic.fence(T %p); %r = fadd fast T %q, %c"
    assert [name[:5] for name in chosen("gfx1030", type, body)] == ["v_add", "v_mul"]
