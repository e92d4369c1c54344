"""Makes values, simplifying each as it is made: constants fold, rules apply, and repeats are shared."""

from wavec.errors import CompileError
from wavec.facts import known_bits
from wavec.facts.fold import UNKNOWN, fold
from wavec.ir import ops
from wavec.ir.types import I1, I32, INTEGER, POINTER, Type
from wavec.ir.values import SCALAR, UNIFORM_VECTOR, Block, Value, constant
from wavec.native import Final, i64
from wavec.rules.index import COMMUTES
from wavec.rules.language import COMBINE, LITERAL, OPERATION, SELECT, VARIABLE, WORDS, Term
from wavec.rules.matcher import Match, Matcher, have_same_args, literal_bits
from wavec.rules.scalar_forms import has_scalar_form
from wavec.target import Target

MAX_OPERATIONS: Final = 1_000_000  # one line on wide vectors can ask for more than memory holds
_MAX_DEPTH: Final = 48  # of rules that fire inside the results of others
_HASH_MASK: Final = (1 << 44) - 1


class Builder:
    def __init__(self, target: Target, stage: int, block: Block) -> None:
        self.target = target
        self.chip = target.chip
        self.matcher = Matcher(target, stage)
        self.selector = Matcher(target, SELECT)
        self.sets_levels = stage in (WORDS, COMBINE)
        self.block = block  # new values go at its end
        self.position = 0
        self.count = 0
        self.depth = 0
        self.table: dict[int, Value] = {}

    def make(self, op: int, type: Type, args: list[Value], imm: int = 0, flags: int = 0) -> Value:
        """The value of an operation without side effects."""
        return self.settle(Value(op, type, args, imm, flags, self.position))

    def unary(self, op: int, a: Value, flags: int = 0) -> Value:
        return self.make(op, a.type, [a], 0, flags)

    def binary(self, op: int, a: Value, b: Value, flags: int = 0) -> Value:
        return self.make(op, a.type, [a, b], 0, flags)

    def with_constant(self, op: int, a: Value, bits: int) -> Value:
        return self.make(op, a.type, [a, constant(a.type, bits)])

    def compare(self, op: int, a: Value, b: Value) -> Value:
        return self.make(op, I1, [a, b])

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.make(ops.SELECT, if_true.type, [condition, if_true, if_false])

    def convert(self, op: int, type: Type, a: Value) -> Value:
        return a if a.type is type else self.make(op, type, [a])

    def machine(self, name: str, type: Type, args: list[Value], result: int = 0) -> Value:
        """One result of a machine instruction that has no side effect."""
        value = Value(ops.MACHINE, type, args, result, 0, self.position)
        value.text = name
        return self.settle(value)

    def append(self, value: Value) -> Value:
        """Place a value as it is."""
        if self.count > MAX_OPERATIONS:
            raise CompileError(f"a function may grow to at most {MAX_OPERATIONS} operations", self.position)
        value.id = self.count
        value.block = self.block
        self.count += 1
        self.block.values.append(value)
        return value

    def settle(self, value: Value) -> Value:
        """Place `value`, or return a simpler or earlier one that may stand for it."""
        args = value.args
        if COMMUTES[value.op] and args[1].op != ops.CONST and (args[0].op == ops.CONST or args[0].id > args[1].id):
            args[0], args[1] = args[1], args[0]
        folded = _folded(value)
        if folded != UNKNOWN:
            return constant(value.type, folded)
        key = _hash(value)
        earlier = self.table.get(key)
        if earlier is not None and self.may_reuse(earlier, value):
            earlier.flags &= value.flags
            return earlier
        if value.type.kind == INTEGER:
            known_bits.infer(value)
            if value.zeros | value.ones == value.type.mask:
                return constant(value.type, value.ones)
        if self.sets_levels:
            self._set_level(value)
        match = self.matcher.find(value, self.block) if self.depth < _MAX_DEPTH else None
        if match is not None:
            return self.apply(match)
        self.table[key] = value
        return self.append(value)

    def apply(self, match: Match) -> Value:
        self.depth += 1
        result = self._instantiate(match.rule.result, match)
        self.depth -= 1
        return result

    def _instantiate(self, term: Term, match: Match) -> Value:
        if term.kind == VARIABLE:
            return match.values[term.op]
        type = match.type_of(term)
        if term.kind == LITERAL:
            return constant(type, literal_bits(term, type))
        if term.kind > OPERATION and not term.name:  # the one fact that a result may use
            return constant(type, match.type_of(term.args[0]).bits)
        args = [self._instantiate(arg, match) for arg in term.args]
        if term.kind != OPERATION:
            return self.machine(term.name, type, args, term.op)
        if ops.TRUNC <= term.op <= ops.BITCAST and args[0].type is type:
            return args[0]
        inherited = match.flags if ops.FADD <= term.op <= ops.CLAMP and term.op not in (ops.FNEG, ops.FABS) else 0
        return self.make(term.op, type, args, term.value, term.flags | inherited)

    def _set_level(self, value: Value) -> None:
        level = SCALAR
        if value.op == ops.MACHINE and value.text == "v_readfirstlane_b32":  # of a value that is uniform
            return
        for arg in value.args:
            if arg.level > level:
                level = arg.level
        if level == SCALAR and not has_scalar_form(self.selector, value):
            level = UNIFORM_VECTOR
        value.level = level

    def may_reuse(self, earlier: Value, value: Value) -> bool:
        if earlier.op != value.op or earlier.type is not value.type or earlier.imm != value.imm:
            return False
        if not have_same_args(earlier.args, value.args) or (value.op == ops.MACHINE and earlier.text != value.text):
            return False
        home = earlier.block
        if home is None or (earlier.flags & ~value.flags and _has_used_its_flags(earlier)):
            return False
        if home is self.block:
            return True
        # A mask made in a loop holds nothing for the lanes that left earlier.
        loop = home.loop
        return home.dominates(self.block) and (loop is None or loop.contains(self.block))


def _has_used_its_flags(value: Value) -> bool:
    return value.flags & ops.NNAN != 0 or (value.type.kind == INTEGER and known_bits.leans_on_flags(value))


def word(bits: int) -> Value:
    return constant(I32, bits)


def boolean(truth: bool) -> Value:
    return constant(I1, int(truth))


def _folded(value: Value) -> int:
    args = value.args
    for arg in args:
        if arg.op != ops.CONST:
            return UNKNOWN
    if value.op == ops.WORD:
        return args[0].imm >> 32 * value.imm & 0xFFFFFFFF
    if value.op == ops.TUPLE:
        return args[0].imm | args[1].imm << 32 if len(args) == 2 else UNKNOWN
    if not args or value.type.kind > POINTER:
        return UNKNOWN
    second = args[1].imm if len(args) > 1 else 0
    return fold(value.op, value.type, args[0].type, args[0].imm, second, args[2].imm if len(args) > 2 else 0)


def hash_of_args(seed: int, args: list[Value]) -> int:
    key: i64 = seed & _HASH_MASK
    for arg in args:
        term: i64 = arg.imm % 1000000007 * 3 + 1 if arg.op == ops.CONST else arg.id * 3
        key = (key * 65599 + term) & _HASH_MASK
    return key


def _hash(value: Value) -> int:
    key = hash_of_args(value.op + (value.type.hash << 7) + ((value.imm & 0xFFFF) << 16), value.args)
    return key + len(value.text) + sum(value.text.encode()) if value.op == ops.MACHINE else key
