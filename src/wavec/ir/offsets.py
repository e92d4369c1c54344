"""The integers that addresses are computed with."""

from wavec.ir import types
from wavec.ir.types import Type
from wavec.ir.values import Value


def index_type(pointer: Type) -> Type:
    """The type in which offsets from this pointer wrap."""
    return types.I64 if pointer.bits == 64 or pointer.space == types.BUFFER_RESOURCE else types.I32


def signed(constant: Value) -> int:
    bits = constant.type.bits
    return constant.imm - (1 << bits) if constant.imm >> (bits - 1) else constant.imm
