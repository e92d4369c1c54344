"""Compiled code in each rounding mode, against integer arithmetic that shares nothing with the emulator's."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from emulator_support import run_body
from support import kernel

import wavec

# As llvm.set.rounding numbers them.
ZERO, NEAREST, UP, DOWN = range(4)
TO_INTEGER = {ZERO: math.trunc, NEAREST: round, UP: math.ceil, DOWN: math.floor}
DTYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
OPERATIONS = ("fadd", "fsub", "fmul", "fma")
DYNAMIC = 'metadata !"round.dynamic", metadata !"fpexcept.strict"'


def rounded(exact, dtype, mode):
    limits, size = np.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > size
    unit = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    result = abs(TO_INTEGER[mode](exact / unit) * unit)
    if result > float(limits.max):
        result = math.inf if mode in (NEAREST, UP if exact > 0 else DOWN) else limits.max
    return float(result) if exact > 0 else -float(result)


def expected(operation, x, y, z, dtype, mode):
    """Each operation is a product and a term; adding a zero of the product's sign changes nothing."""
    zero = math.copysign(0, x) * math.copysign(1, y)
    x, y, z = {"fadd": (x, 1.0, y), "fsub": (x, 1.0, -y), "fmul": (x, y, zero), "fma": (x, y, z)}[operation]
    if not all(map(math.isfinite, (x, y, z))):
        return z if math.isfinite(x) and math.isfinite(y) else x * y + z
    if exact := Fraction(x) * Fraction(y) + Fraction(z):
        return rounded(exact, dtype, mode)
    signs = [math.copysign(1, x) * math.copysign(1, y), math.copysign(1, z)]
    return math.copysign(0, min(signs) if mode == DOWN else max(signs))


