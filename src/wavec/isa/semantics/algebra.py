"""The few operations that all opcode meanings are made of.

A term is a truth value or an unsigned bit pattern; a float is its bits, and its width gives its format. Terms have
`+ - * & | ^ ~ == !=`, and `<<` by a number. A Python number that fits may stand for the second operand of these, of a
comparison or of a shift, and for one arm of `select`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

type Term = Any
type Direction = Literal["floor", "ceil", "trunc", "rint"]


class Algebra(ABC):
    @abstractmethod
    def constant(self, value: int, width: int) -> Term: ...

    @abstractmethod
    def width(self, x: Term) -> int: ...

    @abstractmethod
    def resize(self, x: Term, width: int) -> Term:
        """Truncates, or extends with zeros. A truth value becomes 0 or 1."""

    @abstractmethod
    def sign_extend(self, x: Term, width: int) -> Term: ...

    @abstractmethod
    def select(self, condition: Term, if_true: Term, if_false: Term) -> Term: ...

    @abstractmethod
    def less(self, x: Term, y: Term, signed: bool = False) -> Term: ...

    @abstractmethod
    def shift_right(self, x: Term, amount: Term, signed: bool = False) -> Term:
        """The amount is below the width, here and for `<<`."""

    @abstractmethod
    def divide(self, x: Term, y: Term) -> tuple[Term, Term]:
        """The unsigned quotient and remainder; unspecified if `y` is 0."""

    @abstractmethod
    def count_ones(self, x: Term) -> Term: ...

    @abstractmethod
    def leading_zeros(self, x: Term) -> Term:
        """The width, for zero."""

    @abstractmethod
    def reverse_bits(self, x: Term) -> Term: ...

    # IEEE 754 arithmetic: with denormals, and rounded to nearest even unless the algebra is a directed one.

    @abstractmethod
    def fadd(self, x: Term, y: Term) -> Term: ...

    @abstractmethod
    def fmul(self, x: Term, y: Term) -> Term: ...

    @abstractmethod
    def fdiv(self, x: Term, y: Term) -> Term: ...

    @abstractmethod
    def fma(self, x: Term, y: Term, z: Term) -> Term: ...

    @abstractmethod
    def fless(self, x: Term, y: Term) -> Term: ...

    @abstractmethod
    def fequal(self, x: Term, y: Term) -> Term: ...

    @abstractmethod
    def round_to_integral(self, x: Term, direction: Direction) -> Term: ...

    @abstractmethod
    def ldexp(self, x: Term, exponent: Term) -> Term:
        """The exponent is signed, and 32 bits wide."""

    @abstractmethod
    def convert(self, x: Term, width: int) -> Term: ...

    @abstractmethod
    def float_to_integer(self, x: Term, width: int, signed: bool) -> Term:
        """Rounds towards zero and saturates; NaN gives 0."""

    @abstractmethod
    def integer_to_float(self, x: Term, width: int, signed: bool) -> Term: ...

    @abstractmethod
    def opaque(self, name: str, width: int, compute: Callable[..., Term], *operands: Term) -> Term:
        """What `compute` gives for arrays. Proofs know only that equal names and operands give equal results."""

    def extend(self, x: Term, width: int, signed: bool) -> Term:
        return self.sign_extend(x, width) if signed else self.resize(x, width)
