"""Before gfx10 a vector instruction reads one scalar, so a second one must not cost a move."""

import numpy as np
import pytest
from support import checked, kernel, opcodes

import wavec

SQUARE = "%m = mul i32 %n, %n\n"


def chosen(body, mcpu="gfx942"):
    counts = opcodes(checked(kernel(f"{SQUARE}{body}\nstore i32 %r, ptr addrspace(1) %out\nret void"), mcpu))
    return {name: count for name, count in counts.items() if name.startswith("v_")}


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942"])
@pytest.mark.parametrize(
    "body",
    [
        "%t = add i32 %x, %n\n%r = add i32 %t, %m",
        "%t = or i32 %n, %x\n%r = or i32 %m, %t",
        "%t = add i32 %x, %n\n%r = add i32 %t, 1000",
        "%t = add i32 %m, %n\n%r = add i32 %t, %x",
        "%t = and i32 %n, 192\n%r = or i32 %t, %x",
        "%t = xor i32 %n, %m\n%r = add i32 %x, %t",
    ],
)
def test_two_scalars_meet_in_the_scalar_unit(body, mcpu):
    assert sum(chosen(body, mcpu).values()) == sum(chosen("%r = add i32 %x, %n", mcpu).values())


def test_later_chips_read_both():
    assert "v_add3_u32" in chosen("%t = add i32 %x, %n\n%r = add i32 %t, %m", "gfx1030")


def test_the_unread_half_of_an_addend_is_not_moved():
    assert chosen("%t = mul i32 %x, %m\n%r = add i32 %t, %n").get("v_mov_b32", 0) <= 1


@pytest.mark.parametrize(("extension", "opcode"), [("zext", "v_mad_u64_u32"), ("sext", "v_mad_i64_i32")])
def test_a_word_is_added_to_a_pair_in_one_step(extension, opcode):
    body = f"%p = ptrtoint ptr addrspace(1) %ins to i64\n%e = {extension} i32 %x to i64\n%s = add i64 %e, %p\n"
    names = chosen(body + "%h = lshr i64 %s, 7\n%r = trunc i64 %h to i32")
    assert opcode in names and "v_addc_co_u32" not in names


def test_a_shift_of_a_pair_folds_into_the_address():
    body = """%at = getelementptr i64, ptr addrspace(1) %ins, i32 %lane
      %i = load i64, ptr addrspace(1) %at
      %p = getelementptr i64, ptr addrspace(1) %ins, i64 %i
      %r = load i32, ptr addrspace(1) %p"""
    program = wavec.compile(
        kernel(body + "\nstore i32 %r, ptr addrspace(1) %out\nret void"), mcpu="gfx942", verify=True
    )
    assert "v_lshlrev_b64" not in opcodes(program)
    places = np.arange(64, dtype=np.int64)[::-1].copy()
    out = np.zeros(64, np.int32)
    wavec.run(program, "k", grid=(1,), block=(64,), args=[out, places, np.int32(0)])
    assert (out == np.arange(64)).all()


def test_the_unread_half_of_an_addend_does_not_wait_for_a_load():
    body = """  br label %loop
    loop:
      %i = phi i32 [%lane, %entry], [%next, %loop]
      %sum = phi i32 [0, %entry], [%more, %loop]
      %a = mul i32 %i, %n
      %ia = add i32 %a, %m
      %pa = getelementptr i32, ptr addrspace(1) %ins, i32 %ia
      %va = load i32, ptr addrspace(1) %pa
      %b = mul i32 %i, %m
      %ib = add i32 %b, %n
      %pb = getelementptr i32, ptr addrspace(1) %ins, i32 %ib
      %vb = load i32, ptr addrspace(1) %pb
      %both = xor i32 %va, %vb
      %more = add i32 %sum, %both
      %next = add i32 %i, 64
      %again = icmp slt i32 %next, %m
      br i1 %again, label %loop, label %done
    done:
      store i32 %more, ptr addrspace(1) %out
      ret void"""
    text = checked(kernel(SQUARE + body), "gfx942").assembly()
    assert "vmcnt" not in text.split("global_load_dword")[-2]


@pytest.mark.parametrize("test", ["ugt i64 %w, 4294967086", "ult i64 %w, 400000000001"])
def test_a_pair_meets_a_large_constant_in_one_comparison(test):
    body = f"%z = zext i32 %x to i64\n%w = mul i64 %z, 209\n%c = icmp {test}\n%r = select i1 %c, i32 %x, i32 %n"
    assert not any(name.startswith("v_sub") for name in chosen(body))
