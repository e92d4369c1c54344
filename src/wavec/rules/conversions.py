"""Conversions that take a part of a word, or round on the way."""

from wavec.ir.types import F32
from wavec.rules.language import Rule, Term, choose, machine, once
from wavec.rules.terms import and_, floor, fptosi, lshr, m, u, ubfe, uitofp


def _from_byte(name: str, byte: Term, index: int) -> Rule:
    return choose(f"{name}-{index}-to-float", uitofp(byte), machine(f"v_cvt_f32_ubyte{index}", m), types=[F32])


RULES: list[Rule] = [
    *[_from_byte("byte", ubfe(m, 8 * index, 8), index) for index in (1, 2)],
    *[_from_byte("shifted-byte", and_(lshr(m, 8 * index), 0xFF), index) for index in (1, 2)],
    _from_byte("byte", and_(m, 0xFF), 0),
    _from_byte("byte", lshr(m, 24), 3),
    choose("floor-to-integer", fptosi(once(floor(u))), machine("v_cvt_floor_i32_f32", u), others=[F32]),
]
