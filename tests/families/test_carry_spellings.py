"""Carries, borrows and overflows that are spelt without a sum's own carry."""

import pytest
from integer_functions import compiled, count, signed

FLAG = "%p = trunc T %c to i1; %in = zext i1 %p to T; "
SUM = FLAG + "%t = add T %a, %b; %s = add T %t, %in; "
DIFFERENCE = FLAG + "%t = sub T %a, %b; %s = sub T %t, %in; "
ORDER = "%less = icmp ult T {0}, {1}; %same = icmp eq T {0}, {1}; %most = icmp ule T {0}, {1}; "
DECIDED_BY_THE_FLAG = [
    "%tie = and i1 %same, %p; %out = or i1 %less, %tie",
    "%tie = select i1 %same, i1 %p, i1 false; %out = select i1 %less, i1 true, i1 %tie",
    "%out = select i1 %same, i1 %p, i1 %less",
    "%out = select i1 %p, i1 %most, i1 %less",
]
USED = "; %k = zext i1 %out to T; %r = xor T %s, %k"


def step(bits, sign):
    def model(a, b, c):
        total = a + sign * (b + (c & 1))
        return total ^ total >> bits & 1

    return model


def rows_with_ties(bits):
    edges = [0, 1, 2, 1 << 31, (1 << 32) - 1, 1 << bits - 1, (1 << bits) - 2, (1 << bits) - 1]
    return [[a, b, c] for a in edges for b in edges for c in (0, 1)]


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("spelling", DECIDED_BY_THE_FLAG)
@pytest.mark.parametrize(
    ("head", "sign"), [(SUM + ORDER.format("%s", "%a"), 1), (DIFFERENCE + ORDER.format("%a", "%b"), -1)]
)
def test_an_order_that_a_flag_decides_is_a_carry(mcpu, bits, spelling, head, sign):
    found = compiled(head + spelling + USED, [bits] * 3, mcpu, step(bits, sign), rows=rows_with_ties(bits))
    assert count(found, "v_cmp") == 1  # for the flag
    assert count(found, "v_add", "v_sub") == bits // 32


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    ("head", "sign"),
    [
        (SUM + "%x = and T %a, %b; %o = or T %a, %b; %n = xor T %s, -1; %y = and T %o, %n", 1),
        (
            DIFFERENCE
            + "%n = xor T %a, -1; %x = and T %n, %b; %d = xor T %a, %b; %e = xor T %d, -1; %y = and T %e, %s",
            -1,
        ),
    ],
)
def test_a_carry_from_the_top_bits(bits, head, sign):
    body = f"{head}; %z = or T %x, %y; %k = lshr T %z, {bits - 1}; %r = xor T %s, %k"
    assert count(compiled(body, [bits] * 3, "gfx900", step(bits, sign)), "v_lshr", "v_bfi", "v_not") == 0


@pytest.mark.parametrize("bits", [32, 96])
@pytest.mark.parametrize("change", [1, -1])
def test_a_chosen_increment_is_a_carry_in(bits, change):
    body = f"%p = icmp ult i32 %b, %c; %n = add T %a, {change}; %r = select i1 %p, T %n, T %a"
    found = compiled(body, [bits, 32, 32], "gfx900", lambda a, b, c: a + change * (b < c))
    assert found.total() == 1 + bits // 32


@pytest.mark.parametrize("uniform", [0, 2])
@pytest.mark.parametrize("bits", [20, 64, 72, 128])
@pytest.mark.parametrize(("name", "sign"), [("sadd", 1), ("ssub", -1)])
def test_signed_saturation_and_overflow(uniform, bits, name, sign):
    def exact(a, b):
        return signed(a, bits) + sign * signed(b, bits)

    def saturated(a, b):
        return max(-1 << bits - 1, min((1 << bits - 1) - 1, exact(a, b)))

    compiled(f"%r = call T @llvm.{name}.sat.T(T %a, T %b)", [bits] * 2, "gfx900", saturated, uniform)
    body = f"%o = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T %b); %p = extractvalue {{T, i1}} %o, 1"
    compiled(
        body + "; %r = zext i1 %p to T", [bits] * 2, "gfx900", lambda *row: exact(*row) != saturated(*row), uniform
    )
