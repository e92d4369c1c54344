"""Conditions of rules.

A condition is an i1 term over constants and facts, which the matcher evaluates and the prover assumes.
"""

from wavec.ir.types import I1, I32, Type
from wavec.native import Final
from wavec.rules.language import FACT, T, Term, as_term
from wavec.rules.terms import and_, ctpop, eq, lshr, ule, ult, xor

# Facts about a value, of its type. The compiler may know less than is true.
KNOWN_ZEROS: Final = 0  # x & it == 0
KNOWN_ONES: Final = 1  # x & it == it
SIGN_BITS: Final = 2  # an i32: at least this many leading bits are equal
# Exact facts about the type of the argument.
WIDTH: Final = 3
# True only if it holds.
NEVER_NAN: Final = 4
NEVER_NEGATIVE: Final = 18  # the value is NaN, or its sign bit is clear
QUIET: Final = 5  # the value is no signalling NaN
CANONICAL: Final = 15  # nor a denormal that the mode flushes
HOLDS_HALF: Final = 16  # the float is NaN, or comes back unchanged from a conversion to half
# The function's float mode, exactly.
FLUSHES: Final = 6  # denormal inputs and results of the argument's type become zero
KEEPS_DENORMALS: Final = 7  # neither does
IEEE_MODE: Final = 8  # the chip has that bit, and it is set
DX10_CLAMP: Final = 9
# These say only whether a rule pays, so a proof may not lean on them.
CHIP_HAS: Final = 10  # a bool attribute of the chip, or an opcode
IS_SCALAR: Final = 11
IS_CONSTANT: Final = 12
IS_INLINE: Final = 13  # a constant that needs no literal
HAS_ONE_USE: Final = 17
MAY_FUSE: Final = 14  # -fp-contract is not off


def _fact(fact: int, type: Type, args: list[Term], reason: str = "", name: str = "") -> Term:
    term = Term(FACT, type, fact, args, name)
    term.reason = reason
    return term


def because(reason: str, condition: Term) -> Term:
    """`condition`, with what a remark says when it alone stops a rule."""
    explained = condition.with_args(condition.args)
    explained.reason = reason
    return explained


def no(condition: Term) -> Term:
    return xor(condition, 1)


def known_zeros(value: Term) -> Term:
    return _fact(KNOWN_ZEROS, value.type, [value])


def known_ones(value: Term) -> Term:
    return _fact(KNOWN_ONES, value.type, [value])


def maximum_of(value: Term) -> Term:
    """The bits that may be set, which is also an unsigned upper bound."""
    return xor(known_zeros(value), -1)


def sign_bits(value: Term) -> Term:
    return _fact(SIGN_BITS, I32, [value])


def width(value: Term, to: Type | None = None) -> Term:
    """The bits of the value's type, as a number of that type or of `to`."""
    return _fact(WIDTH, to or value.type, [value])


def wider_than(value: Term, bits: int) -> Term:
    return ult(as_term(bits, I32), width(value, I32))


def fits(value: Term, bits: int) -> Term:
    """The value is below 2 ** bits."""
    return ule(maximum_of(value), (1 << bits) - 1)


def fits_signed(value: Term, bits: int) -> Term:
    """For a word."""
    return ule(as_term(33 - bits, I32), sign_bits(value))


def sign_mask(like: Term) -> Term:
    return xor(lshr(as_term(-1, like.type), 1), -1)


def non_negative(value: Term) -> Term:
    return ule(sign_mask(value), known_zeros(value))


def within(bits: Term, mask: Term) -> Term:
    return eq(and_(bits, mask), bits)


def power_of_two(constant: Term) -> Term:
    return eq(ctpop(constant), 1)


def never_nan(value: Term) -> Term:
    return _fact(NEVER_NAN, I1, [value], "the value may be NaN")


def never_negative(value: Term) -> Term:
    return _fact(NEVER_NEGATIVE, I1, [value])


def quiet(value: Term) -> Term:
    return _fact(QUIET, I1, [value], "the value may be a signalling NaN")


def canonical(value: Term) -> Term:
    return _fact(CANONICAL, I1, [value])


def holds_half(value: Term) -> Term:
    return _fact(HOLDS_HALF, I1, [value])


def has_one_use(value: Term) -> Term:
    return _fact(HAS_ONE_USE, I1, [value])


def flushes(type: Type = T) -> Term:
    return _fact(FLUSHES, I1, [as_term(0, type)], "denormals are kept")


def keeps_denormals(type: Type = T) -> Term:
    return _fact(KEEPS_DENORMALS, I1, [as_term(0, type)], "denormals are flushed")


def chip_has(feature: str) -> Term:
    return _fact(CHIP_HAS, I1, [], name=feature)


def is_scalar(value: Term) -> Term:
    return _fact(IS_SCALAR, I1, [value])


def is_constant(value: Term) -> Term:
    return _fact(IS_CONSTANT, I1, [value])


def is_inline(value: Term) -> Term:
    return _fact(IS_INLINE, I1, [value])


ieee_mode: Final = _fact(IEEE_MODE, I1, [])
ignores_signalling: Final = no(ieee_mode)
dx10_clamp: Final = _fact(DX10_CLAMP, I1, [], "amdgpu-dx10-clamp is off")
may_fuse: Final = _fact(MAY_FUSE, I1, [], "-fp-contract is off")
