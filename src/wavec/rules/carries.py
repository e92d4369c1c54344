"""Carry chains."""

from wavec.rules.language import T, as_term, choose, machine, rewrite
from wavec.rules.terms import add, addc, borrow, carry, p, select, sub, subb, x, y

RULES = [
    rewrite("addc-without-carry", addc(x, y, 0), add(x, y)),
    rewrite("subb-without-borrow", subb(x, y, 0), sub(x, y)),
    rewrite("addc-of-zeros", addc(0, 0, p), select(p, as_term(1, T), 0)),
    rewrite("borrow-of-nothing", borrow(x, 0, 0), 0),
    choose("scalar-first-add", addc(x, y, 0), machine("s_add_u32", x, y)),
    choose("scalar-first-carry", carry(x, y, 0), machine("s_add_u32", x, y, result=1)),
    choose("scalar-addc", addc(x, y, p), machine("s_addc_u32", x, y, p)),
    choose("scalar-carry", carry(x, y, p), machine("s_addc_u32", x, y, p, result=1)),
    choose("scalar-first-sub", subb(x, y, 0), machine("s_sub_u32", x, y)),
    choose("scalar-first-borrow", borrow(x, y, 0), machine("s_sub_u32", x, y, result=1)),
    choose("scalar-subb", subb(x, y, p), machine("s_subb_u32", x, y, p)),
    choose("scalar-borrow", borrow(x, y, p), machine("s_subb_u32", x, y, p, result=1)),
    choose("vector-first-add", addc(x, y, 0), machine("v_add_co_u32", x, y)),
    choose("vector-first-carry", carry(x, y, 0), machine("v_add_co_u32", x, y, result=1)),
    choose("vector-addc", addc(x, y, p), machine("v_add_co_ci_u32", x, y, p)),
    choose("vector-carry", carry(x, y, p), machine("v_add_co_ci_u32", x, y, p, result=1)),
    choose("vector-first-sub", subb(x, y, 0), machine("v_sub_co_u32", x, y)),
    choose("vector-first-borrow", borrow(x, y, 0), machine("v_sub_co_u32", x, y, result=1)),
    choose("vector-subb", subb(x, y, p), machine("v_sub_co_ci_u32", x, y, p)),
    choose("vector-borrow", borrow(x, y, p), machine("v_sub_co_ci_u32", x, y, p, result=1)),
]