def operands(dtype):
    """256 rows: every pair of some edge values, and then numbers of like size and of any size."""
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 1 - limits.epsneg, limits.max, np.inf]
    edges = [sign * float(size) for size in sizes for sign in (1, -1)]
    rows = [(x, y, rng.choice(edges)) for x, y in itertools.product(edges, edges)]
    rows += [(3, 5, -15), (-3, 5, 15), (np.nan, 1, 1), (0, 1, -0.0), *rng.standard_normal((60, 3))]
    anything = np.frombuffer(rng.bytes(48 * 3 * limits.bits // 8), dtype).reshape(-1, 3)
    return np.concatenate([np.array(rows, dtype), anything])


def arithmetic_kernel(type):
    """Each workgroup takes its mode from an array, and gives the four results for each of 256 rows."""
    suffix = f"f{np.finfo(DTYPES[type]).bits}"
    lines = []
    for index, name in enumerate("xyz"):
        lines += [f"%{name}.at = getelementptr [3 x {type}], ptr addrspace(1) %in, i32 %row, i32 {index}"]
        lines += [f"%{name} = load {type}, ptr addrspace(1) %{name}.at"]
    for index, name in enumerate(OPERATIONS):
        sources = ", ".join(f"{type} %{each}" for each in ("xyz" if name == "fma" else "xy"))
        lines += [f"%{name} = call {type} @llvm.experimental.constrained.{name}.{suffix}({sources}, {DYNAMIC})"]
        place = f"[256 x [4 x {type}]], ptr addrspace(1) %out, i32 %group, i32 %row, i32 {index}"
        lines += [f"%{name}.at = getelementptr {place}", f"store {type} %{name}, ptr addrspace(1) %{name}.at"]
    body = "\n".join(lines)
    return f"""
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(4) %modes) strictfp {{
  %row = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %mode.at = getelementptr i32, ptr addrspace(4) %modes, i32 %group
  %mode = load i32, ptr addrspace(4) %mode.at
  call void @llvm.set.rounding(i32 %mode)
  {body}
  ret void
}}"""


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1201"])
@pytest.mark.parametrize("type", DTYPES)
def test_waves_compute_exactly_in_modes_of_their_own(mcpu, type):
    dtype = DTYPES[type]
    # LLVM's number 12 rounds floats up and the other types down.
    modes = {ZERO: ZERO, NEAREST: NEAREST, UP: UP, DOWN: DOWN, 12: UP if type == "float" else DOWN}
    rows, out = operands(dtype), np.zeros((len(modes), 256, 4), dtype)
    program = wavec.compile(arithmetic_kernel(type), mcpu=mcpu, verify=True)
    wavec.run(program, "k", len(modes), 256, [out, rows, np.array(list(modes), np.int32)])
    for results, mode in zip(out.tolist(), modes.values()):
        for row, got in zip(rows.tolist(), results):
            wanted = [expected(operation, *row, dtype, mode) for operation in OPERATIONS]
            assert repr(got) == repr(wanted), (mode, row)


def bits(value, dtype):
    return int(np.array(value, dtype).view(f"u{np.dtype(dtype).itemsize}"))


@pytest.mark.llvm
@pytest.mark.parametrize(("field", "mode"), [(1, UP), (2, DOWN), (3, ZERO)])
def test_conversions_and_scaling_obey_the_field_of_their_result(field, mode):
    def check(setting, code, inputs, exact, dtype):
        wanted = [bits(rounded(Fraction(each), dtype, mode), dtype) for each in exact]
        assert run_body(f"s_denorm_mode 15; s_round_mode {setting}; {code}", "gfx1201", inputs) == wanted

    integers = [2**24 + 1, -(2**24) - 3, 2**31 - 1, 7]
    check(field, "v_cvt_f32_i32 v1, v1", integers, integers, np.float32)
    values = np.array([1e-30, -1e-30, 0.1, -0.1, 1e5, -1e5, 3e-6], np.float32)
    words, exact = values.view(np.uint32), [Fraction(value) for value in values.tolist()]
    check(field << 2, "v_cvt_f16_f32 v1, v1; v_and_b32 v1, 0xffff, v1", words, exact, np.float16)
    check(field, "v_ldexp_f32 v1, v1, -130", words, [each / 2**130 for each in exact], np.float32)
    check(field, "v_ldexp_f32 v1, v1, 0x7fffffff", words, [each * 2**999 for each in exact], np.float32)
    narrowed = "v_cvt_f64_f32 v[2:3], v1; v_mul_f64 v[2:3], v[2:3], v[2:3]; v_cvt_f32_f64 v1, v[2:3]"
    check(5 * field, narrowed, words, [each * each for each in exact], np.float32)


@pytest.mark.llvm
@pytest.mark.parametrize(
    ("setting", "code"),
    [(5, "v_cvt_pk_rtz_f16_f32 v1, v1, v1"), (5, "v_cvt_nearest_i32_f32 v1, v1"), (4, "v_rcp_f32 v1, v1")],
)
def test_what_the_mode_leaves_alone(setting, code):
    words = np.array([0.1, -0.1, 2**23 + 2, 3], np.float32).view(np.uint32)
    assert run_body(f"s_round_mode {setting}; {code}", "gfx1100", words) == run_body(code, "gfx1100", words)


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx942", "gfx1100"])
def test_the_environment_is_saved_changed_and_restored(mcpu):
    tripled = f"call float @llvm.experimental.constrained.fmul.f32(float %f, float 3.0, {DYNAMIC})"
    source = kernel(
        f"""
  %f = bitcast i32 %x to float
  %saved = call i64 @llvm.get.fpenv.i64()
  %wanted = or i64 %saved, u0x1400000001
  call void @llvm.set.fpenv.i64(i64 %wanted)
  %changed = call i64 @llvm.get.fpenv.i64()
  %up = {tripled}
  call void @llvm.set.fpenv.i64(i64 %saved)
  %restored = call i64 @llvm.get.fpenv.i64()
  %nearest = {tripled}
  %a = insertvalue {{i64, i64, float, float}} poison, i64 %changed, 0
  %b = insertvalue {{i64, i64, float, float}} %a, i64 %restored, 1
  %c = insertvalue {{i64, i64, float, float}} %b, float %up, 2
  %d = insertvalue {{i64, i64, float, float}} %c, float %nearest, 3
  store {{i64, i64, float, float}} %d, ptr addrspace(1) %outs
  ret void""",
        "strictfp",
    )
    outs, ins = np.zeros(64, np.uint32), np.full(64, 1 + 3 * 2.0**-23, np.float32)
    wavec.run(wavec.compile(source, mcpu=mcpu, verify=True), "k", 1, 64, [outs, ins, np.int32(0)])
    assert outs[:6].tolist() == [0x3F1, 0x14, 0x3F0, 0, 0x4040_0005, 0x4040_0004]
