"""Intrinsics that read and set the float mode and the exception flags, and arithmetic that obeys that mode."""

from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering
from wavec.backend.legalise.parts import composite, elements_of, from_words, words_of
from wavec.ir import ops
from wavec.ir.types import I32, I64
from wavec.ir.values import Value, constant
from wavec.native import Final
from wavec.optimise.builder import word

# The lowest bits of hardware registers, as s_getreg and s_setreg name them.
_ROUNDING: Final = 1 | 3 << 11
_MODE: Final = 1 | 22 << 11
_WHOLE_MODE: Final = 1 | 23 << 11
_EXCEPTIONS: Final = 3 | 4 << 11
_FLOAT_BITS: Final = 0x87F3FF  # of MODE
_ROUNDED_ONCE: Final = {"fadd": "add", "fsub": "add", "fmul": "mul", "fma": "fma", "fmuladd": "fma"}
_GAP: Final = 4  # LLVM numbers the mixed rounding modes from 8; our tables close the gap, to fit four bits


def _rounding_numbers() -> list[int]:
    """For each value of MODE's rounding bits: C's FLT_ROUNDS if all types round alike, or else LLVM's own number."""
    numbers = [0] * 16
    mixed = 4
    for single in range(4):
        for double in range(4):
            numbers[single | double << 2] = (single + 1) & 3 if single == double else mixed
            mixed += single != double
    return numbers


def _look_up(b: Lowering, table: list[int], index: Value) -> Value:
    packed = constant(I64, sum([entry << 4 * place for place, entry in enumerate(table)]))
    distance = b.convert(ops.ZEXT, I64, b.with_constant(ops.SHL, b.with_constant(ops.AND, index, 15), 2))
    return b.with_constant(ops.AND, words_of(b, b.binary(ops.LSHR, packed, distance))[0], 15)


def _read(b: Lowering, field: int) -> Value:
    return b.issue(b.instruction("s_getreg_b32"), I32, [word(field)], ops.READS)


def _get_rounding(b: Lowering, call: Value, args: list[Value]) -> Value:
    number = _look_up(b, _rounding_numbers(), _read(b, _ROUNDING))
    return b.select(b.compare(ops.ULT, number, word(_GAP)), number, b.with_constant(ops.ADD, number, _GAP))


def _set_rounding(b: Lowering, call: Value, args: list[Value]) -> Value:
    numbers = _rounding_numbers()
    number = b.binary(ops.UMIN, args[0], b.with_constant(ops.SUB, args[0], _GAP))
    b.effect("s_setreg_b32", [word(_ROUNDING), _look_up(b, [numbers.index(each) for each in range(16)], number)])
    return NO_OPERAND


def _get_mode(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.convert(ops.ZEXT, call.type, b.with_constant(ops.AND, _read(b, _WHOLE_MODE), _FLOAT_BITS))


def _get_environment(b: Lowering, call: Value, args: list[Value]) -> Value:
    _check_environment(b, call, call)
    return from_words(b, I64, [_read(b, _MODE), _read(b, _EXCEPTIONS)])


def _set_environment(b: Lowering, call: Value, args: list[Value]) -> Value:
    _check_environment(b, call, args[0])
    for field, part in zip((_MODE, _EXCEPTIONS), words_of(b, args[0])):
        b.effect("s_setreg_b32", [word(field), part])
    return NO_OPERAND


def _check_environment(b: Lowering, call: Value, environment: Value) -> None:
    if environment.type is not I64 or not b.chip.has_ieee_mode:  # later chips keep their exception flags elsewhere
        b.refuse(f"llvm.{call.text} of {environment.type.name}")


def _in_current_mode(b: Lowering, call: Value, args: list[Value]) -> Value:
    """One instruction for each element, which no rule sees and which stays between the changes of mode."""
    name, type = call.text.rpartition(".")[2], call.type.scalar
    if name not in _ROUNDED_ONCE or not b.computes_in(type):
        b.refuse(f"llvm.{call.text} with {call.args[-2].text}")
    columns = [elements_of(b, arg) for arg in args[:-2]]
    results: list[Value] = []
    for index in range(len(columns[0])):
        sources = [column[index] for column in columns]
        if name == "fsub":
            sources[1] = b.unary(ops.FNEG, sources[1])
        results.append(b.issue(b.instruction(f"v_{_ROUNDED_ONCE[name]}_f{type.bits}"), type, sources, ops.READS))
    return composite(ops.AGGREGATE, call.type, results) if call.type is not type else results[0]


HANDLERS: Final[dict[str, Handler]] = {
    "experimental.constrained": _in_current_mode,
    "get.rounding": _get_rounding,
    "set.rounding": _set_rounding,
    "get.fpmode": _get_mode,
    "get.fpenv": _get_environment,
    "set.fpenv": _set_environment,
}
