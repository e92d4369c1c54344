"""LLVM's own intrinsics on integers, pointers and whole vectors."""

from wavec.backend.legalise.lowering import Handler, Lowering, legal_type
from wavec.backend.legalise.parts import composite, elements_of
from wavec.ir import ops
from wavec.ir.types import STRUCT, VECTOR, Type
from wavec.ir.values import Value, undef
from wavec.native import Final
from wavec.optimise.intrinsics import INTEGER_FORMULAS

_REDUCTIONS: Final = {
    "add": ops.ADD, "mul": ops.MUL, "and": ops.AND, "or": ops.OR, "xor": ops.XOR,
    "smin": ops.SMIN, "smax": ops.SMAX, "umin": ops.UMIN, "umax": ops.UMAX,
    "fadd": ops.FADD, "fmul": ops.FMUL, "fmin": ops.MINNUM, "fmax": ops.MAXNUM,
    "fminimum": ops.MINIMUM, "fmaximum": ops.MAXIMUM,
}  # fmt: skip


def _collected(type: Type, elements: list[Value]) -> Value:
    return composite(ops.AGGREGATE, type, elements) if type.kind == VECTOR else elements[0]


def _by_formula(b: Lowering, call: Value, args: list[Value]) -> Value:
    if "div.fix" in call.text and call.type.scalar.bits > 32:  # its division needs a loop, and so new blocks
        b.refuse(f"llvm.{call.text} of {call.type.name}")
    formula = INTEGER_FORMULAS[call.text]
    types = call.type.members if call.type.kind == STRUCT else [call.type]
    pairs = zip(elements_of(b, args[0]), elements_of(b, args[1]), strict=True)
    rows = [formula(b, call.text, types[0].scalar, [x, y, *args[2:]]) for x, y in pairs]
    results = [_collected(type, [row[index] for row in rows]) for index, type in enumerate(types)]
    return composite(ops.AGGREGATE, call.type, results) if call.type.kind == STRUCT else results[0]


def _reduce(b: Lowering, call: Value, args: list[Value]) -> Value:
    op, flags = _REDUCTIONS[call.text.removeprefix("vector.reduce.")], call.flags & ops.FAST
    terms = args[:-1] + elements_of(b, args[-1])
    if op in (ops.FADD, ops.FMUL) and not flags & ops.REASSOC:
        total = terms[0]
        for term in terms[1:]:
            total = b.binary(op, total, term, flags)
        return total
    while len(terms) > 1:
        paired = [b.binary(op, terms[index - 1], terms[index], flags) for index in range(1, len(terms), 2)]
        terms = paired + terms[2 * len(paired) :]
    return terms[0]


def _reverse(b: Lowering, call: Value, args: list[Value]) -> Value:
    return _collected(call.type, elements_of(b, args[0])[::-1])


def _mask_pointer(b: Lowering, call: Value, args: list[Value]) -> Value:
    """The mask is as wide as an index. Any bits of the pointer above that stay."""
    type = legal_type(call.type.scalar)
    masked: list[Value] = []
    for pointer, mask in zip(elements_of(b, args[0]), elements_of(b, args[1]), strict=True):
        kept = b.with_constant(ops.OR, b.convert(ops.ZEXT, type, mask), type.mask ^ mask.type.mask)
        masked.append(b.binary(ops.AND, pointer, kept))
    return _collected(call.type, masked)


def _first_argument(b: Lowering, call: Value, args: list[Value]) -> Value:
    return args[0]


def _any_value(b: Lowering, call: Value, args: list[Value]) -> Value:
    return undef(legal_type(call.type))


HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys(INTEGER_FORMULAS, _by_formula),
    "amdgcn.dead": _any_value,
    "annotation": _first_argument,
    "ptr.annotation": _first_argument,
    "ptrmask": _mask_pointer,
    "ssa.copy": _first_argument,
    "vector.reduce": _reduce,
    "vector.reverse": _reverse,
}
