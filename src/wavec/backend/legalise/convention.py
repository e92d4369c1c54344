"""LLVM's calling convention: which registers hold the arguments and results of functions and shaders."""

from __future__ import annotations

from typing import Final

from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.parts import composite, elements_of, from_words, sign_extended, words_of, zero_extended
from wavec.ir import ops
from wavec.ir.types import F32, FLOAT, INTEGER, VECTOR, VOID, Type
from wavec.ir.values import Attributes, Value
from wavec.isa.operands import FIRST_VGPR
from wavec.mir.function import CALLABLE, KERNEL

_ARGUMENT_VGPRS: Final = 31
_RESULT_VGPRS: Final = 32
_FIRST_INREG: Final = 16
_RETURN_ADDRESS: Final = 30


def _is_packed(b: Lowering, type: Type) -> bool:
    """Whether a vector travels as its words, and not as an element in each register."""
    bits = type.scalar.bits
    return type.kind == VECTOR and (bits & 31 == 0 or (bits == 16 and b.chip.has_16bit_insts))


def _travels_as_float(b: Lowering, type: Type) -> bool:
    return type.kind == FLOAT and type.bits == 16 and not b.chip.has_16bit_insts


def register_types(b: Lowering, type: Type) -> list[Type]:
    """For each register that a value takes, the type of what it holds a part of."""
    if type.kind < VECTOR or _is_packed(b, type):
        return [type.scalar] * type.words
    return [part for index in range(type.count) for part in register_types(b, type.member(index))]


def to_registers(b: Lowering, value: Value, attributes: Attributes) -> list[Value]:
    type = value.type
    if type.kind >= VECTOR and not _is_packed(b, type):
        return [part for member in elements_of(b, value) for part in to_registers(b, member, attributes)]
    if _travels_as_float(b, type):
        return words_of(b, b.convert(ops.FPEXT, F32, value))
    if attributes.has("signext"):
        return sign_extended(b, value)
    return zero_extended(b, value) if attributes.has("zeroext") else words_of(b, value)


def from_registers(b: Lowering, type: Type, words: list[Value]) -> Value:
    """Takes the words that it uses off the front of the list."""
    if type.kind >= VECTOR and not _is_packed(b, type):
        members = [from_registers(b, type.member(index), words) for index in range(type.count)]
        return composite(ops.AGGREGATE, type, members)
    own = words[: type.words]
    del words[: type.words]
    if _travels_as_float(b, type):
        return b.convert(ops.FPTRUNC, type, from_words(b, F32, own))
    return from_words(b, legal_type(type), own)


def receive_arguments(b: Lowering) -> None:
    is_callable = b.output.kind == CALLABLE
    sgpr, vgpr = 0, FIRST_VGPR
    if is_callable and not b.chip.uses_flat_scratch:
        sgpr = _FIRST_INREG
    for argument, attributes in zip(b.function.arguments, b.function.params, strict=True):
        words: list[Value] = []
        for _ in register_types(b, argument.type):
            if attributes.has("inreg"):
                words.append(b.register_input(sgpr))
                sgpr = _FIRST_INREG if is_callable and sgpr == 3 else sgpr + 1
            else:
                words.append(b.register_input(vgpr))
                vgpr += 1
        if is_callable and (sgpr > _RETURN_ADDRESS or vgpr > FIRST_VGPR + _ARGUMENT_VGPRS or attributes.has("byval")):
            b.refuse("an argument on the stack")
        if argument.type.kind == INTEGER and argument.type.bits < 32:
            if attributes.has("zeroext"):
                words[0].zeros = words[0].type.mask ^ argument.type.mask
            elif attributes.has("signext"):
                words[0].sign_bits = 33 - argument.type.bits
        argument.forward = from_registers(b, argument.type, words)


def lower_return(b: Lowering, original: Value) -> Value:
    """A RETURN of words, with the register of each in `indices`."""
    result = Value(ops.RETURN, VOID, [], 0, 0, original.position)
    result.indices = []
    if b.output.kind == KERNEL:
        return result
    if original.args:
        result.args += to_registers(b, b.legal(original.args[0]), b.function.result_attributes)
        sgpr, vgpr = 0, FIRST_VGPR
        for type in register_types(b, original.args[0].type):
            if b.output.kind == CALLABLE or type.kind == FLOAT:
                result.indices.append(vgpr)
                vgpr += 1
            else:
                result.indices.append(sgpr)
                sgpr += 1
    if b.output.kind == CALLABLE:
        if len(result.args) > _RESULT_VGPRS:
            b.refuse(f"a result of more than {_RESULT_VGPRS} registers")
        result.args += [b.register_input(_RETURN_ADDRESS), b.register_input(_RETURN_ADDRESS + 1)]
        result.indices += [_RETURN_ADDRESS, _RETURN_ADDRESS + 1]
    return result
