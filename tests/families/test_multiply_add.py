"""Products and multiply-adds: the instructions chosen, and their results."""

import pytest
from integer_functions import compiled, count, function, signed
from support import GENERATIONS, checked, opcodes

from wavec.api import compile_text
from wavec.isa.chips import find_chip
from wavec.options import Options

WITH_MAD = GENERATIONS[1:]
FULL_RATE = ["gfx90a", "gfx942", "gfx950"]
KINDS = ["gfx600", "gfx803", "gfx900", "gfx942", "gfx1100", "gfx1201"]
UNSIGNED = "%x = zext i32 %b to T; %y = zext i32 %c to T; %m = mul T %x, %y; "
SIGNED = UNSIGNED.replace("zext", "sext")
SUM = "%r = add T %m, %a"


@pytest.mark.parametrize("mcpu", WITH_MAD)
@pytest.mark.parametrize("bits", [33, 48, 63, 64])
def test_operands_of_32_bits_take_one_instruction_at_any_width(mcpu, bits):
    found = compiled(UNSIGNED + SUM, [bits, 32, 32], mcpu, lambda a, b, c: b * c + a)
    assert count(found, "v_mad_u64_u32") == 1 == count(found, "v_") - count(found, "v_mov")
    found = compiled(SIGNED + SUM, [bits, 32, 32], mcpu, lambda a, b, c: signed(b, 32) * signed(c, 32) + a)
    assert count(found, "v_mad_i64_i32") == 1 == count(found, "v_") - count(found, "v_mov")


def test_gfx6_multiplies_and_adds_apart():
    found = compiled(SIGNED + SUM, [64, 32, 32], "gfx600", lambda a, b, c: signed(b, 32) * signed(c, 32) + a)
    assert found == {"v_mul_lo_u32": 1, "v_mul_hi_i32": 1, "v_add_i32": 1, "v_addc_u32": 1}


@pytest.mark.parametrize("mcpu", WITH_MAD)
@pytest.mark.parametrize(("mask", "multiplies"), [((1 << 32) - 1, 2), ((1 << 63) - 1, 3)])
def test_each_high_half_adds_one_low_multiply(mcpu, mask, multiplies):
    body = f"%y = and T %c, {mask}; %m = mul T %b, %y; {SUM}"
    found = compiled(body, [64] * 3, mcpu, lambda a, b, c: b * (c & mask) + a)
    assert count(found, "v_mad_u64_u32", "v_mul_lo") == multiplies
    assert not count(found, "v_addc", "v_add_co_ci", "v_mul_hi")


@pytest.mark.parametrize("mcpu", GENERATIONS[3:])
def test_uniform_multiply_add_stays_scalar(mcpu):
    found = compiled(UNSIGNED + SUM, [64, 32, 32], mcpu, lambda a, b, c: b * c + a, uniform=3)
    assert found["s_mul_i32"] == found["s_mul_hi_u32"] == 1
    assert count(found, "s_add") == (1 if mcpu == "gfx1201" else 2)  # gfx12 adds pairs
    assert count(found, "v_") == count(found, "v_mov", "v_pk_mov")


def test_gfx12_multiplies_scalar_pairs_at_once():
    found = compiled("%r = mul T %a, %b", [64, 64], "gfx1201", lambda a, b: a * b, uniform=2)
    assert count(found, "s_mul") == found["s_mul_u64"] == 1


USERS = {
    "two sums": ("%s = add T %m, %a; %t = add T %m, %d; %r = xor T %s, %t", lambda m, a, d: m + a ^ m + d, 2, 2),
    "three sums": (
        "%s = add T %m, %a; %t = add T %m, %d; %u = add T %m, 9; %v = xor T %s, %t; %r = xor T %v, %u",
        lambda m, a, d: m + a ^ m + d ^ m + 9,
        1,
        3,
    ),
    "a user that is no sum": ("%s = add T %m, %a; %r = xor T %s, %m", lambda m, a, _: m + a ^ m, 1, 2),
}


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1030", "gfx1100", *FULL_RATE])
@pytest.mark.parametrize("users", USERS)
def test_a_shared_product_is_folded_where_that_is_cheaper(mcpu, users):
    body, model, at_quarter_rate, at_full_rate = USERS[users]
    found = compiled(UNSIGNED + body, [64, 32, 32, 64], mcpu, lambda a, b, c, d: model(b * c, a, d))
    assert count(found, "v_mad_u64_u32") == (at_full_rate if mcpu in FULL_RATE else at_quarter_rate)


