"""Folds constants, applies rules and shares repeated values throughout a function."""

from wavec.facts import known_bits
from wavec.ir import ops
from wavec.ir.dead import remove_dead_values
from wavec.ir.graph import analyse
from wavec.ir.module import Function
from wavec.ir.types import F16, INTEGER, VECTOR, Type
from wavec.ir.values import Block, Value
from wavec.native import Final, final
from wavec.optimise.builder import Builder, hash_of_args, word
from wavec.optimise.induction import infer_induction
from wavec.optimise.intrinsics import simplify_intrinsic
from wavec.optimise.offsets import simplify_offset
from wavec.rules.language import COMBINE, EARLY
from wavec.rules.matcher import have_same_args, is_same
from wavec.target import Target

# For each order, the least and the greatest of its two sides.
_EXTREMES: Final = {
    **dict.fromkeys((ops.ULT, ops.ULE), (ops.UMIN, ops.UMAX)),
    **dict.fromkeys((ops.SLT, ops.SLE), (ops.SMIN, ops.SMAX)),
    **dict.fromkeys((ops.FOLT, ops.FOLE, ops.FULT, ops.FULE), (ops.MINNUM, ops.MAXNUM)),
}


def simplify(function: Function, target: Target) -> None:
    """Apply the rules for IR as it is written. The graph is left as it is, and analysed."""
    analyse(function)
    remove_dead_values(function)
    _Simplifier(target, EARLY, function.blocks[0]).run(function)


def combine(function: Function, target: Target) -> None:
    """Apply the rules for legal IR that need to know each value's users."""
    _Simplifier(target, COMBINE, function.blocks[0]).run(function)


@final
class _Simplifier(Builder):
    def __init__(self, target: Target, stage: int, block: Block) -> None:
        super().__init__(target, stage, block)
        self.early = stage == EARLY
        self.changed = False

    def run(self, function: Function) -> None:
        for argument in function.arguments:
            self._number(argument)
        for block in function.blocks:
            self.block = block
            for phi in block.phis:
                self._visit_phi(phi, block)
            if len(block.phis) > 1 and block.loop is not None and block.loop.header is block:
                self._merge_counters(block.phis)
            values, block.values = block.values, []
            for value in values:
                self._visit(value)
        if self.changed:
            remove_dead_values(function)

    def make(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0) -> Value:
        value = Value(op, type, args, imm, flags, self.position)
        settled = self.settle(value)
        if settled is value:
            for arg in args:
                arg.uses += 1
        return settled

    def _number(self, value: Value) -> None:
        value.id = self.count
        self.count += 1

    def _visit(self, value: Value) -> None:
        args = value.args
        touched = self.early
        for index in range(len(args)):
            if args[index].forward is not None:
                args[index] = args[index].resolved()
                touched = True
        op = value.op
        self.position = value.position
        if op == ops.PTRADD:
            result = simplify_offset(self, value)
        elif op == ops.INTRINSIC and self.early:
            result = simplify_intrinsic(self, value)
        elif op == ops.SELECT and self.early and value.type.kind == VECTOR:
            result = self._select_vectors(value)
        elif op == ops.EXTRACTELEMENT and args[0].op == ops.INSERTELEMENT and is_same(args[0].args[2], args[1]):
            result = args[0].args[1]
        elif op == ops.EXTRACTELEMENT and ops.ZEXT <= args[0].op <= ops.SEXT and args[1].op == ops.CONST:
            narrow = args[0].args[0]  # extended as a scalar, since only scalars have known bits
            element = self.append(Value(op, narrow.type.scalar, [narrow, args[1]], 0, 0, value.position))
            result = self.make(args[0].op, value.type, [element])
        elif op == ops.EXTRACTVALUE:
            result = _extracted(value) or self.append(value)
        elif (touched and op <= ops.SELECT) or self.matcher.index.candidates(op):
            result = self.settle(value)
        else:
            result = self.append(value)
        if result is not value:
            self._replace(value, result)

    def _select_vectors(self, value: Value) -> Value:
        """Rules see only single numbers, but a minimum or maximum has to be known before its pairs are taken apart."""
        test, first, second = value.args[0], value.args[1], value.args[2]
        extremes, flags = _EXTREMES.get(test.op), 0
        if extremes is None or value.type.scalar.bits != 16:
            return self.settle(value)
        if value.type.scalar.kind != INTEGER:
            flags = test.flags & ops.NNAN | value.flags & ops.NSZ
            if flags != ops.NNAN | ops.NSZ or value.type.scalar is not F16 or self.target.denormals(F16) != 3:
                return self.settle(value)
        if _is_same_vector(test.args[0], first) and _is_same_vector(test.args[1], second):
            return self.binary(extremes[0], first, second, flags)
        if _is_same_vector(test.args[0], second) and _is_same_vector(test.args[1], first):
            return self.binary(extremes[1], first, second, flags)
        return self.settle(value)

    def _visit_phi(self, phi: Value, block: Block) -> None:
        self._number(phi)
        if not self.early:
            return
        args = [arg.resolved() for arg in phi.args]
        others = [arg for arg in args if arg is not phi]
        if others and all(is_same(arg, others[0]) for arg in others):
            self._replace(phi, others[0])
        elif phi.type.kind == INTEGER:
            if all(pred.index < block.index for pred in block.preds):
                known_bits.meet(phi, args)
            elif len(args) == 2:
                infer_induction(phi, args, block)

    def _merge_counters(self, phis: list[Value]) -> None:
        """Two phis of a loop are one if they start alike and take the same step."""
        seen: dict[int, Value] = {}
        for phi in phis:
            course = _course(phi) if phi.forward is None else []
            earlier = seen.setdefault(hash_of_args(phi.level, course), phi) if course else phi
            if earlier is not phi and earlier.level == phi.level and have_same_args(_course(earlier), course):
                self._replace(phi, earlier)

    def _replace(self, old: Value, new: Value) -> None:
        """Keep the counts of uses right, since rules depend on them."""
        self.changed = True
        old.forward = new
        new.uses += old.uses
        dead = [old]
        while dead:
            for stale in dead.pop().args:
                arg = stale.resolved()
                arg.uses -= 1
                if arg.uses == 0 and arg.block is not None and arg.op <= ops.SELECT:
                    dead.append(arg)


def _is_same_vector(first: Value, second: Value) -> bool:
    is_written_out = first.op == second.op and first.op in (ops.ZERO, ops.AGGREGATE)
    return first is second or (is_written_out and have_same_args(first.args, second.args))


def _course(phi: Value) -> list[Value]:
    """What decides all the values of a counter; nothing for another phi."""
    for index, step in enumerate(phi.args if len(phi.args) == 2 else []):
        if step.op == ops.ADD and step.args[1].op == ops.CONST:
            counter = step.args[0]
            if counter.op == ops.PHI and counter.block is phi.block and have_same_args(counter.args, phi.args):
                return [word(step.flags << 1 | index), phi.args[1 - index].resolved(), step.args[1]]
    return []


def _extracted(value: Value) -> Value | None:
    whole = value.args[0]
    if whole.op == ops.AGGREGATE and len(value.indices) == 1:
        return whole.args[value.indices[0]]
    return None
