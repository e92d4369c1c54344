"""What an operation may ask about the function and the lanes that run it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wavec.ir import ops, types
from wavec.ir.module import Function
from wavec.ir.values import Value
from wavec.options import Options
from wavec.verify.interpreter.data import Array, Data, Held, Undefined, either
from wavec.verify.interpreter.formats import Format
from wavec.verify.interpreter.launch import Launch
from wavec.verify.interpreter.memory import Memory


class FloatRules:
    """What a function's attributes and the command line allow its floats."""

    def __init__(self, function: Function, options: Options) -> None:
        attributes = function.attributes
        self.other_denormals = attributes.get("denormal-fp-math", options.denormal_fp_math)
        self.f32_denormals = (
            attributes.get("denormal-fp-math-f32", options.denormal_fp_math_f32) or self.other_denormals
        )
        self.dx10_clamp = attributes.get("amdgpu-dx10-clamp") != "false"
        self.flags = ops.CONTRACT if options.fp_contract == "fast" else 0

    def may_flush(self, format: Format) -> bool:
        if format.type is types.BF16:  # computed as float
            return _flushes(self.f32_denormals) or _flushes(self.other_denormals)
        return _flushes(self.f32_denormals if format.type is types.F32 else self.other_denormals)


def _flushes(mode: str) -> bool:
    return any(word in mode for word in ("preserve-sign", "positive-zero", "dynamic"))


@dataclass
class Context:
    launch: Launch
    memory: Memory
    options: Options
    floats: FloatRules
    active: Array
    high_address: int  # what the function puts above a 32-bit constant pointer
    segments: dict[str, int] = field(default_factory=dict)  # addresses, by the intrinsic that gives them

    def forbid(self, wrong: Array | None, reason: str) -> None:
        if wrong is not None and (lanes := wrong.any(axis=0) & self.active).any():
            raise Undefined(reason, np.flatnonzero(lanes))

    def widened(self, bits: Array, space: int) -> Array:
        return bits | np.uint64(self.high_address) if space == types.CONSTANT_32BIT else bits

    def known(self, data: Data, what: str) -> Array:
        """The bits of a scalar that must be known in the active lanes."""
        self.forbid(data.unsure(), f"{what} is poison, racy or inexact")
        bits: Array = data.bits[0]
        return bits


# Called with the context, the value, and what each of its arguments holds.
Handler = Callable[..., Held]


def exact(compute: Callable[..., Array | Data]) -> Handler:
    """An operation on each element that needs its arguments' exact bits: `compute(value, *bits)`."""

    def handle(_context: Context, value: Value, *args: Data) -> Data:
        result = compute(value, *[arg.bits for arg in args])
        unsure = None
        for arg in args:
            unsure = either(unsure, arg.unsure())
        data = result if isinstance(result, Data) else Data(result)
        if unsure is not None and len(unsure) not in (1, len(data.bits)):
            unsure = np.any(unsure, axis=0, keepdims=True)
        return data.poisoned(unsure)

    return handle


def immediate(data: Any) -> int:
    return int(data.bits[0, 0])
