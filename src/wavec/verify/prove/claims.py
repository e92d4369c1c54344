"""A rule as a formula: under its conditions, its result refines its pattern."""

from dataclasses import dataclass
from itertools import product

import z3

from wavec.ir import ops
from wavec.ir.types import BF16, FLOAT, I1, Type
from wavec.isa.semantics import floats
from wavec.isa.semantics.algebra import Term as Bits
from wavec.isa.semantics.conversions import from_bfloat
from wavec.isa.semantics.mode import KEEP_DENORMALS
from wavec.isa.semantics.symbolic import SymbolicAlgebra, uninterpreted
from wavec.rules import conditions
from wavec.rules.language import EARLY, FUSE, LOWER, OPERATION, SELECT, Rule, Term
from wavec.verify.prove.evaluator import PROFIT_ONLY, Choices, Evaluator, NoMeaning, Outcome, inherits_flags
from wavec.verify.prove.instances import Instance, Setting, operations, parts, variables


class Symbols:
    """A rule's variables, and what the compiler knows of them, as unknowns of the solver."""

    def __init__(self, a: SymbolicAlgebra, may_be_poison: bool) -> None:
        self.a = a
        self.may_be_poison = may_be_poison
        self.truths: list[Bits] = []  # the compiler's facts are true
        self.facts: list[tuple[Term, Bits]] = []

    def variable(self, term: Term, type: Type) -> Outcome:
        poison = z3.Bool(f"{term.name} is poison") if self.may_be_poison and not term.constant else None
        return Outcome(_unknown(term.name, type), poison)

    def fact(self, term: Term, subject: Outcome | None, type: Type) -> Bits:
        about = term.args[0].name if term.args else term.name
        known = _unknown(f"fact {term.op} of {about}", term.type if term.type.kind <= FLOAT else type)
        self.facts.append((term, known))
        if term.op not in PROFIT_ONLY and subject is not None:
            self.truths.append(self._truth(term.op, known, subject.bits, type))
        return known

    def junk(self, beside: Bits) -> Bits:
        return uninterpreted("junk", 32, beside)

    def _truth(self, fact: int, known: Bits, x: Bits, type: Type) -> Bits:
        if fact == conditions.KNOWN_ZEROS:
            # The bound follows from the mask, but integer arithmetic cannot see that.
            return ~(x & known) if type is I1 else (x & known == 0) & z3.ULE(x, ~known)
        if fact == conditions.KNOWN_ONES:
            return x | ~known if type is I1 else (x & known == known) & z3.ULE(known, x)
        if fact == conditions.SIGN_BITS:
            bounds = [(count, 1 << type.bits - count) for count in range(2, type.bits + 1)]
            ranges = [z3.Implies(z3.UGE(known, count), (x >= -bound) & (x < bound)) for count, bound in bounds]
            return z3.And(z3.UGE(known, 1), z3.ULE(known, type.bits), *ranges)
        if fact in (conditions.CANONICAL, conditions.HOLDS_HALF):  # x is their truth
            return x | ~known
        x = from_bfloat(self.a, x) if type is BF16 else x
        if fact == conditions.NEVER_NAN:
            return ~(known & floats.is_nan(self.a, x))
        if fact == conditions.NEVER_NEGATIVE:
            return ~known | floats.is_nan(self.a, x) | (floats.sign(self.a, x) == 0)
        if fact == conditions.QUIET:
            return ~(known & floats.is_signalling(self.a, x))
        raise NoMeaning(f"fact {fact} has no meaning in proofs")


def number_in(model: Bits, bits: Bits) -> int:
    value = model.eval(bits, model_completion=True)
    return int(z3.is_true(value)) if z3.is_bool(value) else int(value.as_long())


def _unknown(name: str, type: Type) -> Bits:
    return z3.Bool(name) if type is I1 else z3.BitVec(name, type.bits)


@dataclass
class Premise:
    """A rule's pattern and conditions in one instance and setting."""

    instance: Instance
    setting: Setting
    symbols: Symbols
    evaluator: Evaluator
    pattern: Outcome
    holds: Bits  # the conditions hold, and the pattern is no poison

    @staticmethod
    def of(
        instance: Instance, setting: Setting, a: SymbolicAlgebra, flags: int = 0, may_be_poison: bool = True
    ) -> Premise:
        rule = instance.rule
        # From the legaliser on, every value is some bits, and only an operation's own flags still promise anything.
        symbols = Symbols(a, may_be_poison and bool(rule.stages & (EARLY | FUSE | LOWER)))
        evaluator = Evaluator(a, instance, setting, symbols)
        evaluator.flags = flags
        pattern = evaluator.typed(rule.pattern)
        when = [evaluator.typed(condition).bits for condition in rule.when]
        holds = z3.And(*when, *symbols.truths, z3.Not(_or_false(pattern.poison)))
        return Premise(instance, setting, symbols, evaluator, pattern, holds)

    def values(self, only_constants: bool = False) -> dict[Term, Bits]:
        chosen = [each for each in variables(self.instance.rule.pattern) if each.constant or not only_constants]
        return {each: self.evaluator.evaluate(each).bits for each in chosen}


