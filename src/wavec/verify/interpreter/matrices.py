"""Matrix multiply-adds, whose operands are spread over the lanes of a wave, and float dot products."""

import re
from typing import Any

import numpy as np

from wavec.ir import types
from wavec.ir.types import Type
from wavec.ir.values import Value
from wavec.verify.interpreter.bounds import Real, Step
from wavec.verify.interpreter.context import Context, Handler, immediate
from wavec.verify.interpreter.data import Array, Data, Unsupported, chosen, recut, signed, wrapped
from wavec.verify.interpreter.formats import BFLOAT, DOUBLE, HALF, SINGLE, Format, format_of
from wavec.verify.interpreter.small_floats import widened

_NAME = re.compile(
    r"amdgcn\.(mfma|wmma)\.(?:f32|f64|i32|f16|bf16)\.(\d+)x\d+x(\d+)\.?"
    r"(f16|bf16|f32|f64|i8|iu8|iu4|[fb][pf]8\.[fb][pf]8)?(\.1k|\.tied)?"
)
_INPUT_FORMATS = {"f16": HALF, "bf16": BFLOAT, "f32": SINGLE, "f64": DOUBLE}


class _Layout:
    """For each element of the result in each lane, the lanes that hold its row of A and its column of B."""

    def __init__(self, context: Context, is_mfma: bool, size: int, count: int, is_double: bool) -> None:
        launch = context.launch
        item, lane = np.arange(count)[:, None], launch.lane
        group, groups = lane // size, launch.wave_size // size
        blocks, block = 1, np.zeros_like(item + lane)
        if is_mfma:
            blocks = count * groups // size
            height = 1 if is_double else 4
            block, row = np.divmod(item % height + height * (group + groups * (item // height)), size)
            sharing = groups // blocks
        elif context.options.chip.generation == 11:
            row, sharing = groups * item + group, 1
        else:
            row, sharing = item + 8 * (group % 2) + 4 * (group // 2), groups
        first = launch.index - lane + size * (block + blocks * np.arange(sharing)[:, None, None])
        self.rows = first + row
        self.columns = first + lane % size

    def products(self, a: Array, b: Array) -> Array:
        total: Array = (a[:, self.rows] * b[:, self.columns]).sum(axis=(0, 1))
        return total

    def touched(self, a: Array, b: Array) -> Array:
        found: Array = (np.any(a, axis=0)[self.rows] | np.any(b, axis=0)[self.columns]).any(axis=0)
        return found


def _elements(data: Data, type: Type, width: int) -> Data:
    return recut(data, type.scalar.bits, width, type.bits // width)


def _sum_of_products(step: Step, products: Any, a: Real, b: Real, c: Real, terms: int) -> Data:
    """The order and rounding of the sum are the hardware's."""
    size = products(a.size, b.size) + c.size
    error = products(a.error, b.size + b.error) + products(a.size, b.error) + c.error
    return step.result(products(a.value, b.value) + c.value, error + (terms + 1) * c.format.ulp(size), format=c.format)


def _float_result(
    context: Context, value: Value, layout: _Layout, format: Format, operands: list[Data], terms: int
) -> Data:
    step = Step(context, value, flushes=True)
    a, b = (Real(operand, format, True) for operand in operands[:2])
    c = step.take(operands[2], types.BF16 if value.type.scalar is types.I16 else value.type)
    return _sum_of_products(step, layout.products, a, b, c, terms)


def _multiply_matrices(context: Context, value: Value, *args: Data) -> Data:
    match = _NAME.fullmatch(value.text)
    assert match is not None
    is_mfma, size, terms, kind = match[1] == "mfma", int(match[2]), int(match[3]), match[4] or ""
    has_signs = kind.startswith("iu")
    positions = (1, 3, 4) if has_signs else (0, 1, 2)
    options = [immediate(arg) for arg in args[positions[2] + 1 :]]
    a_type = value.args[positions[0]].type
    format = SINGLE if "." in kind else None
    if value.type.scalar is not types.I32 and not format:
        format = _INPUT_FORMATS.get(kind) or (BFLOAT if a_type.scalar is types.I16 else format_of(a_type))
    width = format.width if format and "." not in kind else 4 if kind == "iu4" else 8
    if is_mfma and (any(options) or (format is DOUBLE and size == 4)):
        raise Unsupported(f"this form of llvm.{value.text}")
    context.forbid(context.launch.anywhere_in_wave(~context.active)[None], "a matrix operation lacks some lanes")
    a, b = (_elements(args[index], a_type, width) for index in positions[:2])
    if "." in kind:
        a, b = (widened(context, name, codes) for name, codes in zip(kind.split("."), (a, b), strict=True))
    whole_c = c = args[positions[2]]
    is_gfx11 = not is_mfma and context.options.chip.generation == 11
    in_halves = is_gfx11 and value.type.scalar.bits == 16
    if in_halves:
        c = c.moved(lambda array: array[options[0] :: 2])
    layout = _Layout(context, is_mfma, size, len(c.bits), format is DOUBLE)
    if format:
        result = _float_result(context, value, layout, format, [a, b, c], terms)
    else:
        signs = [immediate(args[0]), immediate(args[2])] if has_signs else [1, 1]
        x, y = (signed(d.bits, width) if s else d.bits.astype(np.int64) for d, s in zip((a, b), signs, strict=True))
        total = layout.products(x, y) + signed(c.bits, 32)
        result = Data(wrapped(np.clip(total, -(1 << 31), (1 << 31) - 1) if any(options) else total, 32), c.poison)
    result = result.poisoned(layout.touched(a.poison_array(), b.poison_array()))
    if is_gfx11:
        twins = context.launch.index - context.launch.lane + context.launch.lane % 16
        unlike = ((a.bits != a.bits[:, twins]) | (b.bits != b.bits[:, twins])).any(axis=0)
        result = result.poisoned(context.launch.anywhere_in_wave(unlike)[None])
    if in_halves:
        written = np.arange(len(whole_c.bits))[:, None] % 2 == options[0]
        result = chosen(written, result.moved(lambda array: np.repeat(array, 2, axis=0)), whole_c)
        result = result.poisoned(None if match[5] else ~written)
    return result


def _dot_product(context: Context, value: Value, first: Data, second: Data, third: Data, *clamp: Data) -> Data:
    if any(map(immediate, clamp)):
        raise Unsupported("a clamped float dot product")
    step = Step(context, value, flushes=True)
    format = format_of(value.args[0].type)
    a, b, c = Real(first, format, True), Real(second, format, True), step.take(third, value.type)
    step.give_up(np.any(first.poison_array() | second.poison_array(), axis=0, keepdims=True))
    return _sum_of_products(step, lambda x, y: (x * y).sum(axis=0, keepdims=True), a, b, c, 2)


def find_operation(name: str) -> Handler | None:
    if name.startswith("amdgcn.fdot2"):
        return _dot_product
    return _multiply_matrices if _NAME.fullmatch(name) else None