def test_a_remark_counts_the_users():
    options = Options(find_chip("gfx900"))
    remarks = options.remarks = []
    compile_text(function(UNSIGNED + USERS["three sums"][0], [64, 32, 32, 64]).encode(), options)
    assert ("multiply-add", "the product has three users") in [(each.rule, each.missed_because) for each in remarks]


@pytest.mark.parametrize("mcpu", WITH_MAD)
def test_the_carry_comes_from_the_multiply_add(mcpu):
    body = UNSIGNED + "%s = add T %m, %a; %o = icmp ult T %s, %a; %n = sext i1 %o to T; %r = xor T %s, %n"
    found = compiled(body, [64, 32, 32], mcpu, lambda a, b, c: b * c + a ^ -(b * c + a >> 64))
    assert count(found, "v_mad") == 1
    assert not count(found, "v_cmp", "v_add", "v_sub")


@pytest.mark.parametrize("mcpu", KINDS)
@pytest.mark.parametrize("bits", [65, 128, 256])
@pytest.mark.parametrize("uniform", [0, 1])
def test_wide_products(mcpu, bits, uniform):
    found = compiled("%m = mul T %a, %b; %r = add T %m, %c", [bits] * 3, mcpu, lambda a, b, c: a * b + c, uniform)
    words = (bits + 31) // 32
    assert mcpu == "gfx600" or count(found, "v_mad", "v_mul") == words * (words + 1) // 2


