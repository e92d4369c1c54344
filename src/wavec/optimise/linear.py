"""Writes an address as a pointer, plus multiples of integers, plus a constant."""

from wavec.facts.known_bits import is_non_negative, maximum
from wavec.ir import ops
from wavec.ir.offsets import signed
from wavec.ir.values import Loop, Value
from wavec.native import Final, final

WRAPPING: Final = 0  # in place of ops.SEXT or ops.ZEXT, for a value at least as wide as the pointer
_MAX_STEPS: Final = 32


@final
class Term:
    def __init__(self, value: Value, extension: int, scale: int) -> None:
        self.value = value
        self.extension = extension
        self.scale = scale
        self.addend = 0  # added to the value before it is extended; always 0 in the form for a loop


@final
class LinearForm:
    """It equals the address unless that is poison. Given a loop, only constants are split off values outside it."""

    def __init__(self, address: Value, loop: Loop | None = None) -> None:
        self.bits = address.type.bits
        self.terms: list[Term] = []
        self.offset = 0
        self.steps = 0  # the operations that were taken apart
        self.loop = loop
        while address.op == ops.PTRADD and self._may_open(address):
            self.steps += 1
            self._add(address.args[1], ops.SEXT, address.imm)
            address = address.args[0]
        self.pointer = address

    def _may_open(self, value: Value) -> bool:
        loop, block = self.loop, value.block
        if loop is not None and not (block is not None and loop.contains(block)):
            if not (value.op == ops.ADD and value.args[1].op == ops.CONST):
                return False
        return self.steps < _MAX_STEPS

    def _add(self, value: Value, extension: int, scale: int) -> None:
        if value.type.bits >= self.bits:
            extension = WRAPPING
        if value.op == ops.CONST:
            self.offset += scale * _number(value, extension)
            return
        if extension != WRAPPING and is_non_negative(value):
            extension = _better_extension(value)
        if not (self._may_open(value) and self._add_parts(value, extension, scale)):
            self.terms.append(Term(value, ops.SEXT if extension and is_non_negative(value) else extension, scale))

    def _add_parts(self, value: Value, extension: int, scale: int) -> bool:
        op, args = value.op, value.args
        if op == ops.ZEXT or (op == ops.SEXT and extension != ops.ZEXT) or (op == ops.TRUNC and extension == WRAPPING):
            self.steps += 1
            self._add(args[0], _better_extension(args[0]) if value.flags & ops.NNEG else op, scale)
        elif op == ops.ADD or op == ops.SUB or op == ops.OR:
            if not is_exact(value, extension):
                return op == ops.ADD and self.loop is None and self._split_addend(args[0], args[1], extension, scale)
            self.steps += 1
            self._add(args[0], extension, scale)
            self._add(args[1], extension, -scale if op == ops.SUB else scale)
        elif (op == ops.MUL or op == ops.SHL) and args[1].op == ops.CONST and is_exact(value, extension):
            self.steps += 1
            self._add(args[0], extension, scale * _factor(value, extension))
        else:
            return False
        return True

    def _split_addend(self, value: Value, addend: Value, extension: int, scale: int) -> bool:
        """Even in a sum that may wrap, the bits of a constant that meet the value's low zeros cause no carry."""
        if addend.op != ops.CONST:
            return False
        low = addend.imm & ((maximum(value) & -maximum(value)) - 1) & (value.type.mask >> 1)
        term = Term(value, extension, scale)
        term.addend = addend.imm - low
        self.terms.append(term)
        self.offset += scale * low
        return True


def _number(constant: Value, extension: int) -> int:
    return constant.imm if extension == ops.ZEXT else signed(constant)


def _factor(product: Value, extension: int) -> int:
    right = product.args[1]
    return _number(right, extension) if product.op == ops.MUL else 1 << min(right.imm, right.type.bits)


def _better_extension(value: Value) -> int:
    """For a value that is not negative: the one that its flags let us see through."""
    return ops.ZEXT if ops.ADD <= value.op <= ops.SHL and not value.flags & ops.NSW else ops.SEXT


def is_exact(value: Value, extension: int) -> bool:
    """Whether extending the arguments first gives the same as extending the result."""
    left, right = value.args[0], value.args[1]
    if value.op == ops.OR:
        return value.flags & ops.DISJOINT != 0 or maximum(left) & maximum(right) == 0
    if extension == WRAPPING or keeps_extension(value, extension):
        return True
    greatest = value.type.mask if extension == ops.ZEXT else value.type.mask >> 1
    if value.op == ops.ADD:
        return maximum(left) & maximum(right) == 0 or maximum(left) + maximum(right) <= greatest
    return value.op != ops.SUB and maximum(left) * _factor(value, ops.ZEXT) <= greatest


def keeps_extension(value: Value, extension: int) -> bool:
    return value.flags & (ops.NSW if extension == ops.SEXT else ops.NUW) != 0
