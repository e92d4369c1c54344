"""A rewrite passes when the IR allows it, and fails when the permission is taken away."""

import pytest
from check_helpers import function, refines
from support import checked

FLUSH = '"denormal-fp-math"="preserve-sign,preserve-sign"'
FMA = "%r = call float @llvm.fma.f32(float %a, float %b, float %c)"
UNFUSED = "%p = fmul FLAGS float %a, %b\n%r = fadd FLAGS float %p, %c"
ORDERED = "%s = fadd FLAGS float %a, %b\n%r = fadd FLAGS float %s, %c"


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ("contract", UNFUSED, FMA),
        ("reassoc", ORDERED, "%s = fadd float %b, %c\n%r = fadd float %a, %s"),
        ("nsz", "%r = fadd FLAGS float %a, 0.0", "%r = bitcast float %a to float"),
        ("arcp", "%r = fdiv FLAGS float %a, %b", "%i = fdiv float 1.0, %b\n%r = fmul float %a, %i"),
        ("nnan ninf", "%r = fsub FLAGS float %a, %a", "%r = bitcast i32 0 to float"),
    ],
)
def test_fast_math_flags(flags, before, after):
    assert refines(function(before.replace("FLAGS", flags)), function(after)) == "agrees"
    assert refines(function(before.replace("FLAGS", "")), function(after)) == "differs"


def test_fmuladd_may_be_fused_or_not():
    either, unfused = FMA.replace("fma", "fmuladd"), UNFUSED.replace("FLAGS", "")
    assert refines(function(either), function(FMA)) == refines(function(either), function(unfused)) == "agrees"
    assert refines(function(FMA), function(unfused)) == "differs"


def test_fmuladd_may_give_either_zero_where_only_the_fused_sum_underflows():
    def of_halves(body):
        return function(body + "\n%r = fpext half %h to float")

    either = of_halves("%h = call half @llvm.fmuladd.f16(half 0xH87FE, half 0xHB7FF, half 0xH83FF)")
    positive = of_halves("%h = bitcast i16 0 to half")
    assert refines(either, positive) == "agrees"
    assert refines(either.replace("fmuladd", "fma"), positive) == "differs"


def test_fast_math_does_not_excuse_another_formula():
    before = function(UNFUSED.replace("FLAGS", "fast"))
    assert refines(before, function(FMA.replace("float %c", "float %a"))) == "differs"
    assert refines(before, function(FMA.replace("%r", "%f") + "\n%r = fmul float %f, 0x3FF0001000000000")) == "differs"


def test_flushing_needs_its_mode():
    product = "%r = fmul float %a, 2.0"
    flushed = function(
        "%tiny = call i1 @llvm.is.fpclass.f32(float %a, i32 128)\n%x = select i1 %tiny, float 0.0, float %a\n"
        + product.replace("%a", "%x")
    )
    assert refines(function(product, attributes=FLUSH), flushed) == "agrees"
    assert refines(function(product), flushed) == "differs"


def test_a_computed_nan_has_any_payload_but_a_moved_one_keeps_its_own():
    other_nan = "%nan = fcmp uno float %a, %a\n%r = select i1 %nan, float 0x7FF8100000000000, float %a"
    assert refines(function("%r = fmul float %a, 1.0"), function(other_nan)) == "agrees"
    assert refines(function("%r = bitcast float %a to float"), function(other_nan)) == "differs"


def test_poison_may_be_anything():
    compare = "%s = add FLAGS i32 %a, 1\n%t = icmp sgt i32 %s, %a\n%r = zext i1 %t to i32"
    always = function("%r = add i32 0, 1", "i32")
    assert refines(function(compare.replace("FLAGS", "nsw"), "i32"), always) == "agrees"
    assert refines(function(compare.replace("FLAGS", ""), "i32"), always) == "differs"


def test_a_sum_that_may_regroup_need_not_round_an_extended_multiply_add():
    halves = "".join(f"%{name}h = fptrunc float %{name} to half\n" for name in "abc")
    rounded = "%f = call half @llvm.fma.f16(half %ah, half %bh, half %ch)\n%e = fpext half %f to float\n"
    unrounded = "".join(f"%{name}w = fpext half %{name}h to float\n" for name in "abc")
    unrounded += "%e = call float @llvm.fma.f32(float %aw, float %bw, float %cw)\n"
    after = function(halves + unrounded + "%r = fadd float %e, %a")
    assert refines(function(halves + rounded + "%r = fadd reassoc float %e, %a"), after) == "agrees"
    assert refines(function(halves + rounded + "%r = fadd contract float %e, %a"), after) == "differs"


def test_a_signalling_nan_may_come_back_quiet_where_it_travels_as_a_float():
    body = "%r = load <2 x bfloat>, ptr addrspace(1) %p\nret <2 x bfloat> %r"
    checked(f"define <2 x bfloat> @f(ptr addrspace(1) %p) {{\n{body}\n}}", "gfx700", trials=8)
