"""Proves one rule in all its instances and settings."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from wavec.ir import ops
from wavec.isa.opcode import HAS_CLAMP, HAS_OMOD, HAS_OP_SEL, HAS_SDWA, PACKED
from wavec.isa.semantics.symbolic import SymbolicAlgebra
from wavec.rules.index import find_opcode
from wavec.rules.language import MACHINE, SELECT, Rule
from wavec.verify.prove import rounding
from wavec.verify.prove.abstraction import AbstractAlgebra
from wavec.verify.prove.accuracy import fault_in_accuracy, tolerance_of
from wavec.verify.prove.claims import Claim, Premise, inherited_flags, number_in
from wavec.verify.prove.evaluator import NoMeaning, Outcome
from wavec.verify.prove.instances import (
    USUAL,
    WIDE,
    Instance,
    Scope,
    Setting,
    in_each_setting,
    instances,
    parts,
    settings,
    usable_chips,
)
from wavec.verify.prove.report import Verdict, describe_case, describe_setting
from wavec.verify.prove.solving import Solver, satisfy

_MODIFIER_FLAGS = {
    "clamp": HAS_CLAMP,
    "omod": HAS_OMOD,
    "op_sel": HAS_OP_SEL,
    "op_sel_hi": PACKED,
    "src0_sel": HAS_SDWA,
}


def prove(rule: Rule, scope: Scope = USUAL) -> Verdict:
    try:
        return _Proof(rule, scope).verdict()
    except NoMeaning as error:
        return Verdict("unproved", str(error))


class _Proof:
    def __init__(self, rule: Rule, scope: Scope) -> None:
        self.rule = rule
        self.scope = scope
        self.solver = Solver(scope.effort)
        self.tolerance = tolerance_of(rule)
        self.over_reals = self.tolerance is None and rounding.may_change_rounding(rule)
        self.applies = False  # in some case the conditions can be met

    def verdict(self) -> Verdict:
        if fault := next(_missing_modifiers(self.rule), ""):
            return Verdict("wrong", fault)
        if self.over_reals and (fault := rounding.fault_over_reals(self.rule, self.scope.effort)):
            return Verdict("wrong", fault)
        failure = next(self._failures(self.scope), None)
        if failure is None and not self.applies:
            failure = next(self._failures(WIDE), None)
        if failure is not None:
            return failure
        if not self.applies:
            return Verdict("unreachable", "no chip, type and value meets its conditions")
        if self.tolerance is not None:
            return Verdict("tested", str(self.tolerance))
        return Verdict("proved", "over the reals" if self.over_reals else "")

    def _failures(self, scope: Scope) -> Iterator[Verdict]:
        candidates = settings(self.rule, scope)
        for instance in instances(self.rule, scope):
            yield from filter(None, in_each_setting(candidates, lambda setting: self._check(instance, setting)))  # noqa: B023

    def _check(self, instance: Instance, setting: Setting) -> Verdict | None:
        if fault := _type_fault(instance):
            applies = not satisfy(Premise.of(instance, setting, SymbolicAlgebra()).holds, self.scope.effort).holds
            return Verdict("wrong", f"{instance}: {fault}") if applies else None
        if self.tolerance is not None:
            fault, applies = fault_in_accuracy(instance, setting, self.tolerance)
            self.applies |= applies
        elif self.over_reals:
            fault = rounding.fault_in_zeros(instance, setting)
            self._note_if_it_applies(Premise.of(instance, setting, AbstractAlgebra()))
        else:
            return next(filter(None, (self._prove(instance, setting, f) for f in inherited_flags(self.rule))), None)
        return Verdict("wrong", fault) if fault else None

    def _note_if_it_applies(self, premise: Premise) -> None:
        self.applies = self.applies or not satisfy(premise.holds, self.scope.effort).holds

    def _prove(self, instance: Instance, setting: Setting, flags: int) -> Verdict | None:
        algebra: SymbolicAlgebra = AbstractAlgebra()
        claim = Claim.of(Premise.of(instance, setting, algebra, flags))
        self._note_if_it_applies(claim.premise)
        answer = self.solver.decide(claim, briefly=not algebra.is_exact)
        if not answer.holds and not algebra.is_exact:
            algebra = SymbolicAlgebra()
            claim = Claim.of(Premise.of(instance, setting, algebra, flags))
            answer = self.solver.decide(claim)
        if answer.holds:
            return None
        if not algebra.is_exact:
            return Verdict("unproved", "it rests on an approximate function, and is not listed as tested")
        if answer.counterexample is None:
            return Verdict("unproved", f"the solver gave up for {describe_setting(instance, setting)}")
        inherited = "\nwith nnan on all its arithmetic" if flags & ops.NNAN else ""
        return Verdict("wrong", _describe(claim, answer.counterexample) + inherited)


def _missing_modifiers(rule: Rule) -> Iterator[str]:
    """A meaning applies whatever modifiers it is given, but a chip's encoding may have no place for them."""
    for chip, term in product(usable_chips(rule), parts(rule.result)):
        opcode = find_opcode(chip, term.name) if term.kind == MACHINE else None
        for name, flag in _MODIFIER_FLAGS.items():
            if opcode is not None and term.modifiers.get(name) and not opcode.flags & flag:
                yield f"{term.name} has no {name} on {chip.name}"


def _type_fault(instance: Instance) -> str:
    rule = instance.rule
    wanted, given = instance.type_of(rule.pattern), instance.type_of(rule.result)
    if given is not wanted and rule.result.kind != MACHINE and rule.stages != SELECT:
        return f"the pattern is {wanted.name}, but the result is {given.name}"
    return instance.type_fault(rule.result, is_result=True)


def _describe(claim: Claim, model: Any) -> str:
    def value(outcome: Outcome) -> int | None:
        return (
            None if outcome.poison is not None and number_in(model, outcome.poison) else number_in(model, outcome.bits)
        )

    premise = claim.premise
    wanted = number_in(model, premise.pattern.bits)
    results = [value(result) for result in claim.results]
    got = next((result for result in results if result != wanted), wanted)
    values = {each: value(premise.evaluator.evaluate(each)) for each in premise.values()}
    return describe_case(premise.instance, premise.setting, values, wanted, got)
