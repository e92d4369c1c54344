"""Decides whether a claim has a counterexample, by whichever of several methods gets there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import z3

from wavec.isa.semantics.algebra import Term as Bits
from wavec.verify.prove.arithmetic import over_integers, with_unknown_products
from wavec.verify.prove.claims import Claim

# Some of the solver's work is not counted in steps, so a generous limit on time backs up the limit on those.
_STEPS_PER_MILLISECOND, _SPARE_MILLISECONDS = 500, 5000
_FIRST_SHARE = 30  # every method is tried with this fraction of the effort before any is tried with all of it


class Answer(NamedTuple):
    holds: bool
    counterexample: Any = None  # a model; if there is none and the claim does not hold, the solver gave up


_HOLDS, _UNDECIDED = Answer(True), Answer(False)


def satisfy(formula: Bits, effort: int, over_bits: bool = True) -> Answer:
    """`holds` means that nothing satisfies the formula."""
    steps = ("simplify", "propagate-values", "solve-eqs", "fpa2bv", "simplify", "ackermannize_bv", "bit-blast", "sat")
    solver = z3.Then(*steps).solver() if over_bits else z3.SimpleSolver()
    solver.set(rlimit=effort, timeout=effort // _STEPS_PER_MILLISECOND + _SPARE_MILLISECONDS)
    solver.add(formula)
    verdict = solver.check()
    return Answer(False, solver.model()) if verdict == z3.sat else Answer(verdict == z3.unsat)


def _directly(claim: Claim, effort: int) -> Answer:
    return satisfy(claim.violation, effort)


def _by_congruence(claim: Claim, effort: int) -> Answer:
    formula = with_unknown_products(claim.violation)
    return _UNDECIDED if formula.eq(claim.violation) else Answer(satisfy(formula, effort).holds)


def _by_arithmetic(claim: Claim, effort: int) -> Answer:
    return _over_integers(claim.violation, effort)


def _over_integers(formula: Bits, effort: int) -> Answer:
    return Answer(satisfy(over_integers(formula), effort // 4, over_bits=False).holds)


def _by_cases(claim: Claim, effort: int) -> Answer:
    """Tries each value of a constant to which the conditions leave few: a shift amount, or a power of two."""
    for constant in claim.premise.values(only_constants=True).values():
        values = _few_values(claim.premise.holds, constant, effort)
        if values is not None:
            answers = (_in_one_case(claim.violation, constant, value, effort) for value in values)
            return next((answer for answer in answers if not answer.holds), _HOLDS)
    return _UNDECIDED


def _in_one_case(violation: Bits, constant: Bits, value: Bits, effort: int) -> Answer:
    formula = z3.simplify(z3.substitute(violation, (constant, value)))
    if z3.is_false(formula):
        return _HOLDS
    answer = satisfy(formula & (constant == value), effort)
    if answer.holds or answer.counterexample is not None:
        return answer
    return _over_integers(z3.substitute(violation, (constant, value)), effort)


def _few_values(condition: Bits, constant: Bits, effort: int) -> list[Bits] | None:
    if z3.is_bool(constant):
        return None
    solver = z3.SimpleSolver()
    solver.set("rlimit", effort)
    solver.add(condition)
    values: list[Bits] = []
    while (verdict := solver.check()) == z3.sat and len(values) <= 2 * constant.size():
        values.append(solver.model().eval(constant, model_completion=True))
        solver.add(constant != values[-1])
    return values if verdict == z3.unsat else None


class Solver:
    """For the claims of one rule. They are alike, so the method that worked last is tried first."""

    def __init__(self, effort: int) -> None:
        self.effort = effort
        self._methods: list[Callable[[Claim, int], Answer]] = [_directly, _by_arithmetic, _by_congruence, _by_cases]
        self._proved: dict[int, Bits] = {}  # holding a formula keeps its id from being reused

    def decide(self, claim: Claim, briefly: bool = False) -> Answer:
        simplified = z3.simplify(claim.violation)
        if z3.is_false(simplified) or simplified.get_id() in self._proved:
            return _HOLDS
        attempts = [(method, self.effort // _FIRST_SHARE) for method in self._methods]
        # Where plain bit vectors are slow they are very slow, so their second turn comes last.
        attempts += [(method, self.effort) for method in sorted(self._methods, key=lambda each: each is _directly)]
        for method, effort in [(_directly, self.effort // 3)] if briefly else attempts:
            answer = method(claim, effort)
            if answer.holds:
                self._proved[simplified.get_id()] = simplified
                self._methods.sort(key=lambda each: each is not method)
            if answer.holds or answer.counterexample is not None:
                return answer
        return _UNDECIDED
