"""What is known of a float value from the operations that make it."""

from wavec.facts.fold import UNKNOWN, float_value, fold, is_denormal
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import BF16, F16, F32, FLOAT, I32, V2F16, Type
from wavec.ir.values import Value
from wavec.native import Final
from wavec.target import Target

_MOST_STEPS: Final = 24  # of a search through phis and selects
_MOST_DEPTH: Final = 4
_FLOAT_SUFFIXES: Final = ("_f16", "_f32", "_f64")


def _magnitude(value: Value) -> Value:
    while value.op in (ops.FNEG, ops.FABS, ops.COPYSIGN) and not value.flags & ops.NNAN:
        value = value.args[0]
    return value


def _elements(bits: int, type: Type) -> list[int]:
    scalar = type.scalar
    return [bits >> scalar.bits * index & scalar.mask for index in range(type.count)]


def _is_number(bits: int, type: Type) -> bool:
    for element in _elements(bits, type):
        number = float_value(element, type.scalar)
        if number != number:
            return False
    return True


def never_nan(value: Value, depth: int = _MOST_DEPTH) -> bool:
    value = _magnitude(value)
    op = value.op
    if value.flags & ops.NNAN or op in (ops.UITOFP, ops.SITOFP):
        return True
    if op == ops.CONST:
        return value.type.scalar.kind == FLOAT and _is_number(value.imm, value.type)
    if depth == 0:
        return False
    if op == ops.SELECT or ops.MINNUM <= op <= ops.MAXIMUMNUM:
        return never_nan(value.args[-2], depth - 1) and never_nan(value.args[-1], depth - 1)
    keeps_numbers = ops.FLOOR <= op <= ops.CANONICALIZE or op in (ops.CLAMP, ops.FPEXT, ops.FPTRUNC)
    return keeps_numbers and never_nan(value.args[0], depth - 1)


def never_negative(value: Value, depth: int = _MOST_DEPTH) -> bool:
    """Whether the value is NaN or has a clear sign bit."""
    op, args = value.op, value.args
    if op in (ops.FABS, ops.UITOFP, ops.EXP, ops.EXP2, ops.EXP10):
        return True
    if op == ops.CONST:
        return value.type.kind == FLOAT and value.imm >> value.type.bits - 1 == 0
    if depth == 0:
        return False
    if op in (ops.FMUL, ops.FMA, ops.FMULADD, ops.FMAD):
        if args[0] is not args[1] and not (never_negative(args[0], depth - 1) and never_negative(args[1], depth - 1)):
            return False
        return op == ops.FMUL or never_negative(args[2], depth - 1)
    if op in (ops.FADD, ops.SELECT) or ops.MINNUM <= op <= ops.MAXIMUMNUM:
        return never_negative(args[-2], depth - 1) and never_negative(args[-1], depth - 1)
    keeps_sign = ops.FLOOR <= op <= ops.LDEXP or op in (ops.SQRT, ops.FPEXT, ops.FPTRUNC)
    return keeps_sign and never_negative(args[0], depth - 1)


def is_quiet(value: Value, target: Target) -> bool:
    """Whether the value is no signalling NaN. In IEEE mode, arithmetic never gives one."""
    return never_nan(value) or (target.mode.ieee and _is_computed(value, False, target))


def is_canonical(value: Value, target: Target) -> bool:
    """Whether it is quiet, and no denormal that the mode would flush."""
    if target.denormals(value.type) == 3:
        return is_quiet(value, target)
    is_flushed = target.denormals(value.type) == 0 and _is_computed(value, True, target)
    return is_flushed and (target.mode.ieee or never_nan(value))


def _is_computed(start: Value, flushed: bool, target: Target) -> bool:
    """Whether all that may flow into the value, through phis, selects and words, is arithmetic or a plain number."""
    seen = [start]
    types = [start.type]
    index = 0
    while index < len(seen):
        value, type = seen[index].resolved(), types[index]
        index += 1
        if value.op == ops.CONST:
            if not _is_number(value.imm, type) or (flushed and _has_denormal(value.imm, type)):
                return False
        elif not ((value.type is type or value.type.scalar is type) and _is_arithmetic(value, flushed, target)):
            sources = _copied_from(value, type)
            if not sources or len(seen) > _MOST_STEPS:
                return False
            read_as = V2F16 if value.op == ops.LSHR else F16 if value.op == ops.PACK else type
            for source in sources:
                if source not in seen or types[seen.index(source)] is not read_as:
                    seen.append(source)
                    types.append(read_as)
    return True


