"""Shifts: the unit and instructions chosen, and the results."""

import pytest
from integer_functions import compiled, count
from support import GENERATIONS, checked, instructions, opcodes

STEMS = {"shl": ("lshl", "b"), "lshr": ("lshr", "b"), "ashr": ("ashr", "i")}


def shift(op, bits, marks="", amount=None):
    return f"""define i{bits} @f(i{bits} {marks} %x, i32 {marks} %n) {{
  %wide = zext i32 %n to i{bits}
  %amount = and i{bits} %wide, {(1 << (bits - 1).bit_length()) - 1}
  %r = {op} i{bits} %x, {"%amount" if amount is None else amount}
  ret i{bits} %r
}}"""


@pytest.mark.parametrize("mcpu", GENERATIONS)
@pytest.mark.parametrize("op", STEMS)
def test_uniform_64_bit_shift_is_scalar(mcpu, op):
    stem, kind = STEMS[op]
    used = opcodes(checked(shift(op, 64, "inreg"), mcpu, trials=6))
    assert [name for name in used.elements() if "_mov_" not in name] == [f"s_{stem}_{kind}64"]


@pytest.mark.parametrize("mcpu", GENERATIONS[:-1])
@pytest.mark.parametrize("op", STEMS)
def test_divergent_64_bit_shift_has_its_generations_order_and_no_suffix(mcpu, op):
    stem, kind = STEMS[op]
    old = f"v_{stem}_{kind}64 v[0:1], v[0:1], v2"
    new = f"v_{stem}rev_{kind}64 v[0:1], v2, v[0:1]"
    assert instructions(checked(shift(op, 64), mcpu)) == [old if mcpu in ("gfx600", "gfx700") else new]


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx942", "gfx1201"])
@pytest.mark.parametrize("op", STEMS)
@pytest.mark.parametrize("bits", [40, 96, 128, 200, 256])
@pytest.mark.parametrize("marks", ["", "inreg"])
def test_wide_shift_by_a_variable(mcpu, op, bits, marks):
    used = opcodes(checked(shift(op, bits, marks), mcpu, trials=8 if marks else 2))
    assert not marks or all(name.startswith(("s_", "v_mov")) for name in used)


@pytest.mark.parametrize("op", STEMS)
@pytest.mark.parametrize(("bits", "amount"), [(128, 5), (128, 37), (256, 31), (256, 100), (192, 64)])
def test_wide_shift_by_a_constant_takes_one_instruction_a_word(op, bits, amount):
    assert len(instructions(checked(shift(op, bits, amount=amount), "gfx900"))) <= bits // 32 + 1


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx900", "gfx1100"])
@pytest.mark.parametrize("amount", [1, 24, 45, 63])
@pytest.mark.parametrize("join", ["or", "add", "xor"])
def test_rotate_is_two_alignbits(mcpu, amount, join):
    source = f"""define i64 @f(i64 %unused, i64 %x) {{
  %left = shl i64 %x, {amount}
  %right = lshr i64 %x, {64 - amount}
  %r = {join} i64 %left, %right
  ret i64 %r
}}"""
    assert opcodes(checked(source, mcpu)) == {"v_alignbit_b32": 2}


@pytest.mark.parametrize("name", ["fshl", "fshr"])
@pytest.mark.parametrize("low", ["%x", "%y"])
@pytest.mark.parametrize("bits", [8, 24, 32, 64, 128])
def test_funnel_shift_by_a_variable(name, low, bits):
    source = f"""define i{bits} @f(i{bits} %x, i{bits} %y, i{bits} %n) {{
  %r = call i{bits} @llvm.{name}.i{bits}(i{bits} %x, i{bits} {low}, i{bits} %n)
  ret i{bits} %r
}}"""
    checked(source, "gfx1100")


@pytest.mark.parametrize("op", STEMS)
def test_known_bits_narrow_a_shift(op):
    source = f"""define i64 @f(i64 %x, i32 %n) {{
  %low = and i32 %n, 31
  %large = or i32 %low, 32
  %amount = zext i32 %large to i64
  %r = {op} i64 %x, %amount
  ret i64 %r
}}"""
    used = opcodes(checked(source, "gfx900"))
    assert not any(name.endswith("64") for name in used)
    assert used.total() - used["v_mov_b32"] <= 2


@pytest.mark.parametrize("bits", [128, 256])
@pytest.mark.parametrize("low", "ab")
@pytest.mark.parametrize("name", ["fshl", "fshr"])
def test_wide_funnel_shift_by_a_variable(bits, low, name):
    def model(a, b, c):
        both = a << bits | {"a": a, "b": b}[low]
        return both >> (c % bits if name == "fshr" else bits - c % bits)

    found = compiled(f"%r = call T @llvm.{name}.T(T %a, T %{low}, T %c)", [bits] * 3, "gfx900", model)
    assert count(found, "v_or", "v_lshlrev_b64", "v_lshrrev_b64") == 0


@pytest.mark.parametrize("join", ["or", "xor", "add"])
def test_a_rotate_is_found_around_a_third_term(join):
    combine = {"or": int.__or__, "xor": int.__xor__, "add": int.__add__}[join]
    body = f"%x = shl T %a, 7; %y = lshr T %a, 25; %z = {join} T %x, %b; %r = {join} T %z, %y"
    found = compiled(body, [32, 32], "gfx803", lambda a, b: combine(a << 7 | a >> 25, b))
    assert (found.total(), found["v_alignbit_b32"]) == (2, 1)


def test_one_word_of_a_pair_is_computed_alone():
    shifted = "%x = lshr i64 %b, 9; %r = trunc i64 %x to T"
    assert compiled(shifted, [32, 64], "gfx900", lambda _, b: b >> 9) == {"v_alignbit_b32": 1}
    high = "%x = zext T %a to i64; %y = zext T %b to i64; %p = mul i64 %x, %y"
    high += "; %h = lshr i64 %p, 32; %r = trunc i64 %h to T"
    assert compiled(high, [32, 32], "gfx900", lambda a, b: a * b >> 32) == {"v_mul_hi_u32": 1}
