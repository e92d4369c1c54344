"""The prover's shortcuts lose information but never add any."""

from itertools import product
from random import Random

import pytest

z3 = pytest.importorskip("z3")

from wavec.facts.fold import fold  # noqa: E402
from wavec.ir import ops  # noqa: E402
from wavec.ir.types import I1, I32, I64  # noqa: E402
from wavec.isa.semantics.symbolic import SymbolicAlgebra  # noqa: E402
from wavec.verify.prove.abstraction import AbstractAlgebra  # noqa: E402
from wavec.verify.prove.arithmetic import over_integers  # noqa: E402
from wavec.verify.prove.integer_meanings import INTEGER_MEANINGS, POISON  # noqa: E402

EXACT = SymbolicAlgebra()
HALVES = (0, 1, 0x0400, 0x3800, 0x3C00, 0x3C01, 0x4000, 0x7400, 0x7800, 0x7BFF, 0x7C00, 0x7C01)
SIGNED_HALVES = [z3.BitVecVal(bits | sign, 16) for bits in HALVES for sign in (0, 0x8000)]


class WithTrueFunctions(AbstractAlgebra):
    def unknown(self, operation, width, *operands):
        if operation in ("floor", "ceil"):
            return EXACT.round_to_integral(*operands, operation)
        return EXACT.convert(*operands, width) if operation == "convert" else getattr(EXACT, operation)(*operands)


def cases_of(operation):
    if operation == "fma":
        return Random(0).sample(list(product(SIGNED_HALVES, repeat=3)), 500)
    if operation == "ldexp":
        return product(SIGNED_HALVES, [z3.BitVecVal(n, 32) for n in (-30, -1, 20)])
    if operation == "round_to_integral":
        return product(SIGNED_HALVES, ("floor", "ceil"))
    if operation == "convert":
        return [(z3.Concat(half, half), 16) for half in SIGNED_HALVES]
    return product(SIGNED_HALVES[::2] + SIGNED_HALVES[1::4], SIGNED_HALVES)


@pytest.mark.parametrize("operation", ["fadd", "fless", "fmul", "fdiv", "fma", "ldexp", "round_to_integral", "convert"])
def test_the_laws_of_abstract_floats_hold(operation):
    for operands in cases_of(operation):
        wanted, got = (z3.simplify(getattr(a, operation)(*operands)) for a in (EXACT, WithTrueFunctions()))
        assert got.eq(wanted), operands


def integer_cases(op, random):
    """Operands, and the type of the result, on which the operation is no poison."""
    types = [I32] * (1 if op in (ops.ABS, ops.FFBH, ops.FFBL) or ops.CTPOP <= op <= ops.BITREVERSE else 2)
    types += [I1] * (ops.ADDC <= op <= ops.BORROW) + [I64] * (ops.UMAD <= op <= ops.UMAD_CARRY)
    types += [I32] * (op in (ops.FSHL, ops.FSHR, ops.UBFE, ops.SBFE))
    for _ in range(25):
        numbers = [random.choice([random.getrandbits(64), random.randrange(17), -1, 1 << 31]) & t.mask for t in types]
        operands = [z3.BitVecVal(number, type.bits) for number, type in zip(numbers, types)]
        result = INTEGER_MEANINGS[op](EXACT, *operands)
        poison = POISON.get(op, {}).get(0)
        if poison is None or z3.is_false(z3.simplify(poison(EXACT, result, *operands))):
            yield numbers, EXACT.resize(result, 1) if z3.is_bool(result) else result


@pytest.mark.parametrize("op", sorted(INTEGER_MEANINGS.keys() - {ops.TUPLE}), ids=lambda op: ops.NAMES[op])
def test_conditions_fold_to_what_proofs_assume_over_bits_and_over_integers(op):
    for numbers, result in integer_cases(op, Random(op)):
        type = {1: I1, 32: I32, 64: I64}[result.size()]
        folded = fold(op, type, I32, *(numbers + [0, 0])[:3])
        assert z3.simplify(result).as_long() == folded, numbers
        if op not in (ops.CTPOP, ops.CTLZ, ops.CTTZ, ops.FFBH, ops.FFBL, ops.BITREVERSE):  # slow, and made of the rest
            solver = z3.SimpleSolver()
            solver.add(over_integers(result == folded))
            assert solver.check() == z3.sat, numbers