@pytest.mark.parametrize("mcpu", KINDS)
@pytest.mark.parametrize(("first", "second"), [("zext", "zext"), ("sext", "sext"), ("sext", "zext")])
@pytest.mark.parametrize("uniform", [0, 2])
def test_high_products(mcpu, first, second, uniform):
    body = f"%x = {first} T %a to i128; %y = {second} T %b to i128; %m = mul i128 %x, %y; "
    body += "%h = lshr i128 %m, 64; %r = trunc i128 %h to T"
    read = {"zext": lambda x: x, "sext": lambda x: signed(x, 64)}
    found = compiled(body, [64, 64], mcpu, lambda a, b: read[first](a) * read[second](b) >> 64, uniform)
    assert mcpu == "gfx600" or uniform or count(found, "v_mad", "v_mul") == 4


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1100"])
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("sign", "us")
def test_an_overflow_check_shares_the_product(mcpu, bits, sign):
    body = f"%o = call {{T, i1}} @llvm.{sign}mul.with.overflow.T(T %a, T %b); %m = extractvalue {{T, i1}} %o, 0; "
    body += "%f = extractvalue {T, i1} %o, 1; %r = select i1 %f, T 7, T %m"

    def model(a, b):
        read = (lambda x: signed(x, bits)) if sign == "s" else (lambda x: x % (1 << bits))
        return a * b if read(a) * read(b) == read(a * b) else 7

    assert count(compiled(body, [bits, bits], mcpu, model), "v_mad", "v_mul") == (bits // 32) ** 2


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1030"])
@pytest.mark.parametrize(("limb", "most"), [(32, 5), (64, 12)])
def test_a_schoolbook_step(mcpu, limb, most):
    body = "".join(f"%{name}w = zext i{limb} %{name} to T; " for name in "bcde")
    body += "%m = mul T %bw, %cw; %s = add T %m, %dw; %r = add T %s, %ew"
    found = compiled(body, [2 * limb, *[limb] * 4], mcpu, lambda _, b, c, d, e: b * c + d + e)
    assert count(found, "v_mad") == (limb // 32) ** 2
    assert count(found, "v_") <= most


@pytest.mark.parametrize("mcpu", KINDS)
def test_a_montgomery_product(mcpu):
    body = (
        "%x = zext T %a to i128; %y = zext T %b to i128; %t = mul i128 %x, %y; %l = trunc i128 %t to T; "
        "%k = mul T %l, %d; %kw = zext T %k to i128; %n = zext T %c to i128; %m = mul i128 %kw, %n; "
        "%s = add i128 %m, %t; %h = lshr i128 %s, 64; %r = trunc i128 %h to T"
    )
    found = compiled(body, [64] * 4, mcpu, lambda a, b, c, d: a * b * d % 2**64 * c + a * b >> 64)
    assert mcpu == "gfx600" or count(found, "v_mad", "v_mul") == 11


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1100"])
def test_a_word_product_and_sum_are_one_instruction(mcpu):
    found = compiled("%m = mul T %b, %c; " + SUM, [32] * 3, mcpu, lambda a, b, c: b * c + a)
    assert count(found, "v_mad_u64_u32") == 1 == count(found, "v_") - count(found, "v_mov")


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
@pytest.mark.parametrize(("bits", "extension", "opcode"), [
    (24, "zext", "v_mad_u32_u24"), (24, "sext", "v_mad_i32_i24"),
    (16, "zext", "v_mad_u32_u16"), (16, "sext", "v_mad_i32_i16"),
])  # fmt: skip
def test_narrow_factors_need_no_extension(mcpu, bits, extension, opcode):
    body = "".join(f"%{x}t = trunc T %{x} to i{bits}; %{x}w = {extension} i{bits} %{x}t to T; " for x in "bc")
    read = (lambda x: signed(x, bits)) if extension == "sext" else (lambda x: x % (1 << bits))
    found = compiled(body + "%m = mul T %bw, %cw; " + SUM, [32] * 3, mcpu, lambda a, b, c: read(b) * read(c) + a)
    assert found == {opcode: 1}


@pytest.mark.parametrize("bits", [8, 16, 24])
def test_narrow_types_multiply_at_full_rate(bits):
    assert compiled("%r = mul T %a, %b", [bits] * 2, "gfx700", lambda a, b: a * b) == {"v_mul_u32_u24": 1}


@pytest.mark.parametrize("bits", [32, 64, 128])
@pytest.mark.parametrize("factor", [10, 56, 4097, -7, -16])
def test_constants_become_shifts_where_multiplies_are_slow(bits, factor):
    found = compiled(f"%r = mul T %a, {factor}", [bits], "gfx900", lambda a: a * factor)
    assert not count(found, "v_mul", "v_mad")


def test_constants_stay_multiplies_where_that_is_cheaper():
    assert compiled("%r = mul T %a, 56", [32], "gfx942", lambda a: a * 56) == {"v_mul_lo_u32": 1}
    assert compiled("%r = mul T %a, 11", [32], "gfx900", lambda a: a * 11) == {"v_mul_lo_u32": 1}
    assert count(compiled("%r = mul T %a, 56", [32], "gfx900", lambda a: a * 56, uniform=1), "s_") == 1


def test_vectors_fold_too():
    source = """
define <2 x i64> @f(<2 x i32> %a, <2 x i32> %b, <2 x i64> %c) {
  %x = zext <2 x i32> %a to <2 x i64>
  %y = zext <2 x i32> %b to <2 x i64>
  %m = mul <2 x i64> %x, %y
  %r = add <2 x i64> %m, %c
  ret <2 x i64> %r
}"""
    found = opcodes(checked(source, "gfx900"))
    assert found["v_mad_u64_u32"] == 2 == count(found, "v_") - count(found, "v_mov")


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_a_carry_joins_a_product_of_elements_of_an_extended_vector(mcpu):
    source = """define {i64, i32} @f(<2 x i32> %v, i64 %c) {
      %wide = zext <2 x i32> %v to <2 x i64>
      %x = extractelement <2 x i64> %wide, i64 0
      %y = extractelement <2 x i64> %wide, i64 1
      %product = mul i64 %x, %y
      %sum = add i64 %product, %c
      %carry = icmp ult i64 %sum, %product
      %bit = zext i1 %carry to i32
      %part = insertvalue {i64, i32} poison, i64 %sum, 0
      %r = insertvalue {i64, i32} %part, i32 %bit, 1
      ret {i64, i32} %r
    }"""
    assert set(opcodes(checked(source, mcpu))) <= {"v_mad_u64_u32", "v_cndmask_b32", "v_mov_b32", "v_mov_b64"}
