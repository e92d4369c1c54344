"""Rules that change how a result is rounded.

Such a rule must be an identity of real numbers, keep the signs of zeros unless it demands `nsz`, and demand the flag
that allows its kind of change.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import z3

from wavec.facts.fold import float_bits
from wavec.ir import ops
from wavec.isa.semantics.algebra import Term as Bits
from wavec.rules.language import LITERAL, OPERATION, VARIABLE, Rule, Term
from wavec.verify.prove.claims import ignores_signed_zeros
from wavec.verify.prove.instances import Instance, Setting, operations, parts, variables
from wavec.verify.prove.samples import Samples

_FUSED = (ops.FMA, ops.FMAD, ops.FMULADD)
_SUMS = (ops.FADD, ops.FSUB, *_FUSED)
_EXACT_INPUTS = (0.0, -0.0, 1.0, -1.0)  # sums and products of these are never rounded
_REAL: dict[int, Callable[..., Bits]] = {
    ops.FADD: operator.add,
    ops.FSUB: operator.sub,
    ops.FMUL: operator.mul,
    ops.FDIV: operator.truediv,
    ops.FNEG: operator.neg,
    ops.FABS: z3.Abs,
    ops.FPEXT: lambda x: x,
    ops.FPTRUNC: lambda x: x,
    **dict.fromkeys(_FUSED, lambda x, y, z: x * y + z),
}


def may_change_rounding(rule: Rule) -> bool:
    demanded = any(part.flags & (ops.CONTRACT | ops.REASSOC | ops.ARCP) for part in parts(rule.pattern))
    terms = [*parts(rule.pattern), *parts(rule.result)]
    return demanded and all(
        part.kind in (VARIABLE, LITERAL) or (part.kind == OPERATION and part.op in _REAL) for part in terms
    )


def fault_over_reals(rule: Rule, effort: int) -> str:
    names: dict[int, Bits] = {}
    divisors: list[Bits] = []

    def real(term: Term) -> Bits:
        if term.kind == VARIABLE:
            return names.setdefault(term.op, z3.Real(term.name))
        if term.kind == LITERAL:
            return z3.RealVal(term.real)
        args = [real(arg) for arg in term.args]
        divisors.extend(args[1:] if term.op == ops.FDIV else [])
        value = _REAL[term.op](*args)
        return value if term.alias is None else names.setdefault(term.alias.op, value)

    solver = z3.Solver()
    solver.set("rlimit", effort)
    pattern = real(rule.pattern)
    solver.add(*(divisor != 0 for divisor in divisors), pattern != real(rule.result))
    verdict = solver.check()
    if verdict == z3.unsat:
        return _missing_permission(rule)
    example = f" for {solver.model()}" if verdict == z3.sat else ", for all that the solver can tell"
    return f"the two sides differ as real numbers{example}"


def _missing_permission(rule: Rule) -> str:
    arithmetic = [part for part in parts(rule.pattern) if part.kind == OPERATION and part.op in _REAL]
    if _grouping(rule.pattern) == _grouping(rule.result):
        lacking = [p for p in arithmetic if p.op in (ops.FADD, ops.FSUB, ops.FMUL) and not p.flags & ops.CONTRACT]
        return f"it fuses, but does not demand contract of its {ops.NAMES[lacking[0].op]}" if lacking else ""
    outermost = next(part for part in arithmetic if part.op in (*_SUMS, ops.FMUL, ops.FDIV))
    if outermost.op == ops.FDIV and outermost.flags & ops.ARCP and not operations(rule.pattern) & set(_SUMS):
        return ""
    return (
        ""
        if outermost.flags & ops.REASSOC
        else f"it regroups, but does not demand reassoc of its {ops.NAMES[outermost.op]}"
    )


def _grouping(term: Term) -> Any:
    """Which operands are combined with which, whatever their signs and order, and wherever the rounding is."""
    if term.kind != OPERATION:
        return term.name or str(abs(term.real or 0.0))
    args = [_grouping(arg) for arg in term.args]
    if len(args) == 1:
        return args[0]
    if term.op in _FUSED:
        args = [frozenset([*args[:2], "*"]), args[2]]
    return tuple(args) if term.op == ops.FDIV else frozenset([*args, "*" if term.op == ops.FMUL else "+"])


def fault_in_zeros(instance: Instance, setting: Setting) -> str:
    """Compares the two sides bit for bit where nothing is rounded."""
    rule = instance.rule
    unknowns = variables(rule.pattern)
    columns = zip(*product(_EXACT_INPUTS, repeat=len(unknowns)), strict=True)
    inputs = {}
    for each, column in zip(unknowns, columns, strict=True):
        type = instance.type_of(each)
        inputs[each.op] = np.array([float_bits(value, type) for value in column], f"u{type.store_size}")
    samples = Samples(instance, setting, inputs)
    wrong = samples.errors() > 0
    if not ignores_signed_zeros(rule.pattern):
        wrong |= samples.zeros_differ()
    return samples.describe(int(wrong.argmax())) if wrong.any() else ""
