"""The methods of integer division, which are code in the legaliser and no rules: what is proved or tested of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from random import Random
from unittest.mock import patch

import numpy as np
import z3

import wavec
from wavec.backend.legalise.magic import bias_range, fraction_factor, signed_magic
from wavec.emulator.arrays import Array
from wavec.facts.fold import signed
from wavec.isa.semantics.transcendental import FUNCTIONS
from wavec.verify.prove.integer_trials import hard_number, near_multiple, results_of
from wavec.verify.prove.report import Verdict

_SMALL_BITS = 7
_PAIRS = 4096
_UNIFORM_PAIRS = 1024
_CHIPS = ("gfx600", "gfx1100")  # without and with the multiply-add and the scalar high multiply


@dataclass(frozen=True)
class Method:
    name: str
    judge: Callable[[], Verdict]
    family: str = "divide"


def _magic(claim: Callable[[], z3.BoolRef], faults: Callable[[int], Iterator[str]]) -> Verdict:
    """Prove the inequality for every width, and then see that the compiler's numbers act on it rightly."""
    solver = z3.SolverFor("QF_NRA")
    solver.add(z3.Not(claim()))
    outcome = solver.check()
    if outcome != z3.unsat:
        return Verdict("wrong", str(solver.model())) if outcome == z3.sat else Verdict("unproved")
    divisors = [divisor for divisor in range(1 << _SMALL_BITS) if divisor.bit_count() > 1]
    fault = next((fault for divisor in divisors for fault in faults(divisor)), "")
    return Verdict("wrong", fault) if fault else Verdict("proved")


# What holds of real numbers holds of integers. The dividend's magnitude is q * d + r, and `unit` is 1 << shift.
_q, _d, _r, _factor, _unit = z3.Reals("q d r factor unit")
_x = _q * _d + _r
_excess = _factor * _d - _unit
_IS_DIVISION = z3.And(_q >= 0, _r >= 0, _r <= _d - 1, _factor > 0, _unit > 0)


def _rounds_to(number: z3.ArithRef, whole: z3.ArithRef) -> z3.BoolRef:
    return z3.And(whole * _unit <= number, number < (whole + 1) * _unit)


def _unsigned_claim() -> z3.BoolRef:
    most, bias = z3.Reals("most bias")
    drift, room = -most * _excess, _unit - (_d - 1) * _factor
    premise = z3.And(_IS_DIVISION, _q <= most, bias >= 0, bias >= drift, bias < room, bias < room + drift)
    return z3.Implies(premise, _rounds_to(_x * _factor + bias, _q))


def _signed_claim() -> z3.BoolRef:
    positive = z3.Implies(_x * _excess < _unit, _rounds_to(_x * _factor, _q))
    negative = z3.Implies(z3.And(_x > 0, _x * _excess <= _unit), _rounds_to(-_x * _factor, -_q - 1))
    return z3.Implies(z3.And(_IS_DIVISION, _excess > 0), z3.And(positive, negative))


def _fraction_claim() -> z3.BoolRef:
    right = z3.And(_rounds_to(_x * _factor, _q), _rounds_to((_x * _factor - _q * _unit) * _d, _r))
    return z3.Implies(z3.And(_IS_DIVISION, _excess >= 0, _x * _excess < _unit), right)


