"""Results that must be correctly rounded, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from opcode_calls import call

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def nearest(value, dtype):
    limits = np.finfo(dtype)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    rounded = round(value / unit) * unit
    return float(rounded) if abs(rounded) < 2**limits.maxexp else math.inf * (1 if value > 0 else -1)


def any_floats(generator, dtype, count):
    return np.frombuffer(generator.bytes(count * np.dtype(dtype).itemsize), dtype)


def compute(name, dtype, *sources, **modifiers):
    first, *others = call("gfx900", name, *sources, **modifiers)
    value = first.astype(f"u{np.dtype(dtype).itemsize}").view(dtype)
    return (value, *others) if others else value


@pytest.mark.parametrize("kind", TYPES)
def test_fma_rounds_once(kind):
    dtype, generator, count = TYPES[kind], np.random.default_rng(2), 1500
    digits = np.finfo(dtype).nmant
    with np.errstate(all="ignore"):
        wild = [any_floats(generator, dtype, count) for _ in range(3)]
        x, y = (generator.normal(size=count).astype(dtype) for _ in range(2))
        cancelling = [x, y, -(x * y)]
        # The product is just beside half a unit in the last place of the addend.
        step = generator.integers(1, 4, count) * 2.0**-digits
        near_ties = [(1 + step).astype(dtype), ((1 - step) * 2.0 ** -(digits + 1)).astype(dtype), 1 + abs(x) % 1]
    for operands in (wild, cancelling, near_ties):
        results = compute(f"v_fma_{kind}", dtype, *operands)
        for *values, result in zip(*(each.tolist() for each in (*operands, results)), strict=True):
            if all(map(math.isfinite, values)):
                assert result == nearest(Fraction(values[0]) * Fraction(values[1]) + Fraction(values[2]), dtype), values


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_the_division_sequence_is_correctly_rounded(kind):
    dtype, generator = TYPES[kind], np.random.default_rng(3)
    limits, count = np.finfo(dtype), 4000
    edges = np.array([0, np.inf, np.nan, 1, -3, limits.max, limits.tiny, limits.smallest_subnormal], dtype)
    with np.errstate(all="ignore"):
        denormals = any_floats(generator, dtype, count) % limits.tiny
        pool = np.concatenate([any_floats(generator, dtype, 4 * count), denormals, np.repeat(edges, 100)])
        n, d = generator.choice(pool, (2, count))
        expected = n / d

    def fma(x, y, z, neg=0):
        return compute(f"v_fma_{kind}", dtype, x, y, z, neg=neg)

    scaled_d, _ = compute(f"v_div_scale_{kind}", dtype, d, d, n)
    scaled_n, flag = compute(f"v_div_scale_{kind}", dtype, n, d, n)
    reciprocal = compute(f"v_rcp_{kind}", dtype, scaled_d)
    reciprocal = fma(fma(scaled_d, reciprocal, 1.0, neg=1), reciprocal, reciprocal)
    quotient = compute(f"v_mul_{kind}", dtype, scaled_n, reciprocal)
    quotient = fma(fma(scaled_d, quotient, scaled_n, neg=1), reciprocal, quotient)
    quotient = compute(
        f"v_div_fmas_{kind}", dtype, fma(scaled_d, quotient, scaled_n, neg=1), reciprocal, quotient, flag
    )
    np.testing.assert_array_equal(compute(f"v_div_fixup_{kind}", dtype, quotient, d, n), expected)


@pytest.mark.parametrize("x", [1.0, 12345.678, 1e22, 2.0**700 * 1.3, 1.7e308])
def test_trig_preop_reduces_huge_angles(x):
    pieces = [Fraction(compute("v_trig_preop_f64", np.float64, x, segment).item()) for segment in range(3)]
    quarter_turns = Fraction(x) * sum(pieces) / (2**128 if x >= 2.0**945 else 1) % 4
    assert math.sin(float(quarter_turns) * math.pi / 2) == pytest.approx(math.sin(x), abs=1e-14)
