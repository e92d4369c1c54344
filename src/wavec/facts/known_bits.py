"""What is known of the bits of an integer value, from what is known of its arguments."""

from wavec.facts.fold import signed, trailing_zeros
from wavec.ir import ops
from wavec.ir.values import Value


def maximum(value: Value) -> int:
    """The bits that may be set, which is also an unsigned upper bound."""
    return value.type.mask ^ value.zeros


def is_non_negative(value: Value) -> bool:
    return value.zeros >> (value.type.bits - 1) != 0


def sign_bits(value: Value) -> int:
    """How many leading bits are known to be equal."""
    mask = value.type.mask
    return max(value.sign_bits, value.type.bits - min(mask ^ value.zeros, mask ^ value.ones).bit_length())


def leans_on_flags(value: Value) -> bool:
    """Whether what is known of the value may hold only because of its flags."""
    return value.flags & (ops.NSW | ops.NNEG) != 0 and value.zeros != 0 and is_non_negative(value)


def infer(value: Value) -> None:
    """Add to `zeros`, `ones` and `sign_bits` of a scalar integer."""
    op = value.op
    if op <= ops.MUL:
        if op >= ops.ADD:
            _arithmetic(value)
    elif op <= ops.SREM:
        _division(value)
    elif op <= ops.XOR:
        _logic(value)
    elif op <= ops.ASHR:
        _shift(value)
    elif op <= ops.SMAX:
        _extreme(value)
    elif op == ops.SELECT:
        meet(value, value.args[1:])
    elif ops.TRUNC <= op <= ops.SEXT:
        _resize(value)
    elif op <= ops.FFBL:
        _extended(value)
    elif op >= ops.TUPLE:
        _words(value)


def meet(value: Value, choices: list[Value]) -> None:
    """`value` is one of `choices`."""
    zeros = ones = value.type.mask
    signs = value.type.bits
    for choice in choices:
        zeros &= choice.zeros
        ones &= choice.ones
        signs = min(signs, sign_bits(choice))
    value.zeros |= zeros
    value.ones |= ones
    value.sign_bits = signs


def at_most(value: Value, bound: int) -> None:
    if bound < value.type.mask:
        value.zeros |= value.type.mask ^ ((1 << bound.bit_length()) - 1)


def low_zeros(value: Value) -> int:
    return trailing_zeros(maximum(value), value.type.bits)


def _arithmetic(value: Value) -> None:
    a, b = value.args[0], value.args[1]
    bits, mask = value.type.bits, value.type.mask
    if a.sign_bits > 1 or b.sign_bits > 1 or (a.zeros != 0 and b.zeros != 0):
        if value.op == ops.MUL:
            value.sign_bits = max(1, sign_bits(a) + sign_bits(b) - bits - 1)
        else:
            value.sign_bits = max(1, min(sign_bits(a), sign_bits(b)) - 1)
    if value.op == ops.MUL:
        value.zeros |= ((1 << min(bits, low_zeros(a) + low_zeros(b))) - 1) & mask
        at_most(value, maximum(a) * maximum(b))
    elif a.zeros == 0 or b.zeros == 0:
        return
    elif value.op == ops.ADD:
        # A carry into a bit is possible only where the largest operands produce one.
        largest = maximum(a) + maximum(b)
        value.zeros |= a.zeros & b.zeros & ~largest
    else:
        value.zeros |= (1 << min(low_zeros(a), low_zeros(b))) - 1
        if maximum(b) <= a.ones:
            at_most(value, maximum(a) - b.ones)
        return
    if value.flags & ops.NSW and is_non_negative(a) and is_non_negative(b):
        at_most(value, mask >> 1)


