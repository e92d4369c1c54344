"""Division, roots and the maths functions, run on hardware approximations that are up to one ULP off."""

import numpy as np
import pytest
from support import checked, opcodes

from wavec.ir.types import I32
from wavec.verify.float_claims import CLAIMS
from wavec.verify.interpreter.formats import BFLOAT, DOUBLE, FORMATS, HALF, SINGLE
from wavec.verify.ulps import arguments, errors, imprecise_hardware, run_lanes


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def worst(body, format, inputs, exact, mcpu="gfx900", **options):
    with imprecise_hardware():
        bits = run_lanes(body, [format.type] * (len(inputs) + 1), [format.encode(x) for x in inputs], mcpu, **options)
    return errors(format, bits, exact).max()


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_claimed_accuracy(claim):
    assert not claim.faults(["gfx600", "gfx1100"], 1024)


def test_an_estimate_is_not_taken_for_correct_rounding():
    x = SINGLE.rounded(np.linspace(1, 4, 1000))
    assert 0.5 < worst("%r = call afn float @llvm.sqrt(float %x)", SINGLE, [x], np.sqrt(x)) <= 1


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.type.name)
@pytest.mark.parametrize("divisor", [3.0, 6.0, 10.0, 0.75, 255.0])
def test_quotients_that_are_denormal_ties(format, divisor):
    x = np.arange(1, 256) * format.ulp(np.array(0.0))
    name = format.type.name
    assert worst(f"%r = fdiv {name} %x, {divisor}", format, [x], x / divisor) == 0
    assert worst(f"%r = fdiv {name} %x, %y", format, [x, x * 0 + divisor], x / divisor) == 0


@pytest.mark.parametrize("mode", ["ieee", "preserve-sign"])
def test_quotients_next_to_a_tie(mode):
    """n * 2 ** 24 - d * tie is 1 or -1, which is as near as a quotient can come."""
    rows = []
    for d in range((1 << 24) - 4001, (1 << 24) - 1, 2):
        for rest in (1, -1):
            tie = -rest * pow(d, -1, 1 << 24) % (1 << 24) + (1 << 24)
            rows.append(((d * tie + rest) >> 24, d))
    n, d = SINGLE.rounded(np.array(rows, np.float64).T)
    assert worst("%r = fdiv float %x, %y", SINGLE, [n, d], n / d, denormal_fp_math=mode) == 0


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1030"])
def test_a_division_leaves_denormals_flushed(mcpu):
    x = np.array([2.0**-100, 1.5 * 2.0**-70])
    body = "%q = fdiv float %x, %y\n%r = fmul float %q, %x"
    assert worst(body, SINGLE, [x, x * 0 + 1], x * 0, mcpu, denormal_fp_math="preserve-sign") == 0


def test_bfloat_fma_rounds_once():
    x, y = (each.ravel() for each in np.meshgrid(np.arange(128.0, 256), np.arange(-255.0, 256, 3)))
    tiny = np.resize([2.0**-90, -(2.0**-90), 0.0, 2.0**-12], len(x))
    body = "%r = call bfloat @llvm.fma(bfloat %x, bfloat %y, bfloat %z)"
    for z in (tiny, BFLOAT.decode(arguments(BFLOAT, len(x), 0)), BFLOAT.rounded(x * 2.0**15)):
        for mcpu in ("gfx803", "gfx950"):
            assert worst(body, BFLOAT, [x, y, z], BFLOAT.fused(x, y, z), mcpu) == 0


def test_sine_of_doubles_near_multiples_of_pi():
    x = np.array([np.pi, 2 * np.pi, 1e22, 6381956970095103 * 2.0**798, 1e308])
    assert worst("%r = call double @llvm.sin(double %x)", DOUBLE, [x], np.sin(x)) <= 2


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900"])
@pytest.mark.parametrize("format", [HALF, BFLOAT], ids=["half", "bfloat"])
def test_each_class_of_16_bit_floats(format, mcpu):
    normal, infinity = 1 << format.fraction_bits, format.infinity
    positive = [0, normal - 1, normal, infinity]
    members = [infinity + 1, infinity + format.quiet, *[bits | format.sign for bits in reversed(positive)], *positive]
    for index in range(10):
        body = f"%is = call i1 @llvm.is.fpclass({format.type.name} %x, i32 {1 << index})\n%r = zext i1 %is to i32"
        found = run_lanes(body, [I32, format.type], [np.array(members)], mcpu)
        assert list(found) == [n == index for n in range(10)]


def function(body, result="float", params="float %x, float %y, float %z"):
    return f"define {result} @f({params}) {{\n{body}\nret {result} %r\n}}\n!0 = !{{float 2.5}}"


@pytest.mark.parametrize("flags, accuracy", [("arcp", ""), ("afn", ""), ("", ", !fpmath !0")])
def test_divisions_share_a_reciprocal(flags, accuracy):
    body = f"%a = fdiv {flags} float %x, %z{accuracy}\n%b = fdiv {flags} float %y, %z{accuracy}\n%r = fadd float %a, %b"
    assert opcodes(checked(function(body), "gfx900"))["v_rcp_f32"] == 1


@pytest.mark.parametrize("divisor", ["8.0", "255.0", "10.0"])
def test_a_constant_divisor_needs_no_reciprocal(divisor):
    assert not opcodes(checked(function(f"%r = fdiv float %x, {divisor}"), "gfx900"))["v_rcp_f32"]


def test_a_quotient_and_a_root_become_one_instruction():
    body = "%s = call afn float @llvm.sqrt(float %y)\n%r = fdiv afn float %x, %s"
    assert opcodes(checked(function(body), "gfx900")) == {"v_rsq_f32": 1, "v_mul_f32": 1}


@pytest.mark.parametrize("source, is_scaled", [("fadd float %x, 1.0", False), ("fadd float %x, %y", True)])
def test_a_logarithm_is_scaled_only_if_it_may_meet_a_denormal(source, is_scaled):
    body = f"%s = {source}\n%r = call float @llvm.log2(float %s)"
    assert bool(opcodes(checked(function(body), "gfx900"))["v_ldexp_f32"]) == is_scaled
