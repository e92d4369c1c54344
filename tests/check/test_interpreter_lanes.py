"""What the host cannot judge: lanes, barriers, races, poison and undefined behaviour."""

import math
from fractions import Fraction

import numpy as np
import pytest
from check_helpers import BARRIER, interpret, kernel

from wavec.verify.interpreter.data import Undefined
from wavec.verify.interpreter.formats import DOUBLE

LANES = list(range(64))
LDS = "@lds = addrspace(3) global [128 x i32] poison"


def exchange(partner, barrier):
    return kernel(
        f"""%mine = getelementptr i32, ptr addrspace(3) @lds, i32 %id
        store i32 %x, ptr addrspace(3) %mine
        {barrier}
        %other = xor i32 %id, {partner}
        %theirs = getelementptr i32, ptr addrspace(3) @lds, i32 %other
        %r = load i32, ptr addrspace(3) %theirs""",
        LDS,
    )


def test_a_barrier_orders_waves_and_a_wave_barrier_only_lanes():
    items, wave_barrier = list(range(128)), "call void @llvm.amdgcn.wave.barrier()"
    assert interpret(exchange(64, BARRIER), items) == [item ^ 64 for item in items]
    assert interpret(exchange(1, wave_barrier), items) == [item ^ 1 for item in items]
    assert interpret(exchange(64, wave_barrier), items) == [None] * 128
    assert interpret(exchange(1, ""), items) == [None] * 128
    assert interpret(exchange(0, ""), items) == items


def test_a_read_races_with_a_later_write():
    text = kernel("%r = load i32, ptr addrspace(1) %out")
    assert interpret(text.replace("store i32 %r", "%s = add i32 %r, 1\nstore i32 %s"), LANES) == [1] * 64
    racy = "%next = xor i32 %id, 1\n%p = getelementptr i32, ptr addrspace(1) %in, i32 %next\n"
    racy += "%r = load i32, ptr addrspace(1) %p\nstore i32 99, ptr addrspace(1) %from"
    assert interpret(kernel(racy), LANES) == [None] * 64


def test_atomics_leave_a_known_sum_but_return_any_order():
    add = "%old = atomicrmw add ptr addrspace(1) %out, i32 %x monotonic\n"
    summed = kernel(f"{add}{BARRIER}\n%r = load i32, ptr addrspace(1) %out\n{BARRIER}")
    assert interpret(summed, LANES) == [sum(LANES)] * 64
    assert interpret(kernel(f"{add}{BARRIER}\n%r = add i32 %old, 0"), LANES) == [None] * 64
    assert interpret(kernel(f"{add}%r = add i32 %old, 5"), [7]) == [5]


def test_lanes_meet_again_after_a_loop_and_at_each_trip():
    body = """br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %skip], [%next, %latch]
      %seen = phi i32 [0, %entry], [%sum, %skip], [%sum, %latch]
      %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
      %wide = call i64 @llvm.ctpop.i64(i64 %mask)
      %count = trunc i64 %wide to i32
      %sum = add i32 %seen, %count
      %next = add i32 %i, 1
      %odd = trunc i32 %id to i1
      %more = icmp ult i32 %i, %x
      br i1 %odd, label %skip, label %latch
    skip:
      br i1 %more, label %loop, label %done
    latch:
      br i1 %more, label %loop, label %done
    done:
      %all = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %sum)
      %r = add i32 %sum, %all"""
    # Four lanes make 1, 2, 3 and 3 trips, so the trips have 4, 3 and 2 lanes.
    assert interpret(kernel(body), [0, 1, 2, 2]) == [4 + 4, 7 + 4, 9 + 4, 9 + 4]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("update.dpp.i32(i32 99, i32 %x, i32 273, i32 15, i32 15, i1 false)", [n - 1 if n % 16 else 99 for n in LANES]),
        (
            "update.dpp.i32(i32 99, i32 %x, i32 322, i32 10, i32 15, i1 true)",
            [99] * 16 + [15] * 16 + [99] * 16 + [47] * 16,
        ),
        ("ds.swizzle(i32 %x, i32 16415)", [n ^ 16 for n in LANES]),
        ("ds.bpermute(i32 20, i32 %x)", [5] * 64),
        ("readlane.i32(i32 %x, i32 37)", [37] * 64),
        ("mbcnt.lo(i32 5, i32 %x)", [n + min(2, (n + 1) // 2) for n in LANES]),
    ],
)
def test_exchanges_between_lanes(call, expected):
    assert interpret(kernel(f"%r = call i32 @llvm.amdgcn.{call}"), LANES) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = add nsw i32 %x, 2147483647", [2**31 - 1, None, None]),
        ("%r = shl i32 1, %x", [1, 2, None]),
        ("%r = lshr exact i32 %x, 1", [0, None, 16]),
        ("%p = shl i32 1, %x\n%c = icmp ult i32 %x, 32\n%r = select i1 %c, i32 %p, i32 7", [1, 2, 7]),
        ("%p = alloca i32, addrspace(5)\n%r = load i32, ptr addrspace(5) %p", [None] * 3),
    ],
)
def test_poison(body, expected):
    assert interpret(kernel(body), [0, 1, 32]) == expected


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%r = udiv i32 1, %x", "divisor is zero"),
        ("%p = getelementptr i32, ptr addrspace(3) @lds, i32 %x\n%r = load i32, ptr addrspace(3) %p", "outside its"),
        ("%p = getelementptr i32, ptr addrspace(1) %in, i32 %x\n%r = load i32, ptr addrspace(1) %p", "outside the"),
        ("%p = getelementptr i8, ptr addrspace(1) %in, i32 1\n%r = load i32, ptr addrspace(1) %p", "misaligned"),
        ("%r = shl i32 1, %x\n%c = trunc i32 %r to i1\nbr i1 %c, label %a, label %a\na:", "condition is poison"),
        ("br label %a\na:\n%r = add i32 %x, 0\nbr i1 true, label %a, label %b\nb:", "too long"),
    ],
)
def test_undefined_behaviour(body, reason):
    with pytest.raises(Undefined, match=reason):
        interpret(kernel(body, LDS), [0, 128])


def test_double_fma_is_rounded_once():
    random = np.random.default_rng(1)
    a, b = np.ldexp(random.uniform(-1, 1, (2, 1, 3000)), random.integers(-500, 500, (2, 1, 3000)))
    c = -a * b * random.choice([1, 1 + 2**-52, 2.0**-53, 2.0**53, 0.7], a.shape)
    with np.errstate(all="ignore"):
        fused = DOUBLE.fused(a, b, c)[0]
    exact = [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a[0], b[0], c[0]) if math.isfinite(z)]
    assert fused[np.isfinite(c[0])].tolist() == exact