def _unsigned_faults(divisor: int) -> Iterator[str]:
    x = np.arange(1 << _SMALL_BITS)
    for shift, up in product(range(_SMALL_BITS, 2 * _SMALL_BITS + 1), (0, 1)):
        factor = (1 << shift) // divisor + up
        least, beyond = bias_range(divisor, int(x[-1]), factor, shift)
        for bias in (least, beyond - 1) if least < beyond else ():
            if ((x * factor + bias) >> shift != x // divisor).any():
                yield f"(x * {factor} + {bias}) >> {shift} is not x / {divisor}"


def _signed_faults(divisor: int) -> Iterator[str]:
    x = np.arange(-1 << _SMALL_BITS, 1 << _SMALL_BITS)
    magic = signed_magic(divisor, _SMALL_BITS + 1, _SMALL_BITS)
    if ((x * magic.factor >> magic.shift) + (x < 0) != np.sign(x) * (abs(x) // divisor)).any():
        yield f"x * {magic.factor} >> {magic.shift} does not lead to x / {divisor}"


def _fraction_faults(divisor: int) -> Iterator[str]:
    x = np.arange(1 << _SMALL_BITS)
    for point in range(_SMALL_BITS, 2 * _SMALL_BITS + 1):
        factor = fraction_factor(divisor, int(x[-1]), point)
        if factor and (x * factor % (1 << point) * divisor >> point != x % divisor).any():
            yield f"the factor {factor} with {point} bits does not give x % {divisor}"


def _reciprocal_off_by_one(x: Array, direction: int) -> Array:
    """The single-precision number beside the nearest: greater in size for 1, and less for -1."""
    nearest = np.reciprocal(x).astype(np.float32)
    moved: Array = np.nextafter(nearest, nearest * np.float32(2.0**direction))
    return moved


def _by_reciprocal(bits: int, sign: str = "u", uniform: bool = False) -> Verdict:
    random, count = Random(bits), _UNIFORM_PAIRS if uniform else _PAIRS
    divisors = [hard_number(random, random.choice((4, bits // 2, bits))) or 1 for _ in range(count)]
    rows = [(near_multiple(random, bits, divisor), divisor) for divisor in divisors]
    if sign == "s":
        pairs = [(random.choice((1, -1)) * (n >> 1), signed(d, bits)) for n, d in rows]
        rows = [(-1 << bits - 1, 3), *pairs[1:]]
    quotients = [abs(n) // abs(d) * (1 if (n < 0) == (d < 0) else -1) for n, d in rows]
    wanted = {"div": quotients, "rem": [n - q * d for (n, d), q in zip(rows, quotients, strict=True)]}
    operand = f"i{bits}" + " inreg" * uniform
    for chip, kind in product(_CHIPS, wanted):
        body = f"%r = {sign}{kind} i{bits} %n, %d\n ret i{bits} %r"
        program = wavec.compile(f"define i{bits} @f({operand} %n, {operand} %d) {{\n {body}\n}}", mcpu=chip)
        for error in (-1, 0, 1):
            with patch.dict(FUNCTIONS, rcp=partial(_reciprocal_off_by_one, direction=error)):
                results = results_of(program, (bits, bits), rows, 2 * uniform)
            for (n, d), got, right in zip(rows, results, wanted[kind], strict=True):
                if got != right % (1 << bits):
                    return Verdict("wrong", f"{sign}{kind} i{bits} {n}, {d} gives {got} on {chip}, {error} ULP off")
    return Verdict("tested", f"exact on {count} seeded near multiples, also with a reciprocal 1 ULP high or low")


METHODS = [
    Method("magic-unsigned", partial(_magic, _unsigned_claim, _unsigned_faults)),
    Method("magic-signed", partial(_magic, _signed_claim, _signed_faults)),
    Method("magic-fraction", partial(_magic, _fraction_claim, _fraction_faults)),
    Method("reciprocal-20-bits", partial(_by_reciprocal, 20)),
    Method("reciprocal-20-bits-and-sign", partial(_by_reciprocal, 21, "s")),
    Method("reciprocal-24-bits", partial(_by_reciprocal, 24)),
    Method("reciprocal-32-bits", partial(_by_reciprocal, 32)),
    Method("reciprocal-32-bits-uniform", partial(_by_reciprocal, 32, uniform=True)),
    Method("reciprocal-64-bits", partial(_by_reciprocal, 64)),
    Method("reciprocal-64-bits-uniform", partial(_by_reciprocal, 64, uniform=True)),
]