@dataclass
class Claim:
    premise: Premise
    results: list[Outcome]  # one for each of the choices that the result has
    violation: Bits

    @staticmethod
    def of(premise: Premise) -> Claim:
        results = _outcomes(premise, premise.instance.rule.result)
        return Claim(premise, results, z3.And(premise.holds, z3.Not(is_allowed(premise, results))))


def is_allowed(premise: Premise, results: list[Outcome]) -> Bits:
    """Whether each of the results refines one of the outcomes that the pattern may have."""
    rule = premise.instance.rule
    allowed = _outcomes(premise, rule.pattern)
    return z3.And([z3.Or([_refines(premise.evaluator, rule, each, result) for each in allowed]) for result in results])


def inherited_flags(rule: Rule) -> list[int]:
    """The promises that the result may take over from the pattern, each of which must be proved."""
    if rule.stages == SELECT or not any(inherits_flags(part) for part in parts(rule.result)):
        return [0]
    return [0, ops.NNAN]


def _or_false(truth: Bits) -> Bits:
    return z3.BoolVal(False) if truth is None else truth


def _outcomes(premise: Premise, term: Term) -> list[Outcome]:
    evaluator, type = premise.evaluator, premise.instance.type_of(premise.instance.rule.pattern)
    used, outcomes = operations(term), []
    fusing = (True, False) if ops.FMULADD in used else (True,)
    signalling = (False, True) if used & {ops.MINNUM, ops.MAXNUM} else (False,)
    for choices in product(fusing, signalling):
        evaluator.choices = Choices(*choices)
        outcomes.append(evaluator.typed(term, type))
    return outcomes


def _refines(evaluator: Evaluator, rule: Rule, pattern: Outcome, result: Outcome) -> Bits:
    type = evaluator.type_of(rule.pattern)
    if type.kind == FLOAT:
        same = _same_float(evaluator, rule, pattern, result.bits)
    elif rule.pattern.op == ops.WIDEN:
        same = z3.Extract(15, 0, pattern.bits) == z3.Extract(15, 0, result.bits)
    elif rule.pattern.op == ops.PACK and ops.FPTRUNC in operations(rule.pattern.args[1]):
        both_nan = [floats.is_nan(evaluator.a, z3.Extract(31, 16, side.bits)) for side in (pattern, result)]
        same = (pattern.bits == result.bits) | z3.And(*both_nan, z3.Extract(15, 0, pattern.bits ^ result.bits) == 0)
    else:
        same = pattern.bits == result.bits
    return z3.Or(_or_false(pattern.poison), z3.And(same, z3.Not(_or_false(result.poison))))


def _same_float(evaluator: Evaluator, rule: Rule, pattern: Outcome, result: Bits) -> Bits:
    a, type, root = evaluator.a, evaluator.type_of(rule.pattern), rule.pattern
    wanted, got = evaluator.standard(pattern.bits, type), evaluator.standard(result, type)

    def equal(first: Bits, second: Bits) -> Bits:
        both_zero = floats.is_zero(a, first | second)
        return (first == second) | both_zero if ignores_signed_zeros(root) else first == second

    ways = [equal(wanted, got)]
    if pattern.any_nan is not None:
        ways.append(pattern.any_nan & floats.is_nan(a, wanted) & floats.is_nan(a, got))
        if root.op != ops.CANONICALIZE and evaluator.denormals(type) != KEEP_DENORMALS:
            ways.append(pattern.any_nan & equal(floats.flush(a, wanted), floats.flush(a, got)))
    if _must_be_quiet(rule) and evaluator.mode.ieee:
        return z3.Or(ways) & ~floats.is_signalling(a, got)
    return z3.Or(ways)


def ignores_signed_zeros(term: Term) -> bool:
    return bool(term.flags & ops.NSZ) or (
        term.kind == OPERATION and term.op == ops.FNEG and ignores_signed_zeros(term.args[0])
    )


def _must_be_quiet(rule: Rule) -> bool:
    """The fact `quiet` trusts the instructions that are selected for arithmetic."""
    root = rule.pattern
    is_arithmetic = inherits_flags(root) and root.op not in (ops.FNEG, ops.FABS, ops.COPYSIGN)
    return rule.stages == SELECT and is_arithmetic
