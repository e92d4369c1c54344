"""Expressions in assembly: 64-bit arithmetic, addresses, and the functions that llc uses for register counts."""

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from wavec.assembler.statements import NAME, symbol_name
from wavec.emit.elf import align_up
from wavec.errors import CompileError
from wavec.isa.chips import Chip

_TOKEN = re.compile(rf"{NAME}|@\w+(?:@\w+)?|\d\w*|<<|>>|[<>=!]=|&&|\|\||\S", re.ASCII)
FUNCTIONS = ("max", "or", "alignto", "totalnumvgprs", "extrasgprs")
_MASK = (1 << 64) - 1


def _divide(left: int, right: int) -> int:
    if right == 0:
        raise CompileError("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


# By precedence, as in the GNU assembler. A comparison that holds is -1.
_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {
        "==": lambda a, b: -(a == b),
        "!=": lambda a, b: -(a != b),
        "<": lambda a, b: -(a < b),
        "<=": lambda a, b: -(a <= b),
        ">": lambda a, b: -(a > b),
        ">=": lambda a, b: -(a >= b),
    },
    {"+": operator.add, "-": operator.sub},
    {"|": operator.or_, "&": operator.and_, "^": operator.xor},
    {
        "*": operator.mul,
        "/": _divide,
        "%": lambda a, b: a - b * _divide(a, b),
        "<<": lambda a, b: a << (b & 63),
        ">>": lambda a, b: (a & _MASK) >> (b & 63),
    },
]
_PREFIXES: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": int, "~": operator.invert, "!": operator.not_}


class Value(NamedTuple):
    """A number, or a symbol's address plus a number."""

    number: int
    symbol: str = ""
    relocation: str = ""
    measured: bool = False  # it comes from a distance between labels

    def constant(self) -> int:
        if self.symbol:
            raise CompileError(f"expected a constant, but '{self.symbol}' is an address or is not defined")
        return self.number


class Evaluator:
    """`lookup` gives a name's value, and `distance` the bytes from one address to another."""

    def __init__(self, chip: Chip, lookup: Callable[[str], Value], distance: Callable[[Value, Value], int]) -> None:
        self.chip = chip
        self.lookup = lookup
        self.distance = distance

    def evaluate(self, text: str) -> Value:
        tokens = ["", *reversed(_TOKEN.findall(text))]
        value = self._binary(tokens, 0)
        if tokens[-1]:
            raise CompileError(f"unexpected {tokens[-1]!r} in an expression")
        return value

    def _binary(self, tokens: list[str], level: int) -> Value:
        if level == len(_LEVELS):
            return self._operand(tokens)
        left = self._binary(tokens, level + 1)
        while tokens[-1] in _LEVELS[level]:
            sign = tokens.pop()
            right = self._binary(tokens, level + 1)
            if sign == "-" and left.symbol and right.symbol:
                left = Value(_wrapped(self.distance(right, left)), measured=True)
                continue
            if sign == "+" and right.symbol:
                left, right = right, left
            number = _LEVELS[level][sign](left.number if sign in "+-" else left.constant(), right.constant())
            left = left._replace(number=_wrapped(number), measured=left.measured or right.measured)
        return left

    def _operand(self, tokens: list[str]) -> Value:
        if not tokens[-1]:
            raise CompileError("this expression is cut short")
        token = tokens.pop()
        if token in _PREFIXES:
            value = self._operand(tokens)
            return value._replace(number=_wrapped(_PREFIXES[token](value.constant())))
        if token == "(":
            return self._arguments(tokens, 1)[0]
        if token[0].isdigit():
            return Value(_number(token))
        if tokens[-1] == "(":
            tokens.pop()
            return Value(self._call(token, [value.constant() for value in self._arguments(tokens, len(tokens))]))
        if tokens[-1].startswith("@"):
            return Value(0, symbol_name(token), tokens.pop()[1:])
        return self.lookup(symbol_name(token))

    def _arguments(self, tokens: list[str], most: int) -> list[Value]:
        values = [self._binary(tokens, 0)]
        while tokens[-1] == "," and len(values) < most:
            tokens.pop()
            values.append(self._binary(tokens, 0))
        if tokens[-1] != ")":
            raise CompileError("expected ')'")
        tokens.pop()
        return values

    def _call(self, function: str, numbers: list[int]) -> int:
        match function, numbers:
            case "max", _:
                return max(numbers)
            case "or", _:
                return reduce(operator.or_, numbers)
            case "alignto", [value, align]:
                return align_up(value, max(align, 1))
            case "totalnumvgprs", [agprs, vgprs]:
                return self.chip.vector_registers(vgprs, agprs)
            case "extrasgprs", [vcc, flat_scratch, _]:
                return self.chip.extra_sgprs(bool(vcc), bool(flat_scratch))
        raise CompileError(f"there is no function '{function}' of {len(numbers)} arguments")


def _wrapped(number: int) -> int:
    return (number + (1 << 63) & _MASK) - (1 << 63)


def _number(token: str) -> int:
    try:
        number = int(token, 8 if token.isdigit() and token[0] == "0" else 0)
    except ValueError:
        raise CompileError(f"{token!r} is not an integer") from None
    if number > _MASK:
        raise CompileError(f"{token} does not fit in 64 bits")
    return _wrapped(number)
