"""The rule language. A rule is data: the matcher runs it, and the prover proves the same object."""

from wavec.ir import ops
from wavec.ir.types import BF16, F16, F32, F64, I1, I32, OTHER, V2F16, V2F32, Type
from wavec.native import Final, final

# Kinds of term.
VARIABLE: Final = 0
LITERAL: Final = 1
OPERATION: Final = 2
MACHINE: Final = 3
FACT: Final = 4  # what the compiler knows of its arguments; see `conditions`

# Stages. A rule may belong to several.
EARLY: Final = 1  # on the IR as written, at any width
FUSE: Final = 2  # on the same, last of all, so that it may hide what EARLY rules look for; uses are known
LOWER: Final = 4  # replaces an operation, of any width, before it is split into words
WORDS: Final = 8  # on i1, i32, float and native i64 operations, as the legaliser makes them
COMBINE: Final = 16  # on the same once they are all made, so that uses are known
SELECT: Final = 32

# A rule's own type, and a second one for conversions. Each stands for one type throughout a match.
T: Final = Type("T", OTHER, 0, 1)
U: Final = Type("U", OTHER, 0, 1)
INTEGERS: Final[list[Type]] = []  # stands for every width from 2 up
WORD: Final = [I32]
FLOATS: Final = [F16, F32, F64]
ALL_FLOATS: Final = [F16, BF16, F32, F64]
FLOAT_PAIRS: Final = [V2F16, V2F32]  # from WORDS on; a literal stands for both elements

MAX_VARIABLES: Final = 32

_NO_MODIFIERS: Final[dict[str, int]] = {}


@final
class Term:
    def __init__(self, kind: int, type: Type, op: int, args: list[Term], name: str = "") -> None:
        self.kind = kind
        self.type = type
        self.op = op  # a variable's slot, an IR operation, a fact, or which result of a machine instruction
        self.args = args
        self.name = name  # of a variable, opcode or chip feature
        self.value = 0  # a literal integer; an operation's `imm`
        self.real: float | None = None  # a literal float
        self.constant = False  # a variable that matches only constants
        self.flags = 0  # required in a pattern, given in a result
        self.once = False  # matches only a value with one use, in the same block
        self.alias: Term | None = None  # a variable that also names this part of a pattern
        self.modifiers = _NO_MODIFIERS  # of a machine instruction: neg, abs, clamp, op_sel and the like
        self.reason = ""  # what a remark says if this condition fails

    def with_args(self, args: list[Term]) -> Term:
        term = Term(self.kind, self.type, self.op, args, self.name)
        term.value, term.flags, term.once, term.alias = self.value, self.flags, self.once, self.alias
        term.modifiers, term.reason = self.modifiers, self.reason
        return term

    def with_flags(self, flags: int) -> Term:
        term = self.with_args(self.args)
        term.flags = flags
        return term


JUNK: Final = Term(OPERATION, I32, ops.UNDEF, [])  # in the result of a selection rule: a word that nothing reads


def variable(name: str, slot: int, type: Type, constant: bool = False) -> Term:
    term = Term(VARIABLE, type, slot, [], name)
    term.constant = constant
    return term


def once(term: Term) -> Term:
    single = term.with_args(term.args)
    single.once = True
    return single


def named(alias: Term, term: Term) -> Term:
    """Match `term`, and let `alias` stand for the whole of it."""
    whole = term.with_args(term.args)
    whole.alias = alias
    return whole


@final
class Operator:
    """Makes terms of one IR operation. A bare number takes the type of the arguments beside it."""

    def __init__(self, op: int, result: Type | None = None, booleans: int = 0) -> None:
        self.op = op
        self.result = result  # None for the type of its arguments
        self.booleans = booleans  # a bit for each argument that is an i1

    def __call__(self, *args: object, flags: int = 0, to: Type | None = None, imm: int = 0) -> Term:
        common = T
        for index, arg in enumerate(args):
            if isinstance(arg, Term) and not self.booleans >> index & 1:
                common = arg.type
                break
        else:
            common = to or T
        terms = [as_term(arg, I1 if self.booleans >> index & 1 else common) for index, arg in enumerate(args)]
        term = Term(OPERATION, to or self.result or common, self.op, terms)
        term.flags, term.value = flags, imm
        return term


def as_term(value: object, type: Type) -> Term:
    """A number as a literal of this type: an int gives its bits, and a float its value."""
    if isinstance(value, Term):
        return value
    term = Term(LITERAL, type, ops.CONST, [])
    if isinstance(value, int):
        term.value = int(value)
    else:
        assert isinstance(value, float)
        term.real = value
    return term


def machine(name: str, *args: object, result: int = 0, to: Type = T, **modifiers: int) -> Term:
    """One result of a machine instruction.

    SCC counts as a last source and a last result. `_mask` ending a name stands for `_b32` or `_b64` by wave size.
    A bare int is 32 raw bits, and a bare float has the rule's type. `to` matters only outside selection.
    """
    term = Term(MACHINE, to, result, [as_term(arg, T if isinstance(arg, float) else I32) for arg in args], name)
    term.modifiers = modifiers
    return term


@final
class Rule:
    """Where `pattern` matches and all of `when` holds, `result` may stand for it.

    It applies only on chips that have every opcode in its result. Within a stage, the first rule that fits is used.
    """

    def __init__(
        self,
        name: str,
        stages: int,
        pattern: Term,
        result: Term,
        when: list[Term],
        types: list[Type],
        others: list[Type],
    ) -> None:
        self.name = name
        self.stages = stages
        self.pattern = pattern
        self.result = result
        self.when = when
        self.types = types  # what T may be
        self.others = others  # what U may be
        self.family = ""


def rewrite(
    name: str,
    pattern: Term,
    result: object,
    *when: Term,
    types: list[Type] = INTEGERS,
    others: list[Type] = INTEGERS,
    stages: int = EARLY | WORDS,
) -> Rule:
    return Rule(name, stages, pattern, as_term(result, pattern.type), list(when), types, others)


def lower(
    name: str, pattern: Term, result: Term, *when: Term, types: list[Type] = INTEGERS, others: list[Type] = INTEGERS
) -> Rule:
    return Rule(name, LOWER, pattern, result, list(when), types, others)


def fuse(
    name: str, pattern: Term, result: Term, *when: Term, types: list[Type] = INTEGERS, others: list[Type] = INTEGERS
) -> Rule:
    return Rule(name, FUSE, pattern, result, list(when), types, others)


def combine(
    name: str, pattern: Term, result: Term, *when: Term, types: list[Type] = WORD, others: list[Type] = INTEGERS
) -> Rule:
    return Rule(name, COMBINE, pattern, result, list(when), types, others)


def choose(
    name: str, pattern: Term, result: Term, *when: Term, types: list[Type] = WORD, others: list[Type] = INTEGERS
) -> Rule:
    """A selection rule. One whose result is a scalar instruction applies only to scalar values, `_mask` ones aside."""
    return Rule(name, SELECT, pattern, result, list(when), types, others)