def _has_denormal(bits: int, type: Type) -> bool:
    return any(is_denormal(element, type.scalar) for element in _elements(bits, type))


def _is_arithmetic(value: Value, flushed: bool, target: Target) -> bool:
    op = value.op
    if op in (ops.FNEG, ops.FABS, ops.COPYSIGN) or value.type is BF16:
        return False
    if op == ops.MACHINE:
        return not flushed and value.text.endswith(_FLOAT_SUFFIXES)
    if ops.MINNUM <= op <= ops.MAXIMUMNUM or op == ops.CLAMP:
        return not flushed or target.chip.has_packed_insts  # older chips hand denormals on
    if op == ops.FPEXT:
        return value.args[0].type is not BF16
    return ops.FADD <= op <= ops.CLAMP or op in (ops.FPTRUNC, ops.UITOFP, ops.SITOFP)


def _copied_from(value: Value, type: Type) -> list[Value]:
    """The values whose bits this one has, but for the sign, when it is read as `type`."""
    op, args = value.op, value.args
    if value.instruction is not None:  # once it is selected, its arguments are an instruction's sources
        return []
    if op == ops.SELECT:
        return args[1:]
    if op == ops.LSHR:
        return args[:1] if type is F16 and args[1].op == ops.CONST and args[1].imm == 16 else []
    if op in (ops.FNEG, ops.FABS):
        return args if value.type.scalar is type.scalar else []
    if op == ops.WORD:
        return args if type is F32 and args[0].type.scalar is F32 else []
    if op in (ops.WIDEN, ops.PACK):
        return args if type is (F16 if op == ops.WIDEN else V2F16) else []
    is_copy = op in (ops.PHI, ops.HOLD, ops.NARROW) or (op == ops.BITCAST and I32 in (value.type, args[0].type))
    return args if is_copy else []


def holds_half(value: Value, target: Target, depth: int = _MOST_DEPTH) -> bool:
    """Whether a float comes back unchanged from a conversion to half."""
    op = value.op
    if op == ops.FPEXT:
        return value.args[0].type is F16 and target.denormals(F16) in (0, 3)
    if op == ops.BITCAST:
        return value.flags & ops.EXACT != 0 and target.denormals(F16) == 3  # the calling convention's promise
    if op == ops.CONST:
        return fold(ops.FPTRUNC, F16, F32, value.imm, 0, 0) != UNKNOWN and value.imm & 0x1FFF == 0
    if depth == 0:
        return False
    if op == ops.SELECT or ops.MINNUM <= op <= ops.MAXIMUMNUM:
        return holds_half(value.args[-2], target, depth - 1) and holds_half(value.args[-1], target, depth - 1)
    is_closed = ops.FLOOR <= op <= ops.CANONICALIZE or op in (ops.FNEG, ops.FABS, ops.CLAMP)
    return is_closed and holds_half(value.args[0], target, depth - 1)


def mark_summed_products(function: Function, target: Target) -> None:
    """Flag each product with several users that can all absorb it, so that it goes away if they do."""
    counts: dict[Value, int] = {}
    for block in function.blocks:
        for value in block.values:
            if value.op != ops.FADD:
                continue
            products = [_product_in(arg, value, target) for arg in value.args]
            found = [product for product in products if product is not None]
            if found and all(product.uses > 1 for product in found):
                counts[found[0]] = counts.get(found[0], 0) + 1
    for product, count in counts.items():
        if count >= product.uses:
            product.flags |= ops.ONLY_SUMMED


def _product_in(term: Value, total: Value, target: Target) -> Value | None:
    product = term.args[0] if term.op == ops.FNEG else term
    if product.op != ops.FMUL or product.block is not total.block:
        return None
    return product if product.flags & total.flags & ops.CONTRACT or target.denormals(total.type) == 0 else None
