"""Pairs of halves, of i16 and of floats, and single halves in the upper part of a word."""

import pytest
from float_cases import chosen, function
from support import checked, opcodes

PACKING = ["gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1201"])
@pytest.mark.parametrize(
    ("operation", "opcode"),
    [
        ("add T %a, %b", "add_u16"),
        ("sub T %a, splat (i16 -3)", "sub_u16"),
        ("mul T %a, <i16 0, i16 7>", "mul_lo_u16"),
        ("shl T %a, <i16 3, i16 9>", "lshlrev_b16"),
        ("ashr T %a, splat (i16 5)", "ashrrev_i16"),
        ("call @umin(T %a, T <i16 300, i16 0>)", "min_u16"),
        ("call @smax(T %a, T %b)", "max_i16"),
        ("call @sadd.sat(T %a, T %b)", "add_i16"),
        ("call @usub.sat(T %a, T %b)", "sub_u16"),
    ],
)
def test_integers(mcpu, operation, opcode):
    assert chosen(mcpu, "<2 x i16>", "%r = " + operation) == ["v_pk_" + opcode]


@pytest.mark.parametrize("mcpu", PACKING)
def test_swizzles_splats_and_signs_fold(mcpu):
    body = """%x = shufflevector T %a, T poison, <2 x i32> <i32 1, i32 0>; %n = fneg T %x
      %y = shufflevector T %b, T poison, <2 x i32> <i32 1, i32 1>
      %p = fmul contract T %n, %y; %r = fsub contract T %p, {}"""
    for constant in ("splat (E 2.0)", "splat (E 10.0)", "<E 0.0, E 1.0>", "<E 1.0, E 0.0>", "%c"):
        assert chosen(mcpu, "<2 x half>", body.format(constant.replace("E", "half"))) == ["v_pk_fma_f16"]
        if mcpu == "gfx942":
            assert chosen(mcpu, "<2 x float>", body.format(constant.replace("E", "float"))) == ["v_pk_fma_f32"]


@pytest.mark.parametrize("mcpu", PACKING)
def test_longer_and_odd_vectors(mcpu):
    assert chosen(mcpu, "<5 x half>", "%r = fadd T %a, %b") == ["v_add_f16", "v_pk_add_f16", "v_pk_add_f16"]


def test_bits_and_signs_go_word_by_word():
    assert chosen("gfx803", "<4 x i16>", "%r = xor T %a, %b") == ["v_xor_b32"] * 2
    assert chosen("gfx803", "<2 x half>", "%r = fneg T %a") == ["v_xor_b32"]
    assert chosen("gfx900", "<2 x half>", "%r = call @fabs(T %a)") == ["v_and_b32"]


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100"])
def test_upper_halves_are_read_and_written_in_place(mcpu):
    assert chosen(mcpu, "<2 x half>", "%r = call @floor(T %a)") == ["v_floor_f16"] * 2


def test_a_pair_that_is_put_together_serves_several_instructions():
    body = """%low = shufflevector <4 x float> %x, <4 x float> %y, <2 x i32> <i32 0, i32 4>
%p = fmul T %low, %a; %q = fadd T %p, %low; %s = fmul T %q, %low; %t = fadd T %s, %low
%u = shufflevector <4 x float> %x, <4 x float> poison, <2 x i32> <i32 0, i32 1>; %v = fmul T %t, %u
%w = shufflevector <4 x float> %y, <4 x float> poison, <2 x i32> <i32 0, i32 1>; %r = fmul T %v, %w"""
    loads = "%x = load <4 x float>, ptr addrspace(1) %i; %y = load <4 x float>, ptr addrspace(1) %j; "
    source = function("<2 x float>", loads + body, params="T %a, ptr addrspace(1) %i, ptr addrspace(1) %j")
    assert opcodes(checked(source, "gfx942"))["v_mov_b32"] == 2