def _division(value: Value) -> None:
    a, b = value.args[0], value.args[1]
    if value.op == ops.UDIV:
        at_most(value, maximum(a) // max(1, b.ones))
    elif value.op == ops.UREM:
        at_most(value, min(maximum(a), max(0, maximum(b) - 1)))
    elif value.op == ops.SREM:
        value.sign_bits = max(sign_bits(a), sign_bits(b))


def _logic(value: Value) -> None:
    a, b = value.args[0], value.args[1]
    if value.op == ops.AND:
        value.zeros |= a.zeros | b.zeros
        value.ones |= a.ones & b.ones
    elif value.op == ops.OR:
        value.zeros |= a.zeros & b.zeros
        value.ones |= a.ones | b.ones
    else:
        value.zeros |= a.zeros & b.zeros | a.ones & b.ones
        value.ones |= a.zeros & b.ones | a.ones & b.zeros
    if a.sign_bits > 1 or b.sign_bits > 1:
        value.sign_bits = min(sign_bits(a), sign_bits(b))


def _shift(value: Value) -> None:
    a, b = value.args[0], value.args[1]
    bits, mask = value.type.bits, value.type.mask
    least = min(b.ones, bits - 1)
    if value.op == ops.ASHR:
        value.sign_bits = min(bits, sign_bits(a) + least)
    if b.op != ops.CONST:
        if value.op == ops.SHL:
            value.zeros |= (1 << min(bits, low_zeros(a) + least)) - 1
            if maximum(b) < bits:
                at_most(value, maximum(a) << maximum(b))
        elif value.op == ops.LSHR or is_non_negative(a):
            at_most(value, maximum(a) >> least)
    elif value.op == ops.SHL:
        value.zeros |= mask ^ (maximum(a) & mask >> least) << least
        value.ones |= (a.ones & mask >> least) << least
        value.sign_bits = max(1, a.sign_bits - least)
        if value.flags & ops.NSW and is_non_negative(a):
            at_most(value, mask >> 1)
    elif value.op == ops.LSHR:
        value.zeros |= mask ^ maximum(a) >> least
        value.ones |= a.ones >> least
    else:
        value.zeros |= signed(a.zeros, bits) >> least & mask
        value.ones |= signed(a.ones, bits) >> least & mask


def _extreme(value: Value) -> None:
    a, b = value.args[0], value.args[1]
    meet(value, value.args)
    if value.op == ops.UMIN or (value.op == ops.SMIN and is_non_negative(a) and is_non_negative(b)):
        at_most(value, min(maximum(a), maximum(b)))
    elif value.op == ops.SMAX and (is_non_negative(a) or is_non_negative(b)):
        at_most(value, value.type.mask >> 1)


def _resize(value: Value) -> None:
    a = value.args[0]
    mask, growth = value.type.mask, value.type.bits - a.type.bits
    if value.op == ops.SEXT:
        value.zeros |= signed(a.zeros, a.type.bits) & mask
        value.ones |= signed(a.ones, a.type.bits) & mask
    else:
        value.zeros |= mask & ~(maximum(a) & a.type.mask >> 1 if value.flags & ops.NNEG else maximum(a))
        value.ones |= a.ones & mask & ~value.zeros
    if value.op != ops.ZEXT:
        value.sign_bits = max(1, sign_bits(a) + growth)


def _extended(value: Value) -> None:
    op, args = value.op, value.args
    a, bits = args[0], value.type.bits
    if ops.CTPOP <= op <= ops.CTTZ:
        at_most(value, bits)
    elif op == ops.ABS:
        at_most(value, 1 << (bits - sign_bits(a)))
    elif op == ops.USUBSAT:
        at_most(value, maximum(a))
    elif op == ops.ADDC:
        at_most(value, maximum(a) + maximum(args[1]) + maximum(args[2]))
    elif op == ops.CARRY:
        at_most(value, (maximum(a) + maximum(args[1]) + maximum(args[2])) >> a.type.bits)
    elif op == ops.UMULH:
        at_most(value, maximum(a) * maximum(args[1]) >> bits)
    elif op in (ops.UMAD, ops.UMAD_CARRY):
        at_most(value, (maximum(a) * maximum(args[1]) + maximum(args[2])) >> (0 if op == ops.UMAD else 64))
    elif op == ops.UBFE:
        at_most(value, (1 << args[2].imm) - 1)
    elif op == ops.SBFE:
        value.sign_bits = 33 - args[2].imm
    elif op == ops.PACK:
        value.zeros |= a.zeros & 0xFFFF | (args[1].zeros & 0xFFFF) << 16
    elif op == ops.FSHR and args[2].op == ops.CONST:
        amount = args[2].imm % bits
        value.zeros |= (a.zeros << bits | args[1].zeros) >> amount & value.type.mask


def _words(value: Value) -> None:
    a = value.args[0] if value.args else value
    if value.op == ops.WORD:
        value.zeros |= a.zeros >> 32 * value.imm & 0xFFFFFFFF
        value.ones |= a.ones >> 32 * value.imm & 0xFFFFFFFF
    elif value.op == ops.TUPLE and len(value.args) == 2:
        value.zeros |= value.args[1].zeros << 32 | a.zeros
        value.ones |= value.args[1].ones << 32 | a.ones
