"""Divisions that are something simpler. The legaliser expands the rest."""

from wavec.rules.conditions import non_negative, power_of_two
from wavec.rules.language import EARLY, WORD, Rule, Term, named, once, rewrite
from wavec.rules.terms import add, and_, c, cttz, lshr, mul, sdiv, shl, srem, sub, udiv, urem, x, y, z


def _early(name: str, pattern: Term, result: Term, *when: Term) -> Rule:
    return rewrite(name, pattern, result, *when, stages=EARLY)


RULES: list[Rule] = [
    _early("udiv-by-power-of-two", udiv(x, c), lshr(x, cttz(c)), power_of_two(c)),
    _early("urem-by-power-of-two", urem(x, c), and_(x, sub(c, 1)), power_of_two(c)),
    _early("udiv-by-shifted-one", udiv(x, shl(1, y)), lshr(x, y)),
    rewrite("urem-by-shifted-one", urem(x, named(z, shl(1, y))), and_(x, add(z, -1)), types=WORD, stages=EARLY),
    _early("sdiv-of-non-negatives", sdiv(x, y), udiv(x, y), non_negative(x), non_negative(y)),
    _early("srem-of-non-negatives", srem(x, y), urem(x, y), non_negative(x), non_negative(y)),
    # LLVM spells a remainder so when the quotient is wanted too. A division gives both for less.
    _early("urem-from-quotient", sub(x, once(mul(udiv(x, y), y))), urem(x, y)),
    _early("srem-from-quotient", sub(x, once(mul(sdiv(x, y), y))), srem(x, y)),
]
