"""Division and remainder: the instructions chosen, and their results at and beside multiples of the divisor."""

from random import Random

import pytest
from integer_functions import ROWS, compiled, count, function, signed
from support import checked, instructions, kernel, opcodes

import wavec
from wavec.emulator.functions import call
from wavec.verify.prove.integer_trials import hard_number, near_multiple

OPERATIONS = ["udiv", "urem", "sdiv", "srem"]
CHIPS = ["gfx600", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1201"]
DIVISORS = [
    1,
    3,
    7,
    10,
    14,
    64,
    255,
    257,
    641,
    1000,
    65537,
    10**9 + 7,
    2**32 - 1,
    2**32 + 1,
    10**19,
    2**64 - 59,
    -1,
    -7,
]
MULTIPLIES = ("v_mul", "v_mad")


def model_of(operation, bits):
    def model(n, d):
        n, d = (signed(n, bits), signed(d, bits)) if operation[0] == "s" else (n, d % (1 << bits))
        quotient = abs(n) // abs(d) * (1 if (n < 0) == (d < 0) else -1)
        if operation[0] == "s" and quotient == 1 << bits - 1:
            return None
        return quotient if "div" in operation else n - quotient * d

    return model


def rows_for(bits, divisor=None):
    random, mask = Random(bits), (1 << bits) - 1
    rows = []
    for index in range(ROWS):
        d = divisor or (hard_number(random, bits) or 1) * random.choice((1, 1, -1))
        n = near_multiple(random, bits, abs(d)) * random.choice((1, 1, -1))
        rows.append([(mask, mask >> 1, ~(mask >> 1))[index] & mask if index < 3 else n & mask, d & mask])
    return rows


def by_constant(operation, bits, divisor, mcpu, uniform=0):
    body = f"%r = {operation} T %a, {signed(divisor, bits)}"
    return compiled(body, [bits] * 2, mcpu, model_of(operation, bits), uniform, rows_for(bits, divisor))


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("bits", [8, 16, 24, 32, 33, 64, 96, 128, 200])
def test_every_kind_of_constant(operation, bits):
    random = Random(f"{operation}{bits}")
    for divisor in random.sample([each for each in DIVISORS if each >> bits <= 0], 7):
        found = by_constant(operation, bits, divisor, random.choice(CHIPS), uniform=random.random() < 0.25)
        assert not count(found, "s_cbranch", "v_rcp")


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("bits", [1, 8, 21, 24, 32, 33, 64, 128])
def test_variable_divisors(operation, bits):
    random = Random(f"{operation}{bits}")
    rows = rows_for(bits) if bits > 1 else [[0, 1]] * ROWS
    for uniform in (0, 2):
        body = f"%r = {operation} T %a, %b"
        compiled(body, [bits] * 2, random.choice(CHIPS), model_of(operation, bits), uniform, rows)


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(("first", "second"), [(16, 64), (32, 64), (64, 32), (32, 32), (64, 64)])
@pytest.mark.parametrize("bits", [64, 128])
def test_extended_operands_are_divided_as_narrow_ones(operation, first, second, bits):
    extension, read = ("sext", signed) if operation[0] == "s" else ("zext", lambda x, width: x % (1 << width))
    body = "".join(
        f"%{x}w = or T %{x}, 0; "
        if width == bits
        else f"%{x}t = trunc T %{x} to i{width}; %{x}w = {extension} i{width} %{x}t to T; "
        for x, width in (("a", first), ("b", second))
    )
    rows = [[1 << first - 1, (1 << second) - 1], *[[n, d if d % (1 << second) else 1] for n, d in rows_for(first)[1:]]]
    model = model_of(operation, bits)
    body += f"%r = {operation} T %aw, %bw"
    found = compiled(body, [bits] * 2, "gfx900", lambda a, b: model(read(a, first), read(b, second)), rows=rows)
    assert first > 32 or (count(found, "v_rcp") == 1 and not count(found, "s_cbranch"))


@pytest.mark.parametrize(("operation", "bits", "divisor", "mcpu", "opcode", "most"), [
    ("urem", 64, 5, "gfx900", "v_sad_u8", 5),
    ("urem", 256, 17, "gfx700", "v_sad_u8", 18),
    ("urem", 64, 11, "gfx1100", "v_dot4_u32_u8", 6),
    ("urem", 64, 257, "gfx900", "v_sad_u16", 7),
    ("urem", 64, 2**64 - 59, "gfx900", "v_cndmask_b32", 4),
    ("udiv", 128, 3, "gfx900", "v_sad_u8", 18),
    ("udiv", 64, 1000, "gfx900", "v_mad_u64_u32", 11),
    ("sdiv", 64, 1000, "gfx900", "v_mad_i64_i32", 12),
    ("udiv", 32, 7, "gfx1100", "v_mul_hi_u32", 3),
    ("udiv", 16, 1000, "gfx1100", "v_mul_hi_u32_u24", 2),
])  # fmt: skip
def test_short_forms(operation, bits, divisor, mcpu, opcode, most):
    found = by_constant(operation, bits, divisor, mcpu)
    assert found[opcode] and found.total() <= most


@pytest.mark.parametrize("bits", [32, 64, 128])
@pytest.mark.parametrize("operation", ["udiv", "sdiv"])
def test_exact_division_multiplies_by_the_inverse(bits, operation):
    model = model_of(operation, bits)
    rows = [
        [signed(n, bits - 5) * 24 % (1 << bits) if operation == "sdiv" else n // 24 * 24, 24] for n, _ in rows_for(bits)
    ]
    found = compiled(f"%r = {operation} exact T %a, 24", [bits] * 2, "gfx900", model, rows=rows)
    assert count(found, *MULTIPLIES) == 2 * (bits // 32) - 1


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(("operation", "rest"), [("urem", 0), ("urem", 1), ("srem", 0)])
@pytest.mark.parametrize(("divisor", "test"), [(37, "eq"), (148, "ne")])
def test_divisibility_needs_no_quotient(bits, operation, rest, divisor, test):
    body = f"%m = {operation} T %a, {divisor}; %t = icmp {test} T %m, {rest}; %r = zext i1 %t to T"
    model, rows = model_of(operation, bits), rows_for(bits, divisor)
    found = compiled(body, [bits] * 2, "gfx900", lambda a, b: (model(a, b) == rest) == (test == "eq"), rows=rows)
    assert count(found, *MULTIPLIES) == 2 * (bits // 32) - 1


@pytest.mark.parametrize("bits", [32, 64, 128])
@pytest.mark.parametrize("rest", ["%m = urem T %a, %b", "%p = mul T %q, %b; %m = sub T %a, %p"])
def test_quotient_and_remainder_share_one_division(bits, rest):
    alone = opcodes(wavec.compile(function("%r = udiv T %a, %b", [bits] * 2), mcpu="gfx900"))
    body = f"%q = udiv T %a, %b; {rest}; %r = xor T %q, %m"
    both = compiled(body, [bits] * 2, "gfx900", lambda a, b: a // b ^ a % b, rows=rows_for(bits))
    for kind in (MULTIPLIES, ["v_rcp"], ["v_ffbh"]):
        assert count(both, *kind) == count(alone, *kind)


def test_small_64_bit_operands_take_the_short_cut():
    program = wavec.compile(function("%r = sdiv T %a, %b", [64, 64]), mcpu="gfx1100")
    short, long = (call(program, "f", [1000, high, 7, 0]).counts.wave_instructions for high in (0, 1))
    assert 2 * short < long


def test_the_reciprocal_of_an_invariant_divisor_leaves_the_loop():
    source = kernel("""
  %d = or i32 %n, 1
  br label %loop
loop:
  %rest = phi i32 [ %x, %entry ], [ %next, %loop ]
  %turn = phi i32 [ 0, %entry ], [ %more, %loop ]
  %q = sdiv i32 %rest, %d
  %next = xor i32 %q, %x
  %more = add i32 %turn, 1
  %again = icmp ult i32 %turn, %lane
  br i1 %again, label %loop, label %done
done:
  store i32 %next, ptr addrspace(1) %out
  ret void""")
    program = checked(source, "gfx1030")
    before, _, loop = program.assembly().partition("\n.LBB")
    assert "v_rcp" in before and "v_rcp" not in loop and "v_cvt_u32_f32" in loop


@pytest.mark.parametrize("type", ["<2 x i128>", "<3 x i64>", "<4 x i8>"])
def test_vectors(type):
    source = f"define {type} @f({type} %a, {type} %b) {{\n%d = or {type} %b, splat ({type[5:-1]} 1)\n"
    source += f"%q = udiv {type} %a, %d\n%r = srem {type} %q, splat ({type[5:-1]} 10)\nret {type} %r\n}}"
    assert instructions(checked(source, "gfx1100"))
